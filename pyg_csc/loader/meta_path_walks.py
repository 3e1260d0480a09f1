import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import block_array, csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._cooccurrence.matrices import to_graph
from pyg_csc._graph.adjacency import weighted_adjacency
from pyg_csc._graph.weights import with_edge_weight
from pyg_csc._utils.checks import check_positive, read_only
from pyg_csc.data.typed import flattened, node_types, typed_by_names
from pyg_csc.loader.walks import Walks
from pyg_csc.sampler import RandomWalk

Step = tuple[str, str | None, str]  # An edge type. None stands for any relation.


class MetaPathWalks(Walks):
    """:class:`Walks` that follow metapaths, over and over, each from the nodes of its first type.

    A step picks an edge by ``edge_weight``. The keys are the nodes of the types on the metapaths.

    Args:
        data: A ``HeteroData``, or a typed ``Data`` such as ``read_edge_list`` gives.
        metapath: Edge types, as in PyG's ``MetaPath2Vec``; or node types, such as ``['author',
            'paper', 'author']``, for any edge between them; or a list of several metapaths. An
            edge type may be followed backward.
        walk_length: The nodes in a walk, its start included.
        window: The farthest that a context reaches on each side.
        walks_per_node: Walks from each node in an epoch, for each metapath.
        metapath_weights: For each metapath, a factor on its number of walks.
        shrink: As in :class:`Walks`.
        exclude_self: Likewise.
        subsample: Likewise.

    Example:
        >>> import torch
        >>> from torch_geometric.data import HeteroData
        >>> import pyg_csc as csc
        >>> data = HeteroData()
        >>> data['author', 'writes', 'paper'].edge_index = torch.tensor([[0, 1], [0, 0]])
        >>> csc.loader.MetaPathWalks(data, ['author', 'paper', 'author']).keys
        Vocab(['author:0', 'author:1', 'paper:0'])
    """

    metapath: Any = read_only()
    metapath_weights: list[float] | None = read_only()

    def __init__(
        self,
        data: Any,
        metapath: Sequence[Any],
        walk_length: int = 80,
        window: int = 10,
        *,
        walks_per_node: int = 10,
        metapath_weights: Sequence[float] | None = None,
        shrink: bool = True,
        exclude_self: bool = False,
        subsample: float | None = 0.0,
    ) -> None:
        data, self.metapath = with_edge_weight(typed_by_names(flattened(data))), metapath
        self._paths = _parse(metapath, data)
        weights = None if metapath_weights is None else list(metapath_weights)
        self.metapath_weights = weights and [check_positive('metapath_weights', w) for w in weights]
        if weights is not None and len(weights) != len(self._paths):
            raise ValueError(
                f'metapath_weights must have one for each of {len(self._paths)} metapaths, got '
                f'{weights}'
            )
        used = {name for path in self._paths for step in path for name in step[::2]}
        is_used = torch.tensor([name in used for name in node_types(data)])[data.node_type]
        options: Any = {'shrink': shrink, 'exclude_self': exclude_self, 'subsample': subsample}
        data = data if is_used.all() else data.subgraph(is_used)
        super().__init__(data, walk_length, window, walks_per_node=walks_per_node, **options)

    def _lay_out(self, data: Data, walk_length: int, p: float, q: float) -> tuple[RandomWalk, int]:
        """A plain random walk, on a graph with a copy of a type's nodes for each step from it."""
        steps = [step for path in self._paths for step in path]
        blocks: list[list[Any]] = [[None] * len(steps) for _ in steps]
        nodes = [_nodes_of(data, step[0]) for step in steps]
        bounds, first, self._starts = np.cumsum([0, *map(len, nodes)]), 0, []
        for path in self._paths:
            for i, step in enumerate(path):
                blocks[first + i][first + (i + 1) % len(path)] = _edges_of(data, step)
            ways_out = np.diff(blocks[first][first + 1 % len(path)].indptr)
            self._starts.append(bounds[first] + np.flatnonzero(ways_out))
            first += len(path)
        self._node = torch.cat(nodes)
        shares = self.walks_per_node * np.array(self.metapath_weights or [1])
        sizes = np.ceil(shares * [*map(len, self._starts)]).astype(np.int64)
        self._first_unit = np.r_[0, sizes.cumsum()]
        states = to_graph(block_array(blocks, format='csr'))
        return RandomWalk(states, walk_length), int(sizes.sum())

    def _walks(self, units: ndarray, seed: int, epoch_seed: int) -> tuple[Tensor, Tensor]:
        path, start = self._first_unit.searchsorted(units, 'right') - 1, np.empty_like(units)
        for i, starts in enumerate(self._starts):  # If a weight leaves some out, they take turns.
            start[path == i] = starts[(units[path == i] + epoch_seed % len(starts)) % len(starts)]
        states, offsets = self.walk(start, seed)
        return self._node[states], offsets

    @property
    def _num_counted(self) -> int:
        """Walks start from few of the nodes, so it takes many to reach the rest."""
        return int(self._first_unit[-1])

    def sgd_lr(self, epochs: int) -> float:
        """The few nodes of a small type are in most contexts, so steps are short. They are longer
        in a run of under ten walks from a node, which would leave the other nodes at their start.
        """
        return round(0.0125 * max(10 / (epochs * self.walks_per_node), 1) ** 0.5, 4)

    def config(self) -> dict[str, Any]:
        return {key: each for key, each in super().config().items() if key not in ('p', 'q')}

    def units_near(self, is_new: ndarray, adjacency: Any) -> None:  # type: ignore[override]
        return None


