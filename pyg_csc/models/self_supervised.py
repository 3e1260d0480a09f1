import copy
import math
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.parameter import is_lazy

from pyg_csc._cooccurrence.matrices import to_graph
from pyg_csc._graph.featured import UNTYPED, Featured, featured
from pyg_csc._store.descriptions import Description, checksum, difference
from pyg_csc._utils.checks import MAX_WIDTH, check_amount, check_int, check_type
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.data import Embeddings
from pyg_csc.data.embeddings import of_nodes
from pyg_csc.data.typed import typed_keys
from pyg_csc.data.vocab import node_keys, pack, unpack
from pyg_csc.loader.views import BATCH_SIZE, View, Views
from pyg_csc.models import node_encoder
from pyg_csc.models.model import Model, Schedule
from pyg_csc.models.stable_net import StableNet
from pyg_csc.nn import CosineSimilarity, FeatureContexts, LGALLoss
from pyg_csc.nn.feature_contexts import mean_square, soft_unit

_WIDTH = 512
_EPOCHS, _EPOCHS_OF_DEFAULT = 16, 48  # The default encoder's steps cost less.
_SAMPLED_STEPS = 200  # The least that a large graph gets.
_LR = 0.003
_BLOCK_SIZE = 1 << 16  # The targets of a large graph between two chances of a checkpoint.
_LENGTH = 2.0  # A factor on the vectors that suits scikit-learn's default regularisation.


class _Input(NamedTuple):
    """A graph made ready. The dictionaries have the types that the encoder sees."""

    views: Views
    contexts: dict[str, Tensor]
    weights: dict[str, Tensor]  # A column with each node's ``neighbor_weight``.


class _Result(NamedTuple):
    vectors: Tensor
    moments: Tensor  # For each of the encoder's types, its mean output and then its mean square.
    code: int  # A checksum of the weights that gave these.


