import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from pyg_csc._numba.random import permutation_slice
from pyg_csc._store.descriptions import (
    Configurable,
    argument_names,
    config_of,
    construct,
    lost_arguments,
)
from pyg_csc._utils.checks import check_int, read_only
from pyg_csc._utils.seeds import derive_seed
from pyg_csc.data import Vocab
from pyg_csc.data.typed import types_of_keys
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.tokenizers import portable
from pyg_csc.loader.batches import BatchLoader, Examples
from pyg_csc.loader.carried import Carried
from pyg_csc.loader.contexts import Contexts

# Context elements in a block: about 20 ms of compiled training, and 1 MB.
_BLOCK = 1 << 18
_ENOUGH = 250  # The number of examples of each node that a run has by default.


class Samples(Configurable, ABC):
    """The base of :class:`Windows`, :class:`Walks` and every other source of examples.

    An epoch is a number of *units* (spans of text, walks, baskets), dealt into blocks. A block
    follows from the epoch's seed and its own number alone. So nothing is stored, and the samples
    do not depend on how many threads or workers draw them.

    A subclass defines :meth:`draw`. Its constructor takes the data first, and keeps each further
    argument as an attribute of the same name.

    Args:
        keys: The name of each node.
        num_units: How many units an epoch has.
        unit_size: About how many context elements a unit gives.

    Example:
        >>> import pyg_csc as csc
        >>> class Ring(csc.loader.Samples):
        ...     def __init__(self, size):
        ...         super().__init__(range(size), num_units=size)
        ...
        ...     def draw(self, units, seed, epoch_seed):
        ...         return units, (units[:, None] + [-1, 1]) % self.num_nodes
        >>> next(iter(Ring(5).loader(batch_size=2))).n_id
        tensor([0, 1, 4, 1, 0, 2])
    """

    keys: Vocab = read_only()
    carried: Carried | None = None
    key_types: Sequence[str] = ()  # If any, each key starts with one of them and a colon.
    cbow_lr: float | None = None  # For sliding windows, the rate of word2vec's own CBOW step.
    is_one_hop = False  # Whether a context holds only its target's neighbours.
    has_sequences = False  # Whether a batch has sequences, in place of stars.
    has_graph_order = True  # Whether key i is the name of a graph's node i.
    tokenizer: Any = None  # For samples of text, in a form that resolve_tokenizer takes.
    _loaded_config: dict[str, Any] | None = None  # If these came from a file, and have no data.
    _renumbering: 'Renumbering | None' = None  # If these extend a model.

    def __init__(self, keys: Iterable[Any], num_units: int, unit_size: int = 16) -> None:
        self.keys = keys if isinstance(keys, Vocab) else Vocab(keys)
        self._num_units = check_int('num_units', num_units)
        self._units_per_block = max(1, _BLOCK // check_int('unit_size', unit_size))

    @abstractmethod
    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Any:
        """The examples of some units, as ``(targets, contexts)``.

        ``targets`` has a node's id for each example, and ``contexts`` a sequence of ids, or a row
        of a matrix. Weights, in the shape of the contexts, may come third.

        Args:
            units: Numbers below ``num_units``. An epoch has each once.
            seed: For all that is random in this call.
            epoch_seed: For what must agree among the calls of one epoch.
        """

    @property
    def num_nodes(self) -> int:
        return len(self.keys)

    def type_numbers(self) -> Tensor | None:
        """In a typed graph, a number for each node's type."""
        types = self.key_types
        return torch.from_numpy(types_of_keys(self.keys, types)) if types else None

    @cached_property
    def count(self) -> Tensor:
        """How often each node occurs, up to a factor: what unigram negatives are drawn by.

        Unless a subclass sets it, it is how often each is a target in an epoch with a fixed seed.
        """
        count = np.zeros(self.num_nodes, np.int64)
        for number in range(self.num_blocks):
            np.add.at(count, self.draw_block(number, 0, shuffle=False).target, 1)
        return torch.from_numpy(count)

    def loader(
        self,
        batch_size: int = 1024,
        shuffle: bool = False,
        *,
        seed: int | None = None,
        attributes: bool = True,
        **kwargs: Any,
    ) -> BatchLoader:
        """An iterable of ``Data`` batches. Each pass over it is a new epoch, with new samples.

        A batch is laid out as ``NeighborLoader``'s are: ``n_id`` holds the ``batch_size`` targets
        and then their contexts, and ``edge_index`` runs from context to target. Examples share no
        node of the batch, so an id may occur in ``n_id`` more than once. ``Sentences`` and
        ``Patches`` give no edges: the nodes with one value of ``batch`` are a complete graph, and
        ``pos`` has their positions.

        Args:
            batch_size: Targets, or sentences or images, in each batch but the last.
            shuffle: Whether to mix the examples.
            seed: Fixes every epoch's batches. By default it is drawn from torch's generator.
            attributes: Whether batches of ``Neighbors`` and ``Walks`` have the rows of the graph's
                ``x``, ``y`` and other attributes. A table of vectors needs none, and trains faster
                without them.
            **kwargs: For ``torch.utils.data.DataLoader``, such as ``num_workers``.
        """
        self.check()
        finish = self.carried if attributes else None
        return BatchLoader(self, batch_size, shuffle, seed, finish, **kwargs)

    @property
    def num_blocks(self) -> int:
        return -(-self._num_units // self._units_per_block)

    @property
    def block_share(self) -> float:
        """The part of an epoch that a full block is."""
        return self._units_per_block / self._num_units

    def draw_block(self, number: int, epoch_seed: int, shuffle: bool) -> Examples:
        start = number * self._units_per_block
        stop = min(start + self._units_per_block, self._num_units)
        units = np.arange(start, stop)
        if shuffle:
            units = permutation_slice(self._num_units, start, stop, derive_seed(epoch_seed, 0))
        draw = self._examples if self._renumbering is None else self._renumbering.examples
        return draw(units, derive_seed(epoch_seed, 1, number), epoch_seed)

    def _examples(self, units: ndarray, seed: int, epoch_seed: int) -> Examples:
        drawn = self.draw(units, seed, epoch_seed)
        return drawn if hasattr(drawn, 'to_data') else Contexts.of(drawn, self.num_nodes)

    def result_rows(self) -> ndarray | None:
        """The ids of the keys that a model's ``embeddings()`` has, centred; or None for all."""
        return None

    def _on(self, data: Any) -> Self:
        """Samples with the same settings, on other data."""
        kind, settings = type(self), self.settings()
        if lost := lost_arguments(self, settings):
            raise ValueError(
                f'{kind.__name__} cannot be built for new data without its {lost[0]}: keep that as '
                'an attribute of the same name, or return it from config()'
            )
        return construct(kind, settings, data)

    def renumbered(self, keys: Vocab, count: Tensor, how: 'Renumbering') -> Self:
        """A copy whose ids are those of other keys."""
        other = copy.copy(self)
        vars(other).update(keys=keys, count=count, _renumbering=how)
        other._num_units = self._num_units if how.units is None else len(how.units)
        other.carried = self.carried and self.carried.renumbered(how.rows, len(keys))
        return other

    def units_near(self, is_new: ndarray, adjacency: csr_array | None) -> ndarray | None:
        """The units with examples of the new nodes, or None for all. Only a graph has a matrix."""
        return None

    def check(self) -> None:
        """Checks again whatever a user may have changed since, before a compiled loop reads it."""
        if not self.has_data:
            raise ValueError(
                'this model was loaded without its data: train on model.extend(data). To resume '
                'its run, build it from its data as before, and use csc.load'
            )
        if self._renumbering is not None:
            source = self._renumbering.source
            vars(source).update({k: vars(self)[k] for k in self.settings() if k in vars(self)})
            source.check()

    @property
    def has_data(self) -> bool:
        return self._loaded_config is None

    def settings(self) -> dict[str, Any]:
        """The ``config()``, also where there is no data to derive it from."""
        return config_of(self) if self._loaded_config is None else self._loaded_config

    def stored(self) -> dict[str, Any]:
        own = {'tokenizer': portable(self.tokenizer), 'keys': pack(self.keys), 'count': self.count}
        return self.settings() | own | ({'node_types': self.key_types} if self.key_types else {})

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        samples, config = cls.__new__(cls), dict(stored)
        own = {'keys': unpack(config.pop('keys')), 'count': config.pop('count')}
        samples.key_types = config.pop('node_types', ())
        vars(samples).update(config, **own, _loaded_config=config)
        if 'tokenizer' not in cls._argument_names(cls):
            del config['tokenizer']
        return samples

    def default_epochs(self, context: str) -> int:
        """Enough for each row to leave its random start, in an ``LGAL`` with this ``context``."""
        return 5

    def _epochs_for_each_node(self, examples_per_node: float) -> int:
        """The default for samples of a graph, from the examples that a node has in an epoch."""
        return max(5, math.ceil(_ENOUGH / max(examples_per_node, 1)))

    def sgd_lr(self, epochs: int) -> float | None:
        """The compiled backend's rate, if its usual one does not suit."""
        return None

    def tokens_per_word(self) -> float:
        """The mean count of a word. Walks and drawn neighbours never run out, so it is infinite."""
        return math.inf

    def too_few_examples_message(self, epochs: int) -> str | None:
        """Why there are too few examples to learn from, if there are, with the remedy."""
        return None

    def arrays(self) -> Sequence[ndarray]:
        """The data, by whose checksum a checkpoint is known to belong to it."""
        return [self.count.numpy()]

    @classmethod
    def _argument_names(cls, owner: type) -> list[str]:
        """The first argument of a subclass is its data, which is no setting."""
        return [] if owner.__init__ is Samples.__init__ else argument_names(owner)[1:]  # type: ignore[misc]

    def __repr__(self) -> str:
        short = (each for each in self.settings().items() if isinstance(each[1], int | float))
        settings = ''.join(f', {name}={value}' for name, value in short)
        return f'{type(self).__name__}({self.num_nodes:,} nodes{settings})'


class Renumbering(NamedTuple):
    """Draws from samples of new data, and gives the result the ids of a model's rows."""

    source: Samples
    rows: ndarray  # The model's row for each of the source's nodes.
    units: ndarray | None = None  # The only units to draw, or None for all.
    num_known: int = 0  # An example whose ids are all below it is left out.

    def examples(self, units: ndarray, seed: int, epoch_seed: int) -> Examples:
        units = units if self.units is None else self.units[units]
        examples = self.source._examples(units, seed, epoch_seed).renumbered(self.rows)
        if self.num_known and examples.size:
            return examples.take(np.flatnonzero(examples.largest_ids() >= self.num_known))
        return examples