def _parse(metapath: Any, data: Data) -> list[list[Step]]:
    types, relations = node_types(data), data.get('edge_type_names', ())

    def is_list(value: Any, kind: Any = object) -> bool:
        return isinstance(value, list | tuple) and all(isinstance(each, kind) for each in value)

    def is_edge_type(item: Any) -> bool:
        is_triple = is_list(item, str) and len(item) == 3
        return is_triple and (item[1] in relations or item[1] not in types)

    def steps_of(path: Any) -> list[Any] | None:
        if is_list(path, str):
            return [(a, None, b) for a, b in itertools.pairwise(path)]
        return list(map(tuple, path)) if is_list(path) and all(map(is_edge_type, path)) else None

    paths = [steps_of(metapath)]
    paths = list(map(steps_of, metapath)) if paths == [None] and is_list(metapath) else paths
    for path in paths:
        if not path:
            raise ValueError(
                'metapath must be a list of edge types, or of two or more node types, or a list of '
                f'such lists, got {metapath!r}'
            )
        if unknown := [name for step in path for name in step[::2] if name not in types]:
            raise ValueError(f'metapath has the node type {unknown[0]!r}, and the graph {types}')
        for step, after in zip(path, [*path[1:], path[0]], strict=True):
            if step[2] != after[0]:
                raise ValueError(
                    f'metapath goes to {step[2]!r} and then on from {after[0]!r}: each step must '
                    'start where the one before ends, and the last must lead back to the start'
                )
    return paths  # type: ignore[return-value]


def _nodes_of(data: Data, name: str) -> Tensor:
    return (data.node_type == node_types(data).index(name)).nonzero()[:, 0]


def _edges_of(data: Data, step: Step) -> csr_array:
    """A row for each node of the step's first type, and a column for each of its last."""
    first, relation, last = step
    edges, names = data, list(data.get('edge_type_names', ()))
    if relation is not None and names:
        edges = data.edge_subgraph(data.edge_type == [*names, relation].index(relation))
    matrix = weighted_adjacency(edges)
    rows, columns = (_nodes_of(data, name).numpy() for name in (first, last))
    for each in (matrix, matrix.T.tocsr()):
        if (part := each[rows][:, columns]).nnz:
            return part
    kind = '' if relation is None else f' of the type {relation!r}: the types are {names}'
    raise ValueError(f'metapath goes from {first!r} to {last!r}, and there is no such edge{kind}')