class SelfSupervised(Model):
    """The model of :func:`pyg_csc.presets.self_supervised`, which describes the arguments.

    Attributes:
        encoder: The GNN, which ``fit`` trains in place. The default one reads reduced features.
        contexts: The :class:`~pyg_csc.nn.FeatureContexts` that it is pulled toward.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> csc.fit(csc.models.SelfSupervised(KarateClub()[0], embedding_dim=8)).vectors.shape
        torch.Size([34, 8])
    """

    data: Any = None  # A model from a file has none.
    _input: _Input | None = None
    _result: _Result | None = None
    _first_moments: Tensor | None = None  # Those of the model that this one extends.

    def __init__(
        self,
        data: Any,
        encoder: Module | None = None,
        *,
        embedding_dim: int | None = None,
        num_neighbors: list[int] | None = None,
    ) -> None:
        super().__init__()
        graph = featured(data)
        self._set_data(data, graph)
        if num_neighbors is None:
            hops = getattr(encoder, 'num_layers', 2)
            num_neighbors = [15, 10, 5, 5][: max(hops, 1) if isinstance(hops, int) else 2]
        check_type('num_neighbors', num_neighbors, (list, tuple), 'a list, with a number a hop')
        self.num_neighbors = [check_amount('num_neighbors', each) for each in num_neighbors]
        if embedding_dim is not None:
            check_int('embedding_dim', embedding_dim, 1, MAX_WIDTH)
        if encoder is not None:
            embedding_dim = self._width_of(encoder, embedding_dim)
        widths = {kind: x.size(1) for kind, x in graph.x.items()}
        self._assemble(encoder, FeatureContexts(widths, embedding_dim or _WIDTH))
        self._input = self._prepare(data, graph, fits=True)

    def _set_data(self, data: Any, graph: Featured) -> None:
        self.data = copy.copy(data)
        self._sizes = sizes = graph.sizes
        self.keys = node_keys(data, sizes[UNTYPED]) if UNTYPED in sizes else typed_keys(data, sizes)

    def _width_of(self, encoder: Module, wanted: int | None) -> int:
        check_type(
            'encoder', encoder, Module, 'a torch.nn.Module, such as GCN(in_channels, 512, 2)'
        )
        if not any(each.requires_grad for each in encoder.parameters()):
            raise ValueError('the encoder has no parameter that can be trained')
        views = Views(self.data, self._sizes, self.num_neighbors)
        found = node_encoder.output_widths(encoder, views, _WIDTH)
        if lazy := [name for name, each in encoder.named_parameters() if is_lazy(each)]:
            raise ValueError(f'forward does not reach the lazy {lazy[0]}: give that layer its size')
        if len(widths := set(found.values())) != 1:
            raise ValueError(f'the encoder must give all node types one width, got {found}')
        if wanted not in (None, width := widths.pop()):
            raise ValueError(
                f'embedding_dim is {wanted}, and the encoder gives {width}: leave it out'
            )
        return width

    def _assemble(self, encoder: Module | None, contexts: FeatureContexts) -> None:
        self.contexts, self.embedding_dim = contexts, contexts.out_channels
        self._is_default = encoder is None
        self.encoder = self._new_encoder(0) if encoder is None else encoder
        self.loss = LGALLoss(CosineSimilarity(2.0), num_negatives=64)
        if next(self.encoder.parameters()).dtype == torch.float64:
            self.contexts.double()  # A file's weights are all loaded in one precision.
        if self._is_default:
            self.start([name for name, _ in self.named_parameters()])

    def _new_encoder(self, seed: int) -> Module:
        with seeded_torch(seed):
            return StableNet(self.contexts.rank, self.embedding_dim, num_layers=2)

    def _draw_start(self, seed: int, names: Collection[str]) -> None:
        self.encoder.load_state_dict(self._new_encoder(seed).state_dict())

    def _prepare(self, data: Any, graph: Featured, fits: bool = False) -> _Input:
        reduced, contexts = self.contexts._compute(graph, fits)
        weights, rows = self.contexts._weights(graph), dict(graph.rows())
        if self._is_default:  # It sees one graph without types.
            data, rows = to_graph(graph.adjacency), {UNTYPED: slice(len(reduced))}
            data.x, data.edge_weight = reduced, data.edge_weight / float(self.contexts.mean_weight)
        sizes = {kind: len(contexts[own]) for kind, own in rows.items()}
        return _Input(
            Views(data, sizes, self.num_neighbors),
            {kind: contexts[own] for kind, own in rows.items()},
            {kind: weights[own] for kind, own in rows.items()},
        )

    def _featured(self, data: Any) -> Featured:
        return featured(data, self.contexts.node_types)

    def _ready(self) -> _Input:
        if self.data is None:
            raise ValueError('a model from a file has no graph: train model.extend(data)')
        if self._input is None:
            self._input = self._prepare(self.data, self._featured(self.data))
        return self._input

    def check(self) -> None:
        self._ready()

    def arrays(self) -> list[Any]:
        graph = Views(self.data, self._sizes, self.num_neighbors)
        return [each.float() if each.is_floating_point() else each for each in graph.tensors()]

    def schedule(self) -> Schedule:
        size, epochs = len(self.keys), _EPOCHS_OF_DEFAULT if self._is_default else _EPOCHS
        if not self.views().is_large(self.embedding_dim):
            return Schedule(epochs, _LR, size)
        epochs = min(math.ceil(_SAMPLED_STEPS * BATCH_SIZE / size), epochs)
        blocks, batch_size = math.ceil(size / _BLOCK_SIZE), min(BATCH_SIZE, size - 1)
        return Schedule(epochs, _LR, batch_size, num_blocks=blocks, block_share=1 / blocks)

    def views(self) -> Views:
        return self._ready().views

    def trained_sizes(self) -> dict[str, int]:
        """The number of nodes of each type that has any, and that the encoder gives rows for."""
        found = node_encoder.output_widths(self.encoder, self.views(), self.embedding_dim)
        return {kind: size for kind, size in self.views().sizes.items() if size and kind in found}

    def forward(self, view: View | None = None) -> Tensor:
        """The loss of one random view, by default of the whole graph."""
        view = view or self.views().whole(next(self.parameters()).device)
        z = node_encoder.run(self.encoder, view.thinned())
        contexts = {kind: self._ready().contexts[kind][view.targets[kind]] for kind in z}
        return self.loss(z, context=contexts)

    def embeddings(self) -> Embeddings:
        """A copy of the vectors as they stand, with their keys."""
        result = self._current()
        if self.data is None and result.code != self._code():
            raise ValueError('the weights have changed since loading: use model.encode(data)')
        return of_nodes(self.keys, result.vectors.clone())

    def encode(self, data: Any) -> Any:
        """The vectors of any graph with the same features, without training, in the same space.

        Returns:
            ``[num_nodes, embedding_dim]``, on the CPU; for a ``HeteroData``, by type.

        Example:
            >>> import torch
            >>> from torch_geometric.datasets import KarateClub
            >>> import pyg_csc as csc
            >>> data = KarateClub()[0]
            >>> model = csc.presets.self_supervised(data.subgraph(torch.arange(30)))
            >>> _ = csc.fit(model)
            >>> model.encode(data).shape
            torch.Size([34, 512])
        """
        graph = self._featured(data)
        vectors = self._vectors(self._prepare(data, graph), self._current().moments)[0]
        found = {kind: vectors[rows] for kind, rows in graph.rows()}
        return found.get(UNTYPED, found)

    def extend(self, data: Any, *, freeze: bool = False) -> Self:
        """A copy of this model for a new or grown graph, whose nodes are then its keys.

        :func:`pyg_csc.fit` trains the copy's encoder on that graph. With ``freeze`` it changes
        nothing, and gives the vectors of :meth:`encode`.

        Example:
            >>> import torch
            >>> from torch_geometric.datasets import KarateClub
            >>> import pyg_csc as csc
            >>> data = KarateClub()[0]
            >>> model = csc.presets.self_supervised(data.subgraph(torch.arange(30)))
            >>> len(csc.fit(model)), len(csc.fit(model.extend(data)))
            (30, 34)
        """
        graph, moments = self._featured(data), self._current().moments
        left_out = (self.data, self._input, self._result, self.last_run, self._untouched)
        model = copy.deepcopy(self, dict.fromkeys(map(id, left_out)))
        model._set_data(data, graph)
        model._input, model._first_moments = model._prepare(data, graph), moments
        model.origin, model.num_frozen = self._code(), len(model.keys) if freeze else 0
        return model

    @property
    def is_solved(self) -> bool:
        return self.num_frozen > 0

    def _code(self) -> int:
        tensors = (each for each in self.state_dict().values() if isinstance(each, Tensor))
        return checksum(*(each.cpu().float() for each in tensors))

    def _current(self) -> _Result:
        """The result for the present weights. Without a graph, that of the file."""
        if self._result is None or (self.data is not None and self._result.code != self._code()):
            moments = self._first_moments if self.last_run is None else None
            self._result = _Result(*self._vectors(self._ready(), moments), self._code())
        return self._result

    def _vectors(self, given: _Input, moments: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each context plus the encoder's centred row, as word2vec's two tables are added up."""
        outputs = node_encoder.infer(self.encoder, given.views, self.embedding_dim)
        parts, used = [], []
        for i, (kind, context) in enumerate(given.contexts.items()):
            z = outputs.pop(kind, torch.zeros_like(context))
            own = _moments(z) if moments is None else moments[i]
            z = soft_unit(z.sub_(own[:-1]), float(own[-1]))
            parts.append(z.mul_(given.weights[kind]).add_(context).mul_(_LENGTH))
            used.append(own)
        return torch.cat(parts), torch.stack(used)

    def config(self) -> dict[str, Any]:
        own = {'embedding_dim': self.embedding_dim, 'num_neighbors': self.num_neighbors}
        return {'data': self.data, 'encoder': None if self._is_default else self.encoder, **own}

    def stored(self) -> dict[str, Any]:
        """With the vectors in place of the graph."""
        own = {'data': pack(self.keys), 'contexts': self.contexts}
        layers = {'layers': node_encoder.layer_settings(self.encoder)}
        return self.config() | own | layers | self._current()._asdict()

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        Model.__init__(model)
        model.keys, model.num_neighbors = unpack(stored['data']), stored['num_neighbors']
        model._assemble(stored['encoder'], stored['contexts'])
        model._result = _Result(*map(stored.__getitem__, _Result._fields))
        return model

    def adopt(self, description: Description, path: object) -> None:
        if found := difference(description['layers'], node_encoder.layer_settings(self.encoder)):
            key, old, new = found
            raise ValueError(
                f'{path} is of another encoder: build it with {key}={old!r}, not {new!r}'
            )
        if self.data is None:
            self._result = _Result(*map(description.__getitem__, _Result._fields))

    def _load_from_state_dict(self, *args: Any) -> None:
        self._input = None  # The contexts get other directions.
        super()._load_from_state_dict(*args)

    def extra_repr(self) -> str:
        return f'{len(self.keys)}, {self.embedding_dim}'


def _moments(z: Tensor) -> Tensor:
    mean = z.sum(dim=0) / max(len(z), 1)
    return torch.cat([mean, mean.new_tensor([mean_square(z - mean)])])
