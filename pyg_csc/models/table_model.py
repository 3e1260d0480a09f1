import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import Embedding, Parameter
from torch.nn.parameter import is_lazy
from torch_geometric.data import Data

from pyg_csc._store.descriptions import Description, checksum, within
from pyg_csc.data import Embeddings, Vocab
from pyg_csc.data.embeddings import of_nodes
from pyg_csc.loader import Samples
from pyg_csc.loader.extension import extend_samples
from pyg_csc.models.model import Model, Schedule
from pyg_csc.nn.tables import freeze_rows, grow_rows, is_plain

_TABLES = ('embedding', 'target_embedding')


class TableModel(Model):
    """A model with a row of some tables for each node, which learns from batches of samples.

    Attributes:
        embedding: The table of contexts.
        target_embedding: The table that they are scored against, which may be the same.
    """

    samples: Samples
    embedding_dim: int
    embedding: Embedding
    target_embedding: Embedding
    _first_centre: Tensor | None = None  # The mean vector of the model that this one extends.
    _gradient_hooks: Sequence[Any] = ()

    @property
    def keys(self) -> Vocab:  # type: ignore[override]
        """The word or node of each row."""
        return self.samples.keys

    @property
    def tied(self) -> bool:
        return self.target_embedding.weight is self.embedding.weight

    def loader(
        self, batch_size: int = 1024, shuffle: bool = False, **kwargs: Any
    ) -> Iterable[Data]:
        """Batches for :meth:`forward`: see :meth:`pyg_csc.loader.Samples.loader`."""
        return self.samples.loader(batch_size, shuffle, **kwargs)

    def embeddings(self) -> Embeddings:
        """A copy of the vectors as they stand, with their keys."""
        rows = self.samples.result_rows()
        vectors, centre = self._vectors_and_centre(rows)
        keys = self.keys if rows is None else [self.keys[i] for i in rows.tolist()]
        make = of_nodes if self.samples.has_graph_order else Embeddings
        return make(keys, vectors if centre is None else vectors.sub_(centre))

    def _vectors(self) -> tuple[Tensor, float]:
        """The result as it comes from the tables, and how much of its mean to take away."""
        raise NotImplementedError

    def _vectors_and_centre(self, rows: Any) -> tuple[Tensor, Tensor | None]:
        vectors, share = self._vectors()
        if rows is not None:  # Uncentred, these vectors would all point one way.
            vectors, share = vectors[rows], 1.0
        if not share:
            return vectors, None
        kept = self._kept_centre()
        return vectors, share * vectors.mean(dim=0) if kept is None else kept.to(vectors)

    def _kept_centre(self) -> Tensor | None:
        """New keys must not shift the known vectors, unless those are trained too."""
        return self._first_centre if self.num_frozen or self.last_run is None else None

    def extend(self, data: Any, *, freeze: bool = False) -> Self:
        """A copy of this model that trains on new or grown data. This one stays as it is.

        Known keys keep their rows, also those that the data lacks. New keys come after them, and
        each starts from the mean of its neighbours. :func:`pyg_csc.fit` then trains the copy.

        Args:
            data: Of the kind that this model was built on. A node is known by its name in
                ``node_names``, or else by its id.
            freeze: Whether to train the new rows alone, on the examples that have a new key. All
                else stays exactly as it is, so what was built on the known vectors stays valid.

        Example:
            >>> import pyg_csc as csc
            >>> old = csc.data.Corpus.from_sentences([['the', 'red', 'fox']] * 500)
            >>> new = csc.data.Corpus.from_sentences([['the', 'red', 'hen']] * 500)
            >>> model = csc.presets.word2vec(old, 8, subsample=0)
            >>> before = csc.fit(model)
            >>> after = csc.fit(model.extend(new, freeze=True))
            >>> list(after.keys), after['fox'].equal(before['fox'])
            (['the', 'red', 'fox', 'hen'], True)
        """
        only_new = bool(freeze) and not self._loose_parameters()
        samples, neighbors = extend_samples(self.samples, data, only_new)
        model = copy.deepcopy(self, {id(self.samples): samples, id(self.last_run): None})
        model._untouched = None
        model._first_centre = self._vectors_and_centre(self.samples.result_rows())[1]
        model.origin = checksum(*(each.float() for each in self.parameters() if not is_lazy(each)))
        model._grow(neighbors)
        model._freeze(len(self.keys) if freeze else 0)
        return model

    def _node_parameters(self) -> dict[Any, bool]:
        """The parameters with a row for each node, and whether each is a bias for its count."""
        return dict.fromkeys((table.weight for table in self.tables()), False)

    def _loose_parameters(self) -> list[Parameter]:
        """The parameters that a new node invalidates. They start anew, and are never frozen."""
        return []

    def _grow(self, neighbors: csr_array) -> None:
        """Gives each new node of the samples its rows."""
        for parameter, is_bias in self._node_parameters().items():
            grow_rows(parameter, neighbors, self.samples.count if is_bias else None)
        for table in self.tables():
            table.num_embeddings = len(self.keys)

    def _freeze(self, num_frozen: int) -> None:
        """Hooks take away the gradients of what must stay, in a loop of the user's own too."""
        for hook in self._gradient_hooks:
            hook.remove()
        self.num_frozen, self._gradient_hooks = num_frozen, []
        if num_frozen:
            by_node, loose = self._node_parameters(), set(self._loose_parameters())
            self._gradient_hooks = [
                freeze_rows(each, num_frozen if each in by_node else None)
                for each in self.parameters()
                if each.requires_grad and each not in loose
            ]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {'_gradient_hooks': ()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._freeze(self.num_frozen)  # No copy of a parameter has its hooks.

    @property
    def is_solved(self) -> bool:
        is_all_frozen = self.num_frozen == len(self.keys)
        return self.samples.has_data and (is_all_frozen or self.samples.num_blocks == 0)

    def _schedule(self, epochs: int, lr: float, batch_size: int) -> Schedule:
        size, share = self.samples.num_blocks, self.samples.block_share
        return Schedule(epochs, lr, batch_size, num_blocks=size, block_share=share)

    def tables(self) -> list[Embedding]:
        """The tables of contexts and of targets, and then any other two, which have one width."""
        return [self.embedding, self.target_embedding]

    def num_examples(self, batch: Data) -> int:
        """How many terms :meth:`forward` takes the mean of."""
        return batch.batch_size

    def parameter_groups(self) -> list[tuple[dict[str, Parameter], float]]:
        """The parameters by name, in groups with their share of the learning rate."""
        return [(dict(self.named_parameters()), 1.0)]

    def check(self) -> None:
        self.samples.check()
        size, found = len(self.keys), [tuple(table.weight.shape) for table in self.tables()]
        shape, others = (size, self.embedding_dim), found[2:] and [(size, found[2][1])] * 2
        if found != [shape, shape, *others]:
            raise ValueError(f'the tables must have shape {shape}, got {found}: build a new model')

    def too_few_examples_message(self, epochs: int) -> str | None:
        return None if self.origin else self.samples.too_few_examples_message(epochs)

    def arrays(self) -> Sequence[Any]:
        return self.samples.arrays()

    def stored(self) -> dict[str, Any]:
        """With any table that the user has put in the place of a plain one."""
        tables = {name: getattr(self, name) for name in self._replaceable()}
        own = {name: table for name, table in tables.items() if not is_plain(table)}
        return (
            super().stored() | own | {'num_frozen': self.num_frozen, 'centre': self._kept_centre()}
        )

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        tables = {name: stored.pop(name) for name in _TABLES if name in stored}
        del stored['num_frozen'], stored['centre']
        model = super().restored(stored)
        for name, table in tables.items():
            setattr(model, name, table)
        if tables and stored.get('tied'):
            model.target_embedding = model.embedding
        return model

    def _replaceable(self) -> tuple[str, ...]:
        return _TABLES

    def adopt(self, description: Description, path: object) -> None:
        self.samples.adopt(within(description, 'samples.'), path)
        self._first_centre = description.get('centre')
        if not self.samples.has_data:
            self._freeze(description.get('num_frozen', 0))
