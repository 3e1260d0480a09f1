"""Runs an encoder on graphs and on relabelled copies, until its verdicts are sure."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from pyg_csc._graph.encoder import Encoder, as_matrix
from pyg_csc._study import links
from pyg_csc._study.batches import collate
from pyg_csc._study.items import Items
from pyg_csc.audit import copies, distributions
from pyg_csc.audit.balls import Balls, Moments
from pyg_csc.audit.failures import report_failing_graph
from pyg_csc.audit.hooks import Watch
from pyg_csc.audit.layer_states import Flow
from pyg_csc.audit.verdicts import RandomVerdicts, Verdicts

_FEW_NODES = 1 << 12  # Up to this many nodes in all, every graph gets all its copies at once.
_LAYER_COPIES = 8
_LOOKS = (4, 16)  # The sample sizes of the tests of a random encoder, in units of num_copies.
_MAX_PAIRS, _MAX_ITEMS, _MAX_NODES = 100_000, 2048, 1 << 16  # The limits of those tests.
_DITHER = 16  # Added noise, in rounding errors. It hides the distribution of the rounding itself.


class Copies(NamedTuple):
    """A batch of copies. ``order`` takes its nodes back to the order in which they were given."""

    batch: Batch
    places: ndarray  # Of its graphs, in the list of those that were asked for.
    order: Tensor


@dataclass
class Evaluator:
    encoder: Encoder
    items: Items
    watch: Watch
    transform: copies.Transform | None
    batch_size: int
    generator: torch.Generator

    def on(self, index: Sequence[int] | ndarray) -> 'Evaluator':
        """The same evaluator on some of the graphs."""
        return replace(self, items=self.items.of(index))

    def with_graphs(self, graphs: list[Data]) -> 'Evaluator':
        """The same evaluator on the same items, whose graphs have other attributes."""
        items = copy.copy(self.items)
        items.graphs = graphs
        return replace(self, items=items)

    def verdicts(self, ids: ndarray, group: ndarray, num_copies: int) -> Verdicts:
        """Evaluates every graph twice, and ``num_copies`` times if a finding rests on it."""
        graphs, owner = self.items.graphs, self.items.owners()
        sizes = np.array([graph.num_nodes for graph in graphs])
        everyone, moments = np.arange(len(graphs)), Moments(len(self.items))
        bulk = (sizes * 2**32 + [graph.num_edges for graph in graphs])[owner]

        def evaluate(index: ndarray, relabel: bool = True) -> None:
            for item, _, rows, epsilon in self.outputs(index, relabel, shuffle=relabel):
                moments.add(item, rows, epsilon)

        evaluate(everyone, relabel=False)
        done = np.ones(len(graphs), np.int64)
        wanted = np.full(len(graphs), num_copies if sizes.sum() <= _FEW_NODES else 2)
        while (wanted != done).any():
            evaluate(np.repeat(everyone, wanted - done))
            done, balls = wanted.copy(), moments.balls()
            if balls.is_invariant:
                verdicts = Verdicts(balls, ids, group, bulk)
                needs_more = verdicts.partners['split'] + verdicts.partners['undecided'] > 0
            wanted[owner[needs_more] if balls.is_invariant else everyone] = num_copies
        if balls.is_invariant:
            return verdicts
        random = RandomVerdicts(balls, ids, group, bulk)
        pairs = _affordable(random.open_pairs(), owner, sizes)
        random.settle(pairs[self._differ(pairs, moments, balls, num_copies)])
        return random

    def layers(self, named: Mapping[Module, str] | None) -> list[tuple[str, Balls]]:
        """The name of the layers at each depth, and the states of the nodes after them."""
        graphs = self.items.graphs
        start = np.r_[0, np.cumsum([graph.num_nodes for graph in graphs])]
        index = np.repeat(np.arange(len(graphs)), _LAYER_COPIES if start[-1] else 0)
        found: dict[tuple[int, str, int], Moments] = {}
        unused = dict(named or {})
        for batch, places, order in self._copies(graphs, index):
            if batch.num_nodes != len(order):  # A transform gave it other nodes.
                return []
            with Flow(len(order), named) as self.watch.flow:
                self.encoder(batch)
            flow, self.watch.flow = self.watch.flow, None
            unused = {module: name for module, name in unused.items() if module not in flow.called}
            for depth, (name, parts) in enumerate(flow.states()):
                rows = torch.cat([part.cpu().double() for part in parts], dim=1)[order]
                if not rows.isfinite().all():
                    break
                moments = found.setdefault((depth, name, rows.size(1)), Moments(start[-1]))
                epsilon = max(self.watch.epsilon(part.dtype) for part in parts)
                moments.add(_spans(start, index[places])[0], rows.numpy(), epsilon)
        if unused:
            raise ValueError(
                f'{unused.popitem()[1]}, in layers, is never called or gives no row for each node'
            )
        layers: list[tuple[str, Balls]] = []
        for (depth, name, _), moments in found.items():
            # One that some batches skip cannot be compared, nor can one that is random.
            if depth != len(layers) or (moments.count != _LAYER_COPIES).any():
                break
            if not (balls := moments.balls()).is_invariant:
                break
            layers.append((name, balls))
        return layers

    def ignores(self, keys: set[str]) -> bool:
        """Whether the edge labels under ``keys`` differ, and yet shuffling them does nothing."""
        graphs = self.items.graphs[: self.batch_size]
        plain, mixed, has_changed = collate(graphs), collate(graphs), False
        for store, key in itertools.product(mixed.edge_stores, sorted(keys)):
            if isinstance(labels := store.get(key), Tensor) and len(labels) == store.num_edges:
                store[key] = labels[torch.randperm(len(labels), generator=self.generator)]
                has_changed |= not torch.equal(labels, store[key])
        if not has_changed:
            return False
        both = (copies.transformed(batch, self.transform) for batch in (plain, mixed))
        return torch.equal(*(self._rows(self.encoder(batch), batch) for batch in both))

    def _differ(self, pairs: ndarray, moments: Moments, balls: Balls, num_copies: int) -> ndarray:
        """Tests the pairs on new copies, and those that are left on more."""
        is_apart = np.zeros(len(pairs), bool)
        if len(pairs) == 0:
            return is_apart
        chosen, local = np.unique(pairs, return_inverse=True)
        local, row = local.reshape(-1, 2), np.full(len(self.items), -1)
        row[chosen] = np.arange(len(chosen))
        centre, floor = (torch.from_numpy(each[chosen]) for each in (balls.centre, balls.rounding))
        origin, unit = centre.mean(dim=0), torch.from_numpy(balls.unit)
        basis = distributions.projection(
            centre, torch.from_numpy(moments.first[chosen]) / unit - centre
        )
        blur = _DITHER * (floor.square() @ basis.square()).sqrt()

        # Two items of one graph are independent only in different copies of it.
        sides = 1 if self.items.level == 'graph' else 2
        level = distributions.RATE / (len(pairs) * len(_LOOKS) * distributions.NUM_WITNESSES)
        samples, owner = centre.new_zeros(len(chosen), 0, basis.size(1)), self.items.owners()
        for look in _LOOKS:
            graphs = np.unique(owner[pairs[~is_apart]])
            done, more = samples.size(1), look * num_copies * sides - samples.size(1)
            samples = torch.cat([samples, samples.new_zeros(len(chosen), more, basis.size(1))], 1)
            for item, place, rows, _ in self.outputs(np.repeat(graphs, more)):
                own = row[item[is_wanted := row[item] >= 0]]
                values = torch.from_numpy(rows[is_wanted]) / unit - origin
                samples[own, done + place[is_wanted] % more] = values @ basis
            left = torch.from_numpy(local[~is_apart])
            found = distributions.differ(samples, sides, left, level, blur, self.generator)
            is_apart[~is_apart] = found.numpy()
            if is_apart.all():
                break
        return is_apart

    def outputs(
        self, index: ndarray, relabel: bool = True, shuffle: bool = True
    ) -> Iterator[tuple[ndarray, ndarray, ndarray, float]]:
        """Items, their graphs' places in ``index``, their rows, and the rounding behind them."""
        items = self.items
        is_doubled = items.level == 'link' and not items.ordered and self._gives_links
        graphs = list(map(links.both_ways, items.graphs)) if is_doubled else items.graphs
        for batch, places, order in self._copies(graphs, index, relabel, shuffle):
            if items.level == 'node' and batch.num_nodes != len(order):
                raise ValueError("with level='node', the transform must keep the nodes")
            with report_failing_graph('the encoder', self._alone, self._named(index[places])):
                out = self.encoder(batch)
            rows, (item, which) = self._rows(out, batch), _spans(items.start, index[places])
            if items.level == 'link':
                sources = links.links_of(batch)[0][0]
                order = copies.owners(batch).cpu()[sources].argsort(stable=True)
            rows = rows if items.level == 'graph' else rows[order]
            rows = _unordered(rows[::2], rows[1::2]) if is_doubled else rows
            if len(rows) != len(item):
                raise ValueError("with level='link', the transform must keep the links")
            if not (is_finite := rows.isfinite().all(dim=1).numpy()).all():
                raise ValueError(
                    'the encoder gives NaN or infinity on '
                    f'{items.names[index[places[which[is_finite.argmin()]]]]}: use fewer layers, a '
                    'norm or a wider dtype'
                )
            parts = out.values() if isinstance(out, Mapping) else [out]
            epsilon = max(self.watch.epsilon(part.dtype) for part in parts if part is not None)
            yield item, places[which], rows.numpy(), epsilon

    def _rows(self, out: Any, batch: Batch) -> Tensor:
        """A link's row is the model's own, or else the rows of its two nodes."""
        if self.items.level != 'link':
            return self.encoder.rows(out, batch, self.items.level, torch.float64).cpu()
        ends, relation = links.links_of(batch)
        if self._gives_links:
            parts = (
                [out[s._key] for s in links.link_stores(batch)]
                if isinstance(out, Mapping)
                else [out]
            )
            rows = torch.cat([as_matrix(part, 'link', torch.float64).cpu() for part in parts])
            if len(rows) != len(relation):
                raise ValueError(
                    f'the encoder must return a row for each node or each of {len(relation)} '
                    f'links, got {len(rows)}'
                )
        else:
            pair = self.encoder.rows(out, batch, 'node', torch.float64).cpu()[ends]
            rows = torch.cat([*pair], dim=1) if self.items.ordered else _unordered(*pair)
        return torch.cat([rows, relation[:, None]], dim=1) if self.items.is_typed else rows

    @cached_property
    def _gives_links(self) -> bool:
        """Found on a graph whose links are repeated until they outnumber its nodes."""
        first = [self.items.locate(0)[0]]
        (found,) = self._copies(self.items.graphs, np.array(first), False, False)
        batch = found.batch
        for store in links.link_stores(batch):
            times = batch.num_nodes // max(store.edge_label_index.size(1), 1) + 1
            store.edge_label_index = store.edge_label_index.repeat(1, times)
        with report_failing_graph('the encoder', self._alone, self._named(first)):
            out = self.encoder(batch)
        if isinstance(out, Mapping):
            return any(isinstance(key, tuple) for key in out)
        return len(as_matrix(out, 'link')) != batch.num_nodes

    def _copies(
        self, graphs: list[Data], index: ndarray, relabel: bool = True, shuffle: bool = True
    ) -> Iterator[Copies]:
        places, size = np.arange(len(index)), self.batch_size
        if shuffle:  # A graph's place in a batch moves its rounding too.
            places = torch.randperm(len(index), generator=self.generator).numpy()
            # One batch of all copies would have the statistics of one of all graphs.
            size = min(size, 2 * len(index) // 3 + 1)
        sizes = np.array([graph.num_nodes for graph in graphs])[index].tolist()
        for part in copies.split(places.tolist(), sizes, size):
            batch = collate([graphs[i] for i in index[part]])
            order = copies.owners(batch).argsort(stable=True)
            if relabel:
                order = copies.relabel(batch, self.generator).argsort()[order]
            with report_failing_graph('the transform', self._transformed, self._named(index[part])):
                batch = copies.transformed(batch, self.transform)
            yield Copies(batch, np.array(part), order)

    def _transformed(self, graph: Data) -> Batch:
        return copies.batch_of_one(graph, self.transform)

    def _alone(self, graph: Data) -> Any:
        return self.encoder(self._transformed(graph))

    def _named(self, index: Sequence[int] | ndarray) -> Iterator[tuple[str, Data]]:
        for i in sorted(index):
            yield self.items.names[i], self.items.graphs[i]


def _unordered(first: Tensor, second: Tensor) -> Tensor:
    """Rows that stand for sets of two rows. A projection keeps which entries belong together."""
    weight = torch.rand(first.size(1), 1, generator=torch.Generator().manual_seed(0)) + 0.5
    first, second = (
        torch.cat([rows, rows @ (weight / weight.sum()).to(rows)], 1) for rows in (first, second)
    )
    return torch.cat([first.minimum(second), first.maximum(second)], dim=1)


def _spans(start: ndarray, graphs: ndarray) -> tuple[ndarray, ndarray]:
    """The items of these graphs in turn, and for each, the place of its graph among them."""
    counts = start[graphs + 1] - start[graphs]
    which = np.repeat(np.arange(len(graphs)), counts)
    return (start[graphs] - counts.cumsum() + counts)[which] + np.arange(len(which)), which


def _affordable(pairs: Iterator[tuple[int, int]], owner: ndarray, sizes: ndarray) -> ndarray:
    """The first pairs, as far as the limits on time and memory allow."""
    chosen, num_nodes = [], 0
    items: set[int] = set()
    graphs: set[int] = set()
    for pair in itertools.islice(pairs, _MAX_PAIRS):
        chosen.append(pair)
        items.update(pair)
        for graph in {owner[pair[0]], owner[pair[1]]} - graphs:
            graphs.add(graph)
            num_nodes += sizes[graph]
        if len(items) >= _MAX_ITEMS or (num_nodes > _MAX_NODES and len(graphs) > 1):
            break
    return np.array(chosen, np.int64).reshape(-1, 2)
