"""GraphSAGE's neighbour sampling, behind PyG's interface for samplers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import BaseSampler, HeteroSamplerOutput, SamplerOutput
from torch_geometric.sampler.base import NumNeighbors, SubgraphType
from torch_geometric.sampler.neighbor_sampler import edge_sample, node_sample

from pyg_csc._graph.edges import adjacency_of, check_ids, typed_edges
from pyg_csc._graph.weights import weight_array
from pyg_csc._numba.sequences import SequenceTable
from pyg_csc._utils.checks import MAX_NODES, check_choice, check_int, check_type
from pyg_csc._utils.seeds import resolve_seed
from pyg_csc.sampler.in_edges import InEdges, check_draws
from pyg_csc.sampler.times import time_array, times_of

_UNTYPED = (None, None, None)  # The one edge type of a Data. Its node type is None.
_STRATEGIES = ('uniform', 'last')
_NO_IDS = np.empty(0, np.int64)


class NeighborSampler(BaseSampler):
    """The sampler of :class:`~pyg_csc.loader.NeighborLoader`, whose arguments these are."""

    def __init__(
        self,
        data: Data | HeteroData,
        num_neighbors: Any,
        subgraph_type: SubgraphType | str = 'directional',
        replace: bool = False,
        disjoint: bool = False,
        weight_attr: str | None = None,
        time_attr: str | None = None,
        temporal_strategy: str = 'uniform',
    ) -> None:
        name = subgraph_type.value if isinstance(subgraph_type, SubgraphType) else subgraph_type
        self.subgraph_type = SubgraphType(
            check_choice('subgraph_type', name, [each.value for each in SubgraphType])
        )
        self.replace, self.disjoint = bool(replace), bool(disjoint) or time_attr is not None
        self._takes_last = (
            check_choice('temporal_strategy', temporal_strategy, _STRATEGIES) == 'last'
        )
        self._time_attr = time_attr
        self._node_time, self._edge_time = dict[Any, Tensor](), dict[Any, Tensor]()
        if time_attr is not None:
            if weight_attr is not None or self.subgraph_type == SubgraphType.induced:
                raise ValueError(
                    "time_attr goes with neither weight_attr nor subgraph_type='induced': "
                    'leave one out'
                )
            self._node_time, self._edge_time = times_of(data, time_attr)
        elif self._takes_last:
            raise ValueError("temporal_strategy='last' needs a time_attr")
        self.is_hetero = isinstance(data, HeteroData)
        self._sizes = {
            kind: check_int(f'num_nodes of {kind or "data"}', store.num_nodes, 0, MAX_NODES)
            for kind, store in (data.node_items() if self.is_hetero else [(None, data)])
        }
        stores = dict(data.edge_items()) if self.is_hetero else {_UNTYPED: data}
        if weight_attr is not None and not any(weight_attr in each for each in stores.values()):
            raise ValueError(f'weight_attr={weight_attr!r}, but the edges have no such attribute')
        self._edges = {kind: self._read(kind, store, weight_attr) for kind, store in stores.items()}
        self.num_neighbors = num_neighbors
        # Compiles now, or else each forked worker would in each epoch.
        self._expand({}, 0)

    def _read(self, kind: tuple, store: Any, weight_attr: str | None) -> InEdges:
        if missing := [end for end in kind[::2] if end not in self._sizes]:
            raise ValueError(f'{kind} has no nodes of type {missing[0]!r}: set their num_nodes')
        sizes = self._sizes[kind[0]], self._sizes[kind[2]]
        source, target = typed_edges(adjacency_of(store), *sizes).arrays()
        weight = None
        if weight_attr is not None and weight_attr in store:
            weight = weight_array(store[weight_attr], len(source), weight_attr).astype(np.float64)
        name = str(self._time_attr)
        time = self._edge_time.pop(kind if self.is_hetero else None, None)
        if time is not None:
            return InEdges(source, target, sizes[1], time=time_array(name, time, len(source)))
        if kind[0] in self._node_time:
            of_nodes = time_array(name, self._node_time[kind[0]], sizes[0])
            return InEdges(source, target, sizes[1], time=of_nodes[source])
        return InEdges(source, target, sizes[1], weight)

    def own_times(self, kind: Any) -> Tensor:
        """Those of the nodes of a type, for seeds that are given none."""
        if kind not in self._node_time:
            raise ValueError(
                f'the seed nodes have no {self._time_attr!r} of their own: give input_time'
            )
        return self._node_time[kind].flatten().cpu()

    @property
    def num_neighbors(self) -> NumNeighbors:
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, value: Any) -> None:
        kinds = (NumNeighbors, Sequence, Mapping) if self.is_hetero else (NumNeighbors, Sequence)
        check_type('num_neighbors', value, kinds, 'a list with a number for each hop')
        value = value if isinstance(value, NumNeighbors) else NumNeighbors(value)
        # On a copy: NumNeighbors remembers the edge types that it was first asked about.
        found = NumNeighbors(value.values, value.default).get_values(
            list(self._edges) if self.is_hetero else None
        )
        self._amounts = {
            kind: [check_int('num_neighbors', each, -1, MAX_NODES) for each in amounts]
            for kind, amounts in (found if self.is_hetero else {_UNTYPED: found}).items()
        }
        most = max((each for amounts in self._amounts.values() for each in amounts), default=0)
        check_draws(most * self.replace, most)  # For a single node.
        self._num_neighbors = value

    def sample_from_nodes(self, inputs: Any) -> SamplerOutput | HeteroSamplerOutput:
        return self._directed(node_sample(inputs, self._sample))

    def sample_from_edges(
        self, inputs: Any, neg_sampling: Any = None
    ) -> SamplerOutput | HeteroSamplerOutput:
        sizes = self._sizes if self.is_hetero else self._sizes[None]
        # With these, PyG draws only negatives that exist by the time of their link.
        times = {kind: self.own_times(kind) for kind in self._node_time}
        node_time = (times or None) if self.is_hetero else times.get(None)
        return self._directed(
            edge_sample(inputs, self._sample, sizes, self.disjoint, node_time, neg_sampling)
        )

    def _directed(self, out: Any) -> Any:
        return out.to_bidirectional() if self.subgraph_type == SubgraphType.bidirectional else out

    def _sample(self, seed: Any, seed_time: Any = None) -> SamplerOutput | HeteroSamplerOutput:
        if seed_time is not None and self._time_attr is None:
            raise ValueError('the seeds have times, but the sampler has no time_attr: give it one')
        seeds = seed if self.is_hetero else {None: seed}
        checked = {
            kind: check_ids('the seeds', ids, self._sizes[kind]).long().contiguous().numpy()
            for kind, ids in seeds.items()
        }
        until = None
        if self._time_attr is not None:
            given = (seed_time or {}) if self.is_hetero else {None: seed_time}
            times = [
                self.own_times(kind)[ids] if given.get(kind) is None else given[kind]
                for kind, ids in seeds.items()
            ]
            until = time_array(
                'the times of the seeds', torch.cat(times), sum(map(len, checked.values()))
            )
        fields = self._expand(checked, resolve_seed(None), until)
        if self.is_hetero:
            return HeteroSamplerOutput(**fields)
        return SamplerOutput(**{key: next(iter(each.values())) for key, each in fields.items()})

    def _expand(
        self, seeds: dict[Any, ndarray], seed: int, until: ndarray | None = None
    ) -> dict[str, dict]:
        """The fields of a ``HeteroSamplerOutput``. ``until`` has the time of each seed."""
        nodes, first = {}, 0
        for kind, ids in (seeds | {k: _NO_IDS for k in self._sizes if k not in seeds}).items():
            nodes[kind] = _Nodes(ids, self.disjoint * np.arange(first, first + len(ids)))
            first += len(ids)
        hops: dict[tuple, list[tuple[ndarray, ...]]] = {kind: [] for kind in self._edges}
        for hop in range(len(self._num_neighbors)):
            for kind, edges in self._edges.items():
                targets, seed = nodes[kind[2]], seed + 1
                start, ids, example = targets.frontier
                by_time = (None if until is None else until[example], self._takes_last)
                source, owner, e_id = edges.draw(
                    ids, self._amounts[kind][hop], self.replace, seed, *by_time
                )
                hops[kind].append((nodes[kind[0]].add(source, example[owner]), start + owner, e_id))
            for each in nodes.values():
                each.end_hop()

        fields: dict[str, dict] = {'node': {k: _joined(v.ids) for k, v in nodes.items()}}
        if self.disjoint:
            fields['batch'] = {kind: _joined(each.examples) for kind, each in nodes.items()}
        if self.subgraph_type == SubgraphType.induced:
            hops = {kind: [self._induced(kind, nodes)] for kind in self._edges}
        else:
            fields['num_sampled_nodes'] = {k: list(map(len, v.ids)) for k, v in nodes.items()}
            fields['num_sampled_edges'] = {k: [len(h[0]) for h in v] for k, v in hops.items()}
        for i, key in enumerate(('row', 'col', 'edge')):
            fields[key] = {kind: _joined([hop[i] for hop in own]) for kind, own in hops.items()}
        return fields

    def _induced(self, kind: tuple, nodes: dict[Any, '_Nodes']) -> tuple[ndarray, ...]:
        """Every edge of the graph between two nodes of the batch."""
        targets = nodes[kind[2]]
        source, col, e_id = self._edges[kind].draw(np.concatenate(targets.ids), -1, False, 0)
        row = nodes[kind[0]].find(source, np.concatenate(targets.examples)[col])
        return tuple(each[row >= 0] for each in (row, col, e_id))


class _Nodes:
    """A batch's nodes of one type, numbered as they are found. Two examples share none.

    Attributes:
        ids: The nodes that each hop found, after the seeds.
        examples: Beside them, whose subgraph each is in; all 0 unless those are disjoint.
    """

    def __init__(self, seeds: ndarray, example: ndarray) -> None:
        self.ids, self.examples = [seeds], [example]
        self._table = SequenceTable()
        # A seed that is given twice has two rows. Edges leave from the first.
        keys = _keys(seeds, example)
        if len(keys) > 1:
            order = keys.argsort(kind='stable')
            repeats = order[1:][keys[order[1:]] == keys[order[:-1]]]
            keys[repeats] = -1 - repeats
        self._add_keys(keys)
        self._ended = len(seeds)

    @property
    def frontier(self) -> tuple[int, ndarray, ndarray]:
        """The number of the first node that the last hop found; and all that it found."""
        return self._ended - len(self.ids[-1]), self.ids[-1], self.examples[-1]

    def add(self, ids: ndarray, example: ndarray) -> ndarray:
        return self._add_keys(_keys(ids, example))

    def _add_keys(self, keys: ndarray) -> ndarray:
        return self._table.number(*_singles(keys)) if len(keys) else _NO_IDS

    def find(self, ids: ndarray, example: ndarray) -> ndarray:
        return self._table.find(*_singles(_keys(ids, example)))

    def end_hop(self) -> None:
        keys, self._ended = self._table.contents(self._ended)[0], len(self._table)
        self.ids.append(keys & MAX_NODES)
        self.examples.append(keys >> 31)


def _keys(ids: ndarray, example: ndarray) -> ndarray:
    return example << 31 | ids


def _singles(keys: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    ptr = np.arange(len(keys) + 1)
    return keys, ptr[:-1], ptr[1:]


def _joined(parts: list[ndarray]) -> Tensor:
    return torch.from_numpy(np.concatenate([_NO_IDS, *parts]))
