"""The three graphs of link prediction, from a whole graph or from a split that is given."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._benchmark import held_out_links as held_out
from pyg_csc._benchmark.edge_leaks import check_no_leak
from pyg_csc._benchmark.held_out_links import Links
from pyg_csc._benchmark.link_folds import as_folds, read_links
from pyg_csc._benchmark.link_times import before, edge_times
from pyg_csc._benchmark.sources import Source
from pyg_csc._benchmark.target_types import ends_of
from pyg_csc._graph.codes import pair_codes
from pyg_csc._graph.edges import check_ids
from pyg_csc._study.links import with_links
from pyg_csc._utils.text import counted


class LinkSplit:
    """One edge type of a ``HeteroData`` is split as a ``Data``, with its sources numbered first.

    Attributes:
        graphs: One each to train, validate and test on.
        is_by_time: Whether the held-out links are later than all edges that are left.
        drawn: The folds, if they were drawn.
        owner: For the links of all three, which positive each belongs to, if those have their own.
        remark: What was taken out besides the held-out links, in words.
    """

    def __init__(self, source: Source, folds: Any, kind: Any) -> None:
        graphs, self._kind, self.drawn = source.graphs, kind, None
        self._sizes = [(graphs[0][end] if end else graphs[0]).num_nodes for end in ends_of(kind)]
        self._shift = torch.tensor([[0], [sum(self._sizes[:-1])]])
        links: list[Links] = []
        self.is_by_time = False
        if len(graphs) == 3 and folds is None and source.has_links:
            graphs = list(map(with_links, graphs))
            parts = list(map(self._plain, graphs))
        elif len(graphs) != 1 or source.has_links:
            raise ValueError(
                'link prediction needs one graph without an edge_label_index, or the three that '
                f'RandomLinkSplit gives, without folds; got {len(graphs)}'
            )
        else:
            whole, times = self._plain(graphs[0]), edge_times(graphs[0])
            folds = source.links if folds is None else folds
            if folds is None or isinstance(folds, int):
                if kind in times and folds not in (None, 1):
                    raise ValueError(
                        'a graph with times has one split, by time: leave out folds, or delete the '
                        'times'
                    )
                drawn = held_out.draw_links(whole, times.get(kind))
                drawn = [Links(self._local(own[0]), self._local(own[1])) for own in drawn]
                folds = self.drawn = as_folds(drawn)
            links = list(map(self._checked, read_links(folds)))
            if kind in times:
                first = [held_out.first_times(whole, times[kind], own.positive) for own in links]
                self.is_by_time = all(map(len, first)) and bool(
                    first[0].max() < (end := torch.cat(first[1:]).min())
                )
            if self.is_by_time:  # A later edge of an old pair is of the future too.
                graphs = [before(graphs[0], times, end)]
                whole = self._plain(graphs[0])
                links[0] = links[0]._replace(positive=held_out.among(links[0].positive, whole))
            graphs = graphs * 3
            parts = held_out.linked_graphs(whole, links)
        parts = held_out.completed(parts)
        self._parts, kept = held_out.kept_apart(parts)
        self.owner = _owners(links, kept)

        self.graphs, self.remark = self._parts, ', by time' * self.is_by_time
        if count := parts[0].num_edges - self._parts[0].num_edges:
            self.remark = f', less {counted(count, "edge")} that reverse a held-out link'
        if kind is not None:
            self.graphs = list(map(self._typed, graphs, self._parts))
            if source.has_links and (count := graphs[0].num_edges - self.graphs[0].num_edges):
                self.remark = f', less {counted(count, "edge")} that join a held-out pair'
        self._check(self._local(held_out.all_edges(parts)))

    def negatives(self, count: int) -> Tensor:
        """Up to so many, to train on."""
        return self._local(held_out.non_edges(self._parts[0], self._taken, count))

    @cached_property
    def _taken(self) -> Tensor:
        return held_out.taken_pairs(self._parts)

    def _check(self, whole: Tensor) -> None:
        train, kind = self.graphs[0], self._kind
        if kind is None:
            return check_no_leak(train._store, whole, train.edge_index, self._sizes)
        left = train[kind].edge_index
        check_no_leak({**train[kind[0]], **train[kind]}, whole, left, self._sizes)
        if len(self._sizes) > 1:
            check_no_leak(train[kind[2]], whole.flip(0), left.flip(0), self._sizes[::-1])

    def _checked(self, links: Links) -> Links:
        for ends in links[:2]:
            for ids, size in zip(ends, (self._sizes[0], self._sizes[-1]), strict=True):
                check_ids('folds', ids, size)
        return Links(links.positive + self._shift, links.negative + self._shift, links.is_own)

    def _local(self, ends: Tensor) -> Tensor:
        return ends.sort(dim=0).values - self._shift if len(self._sizes) > 1 else ends

    def _plain(self, data: Any) -> Data:
        if self._kind is None:
            return data
        store, plain = data[self._kind], Data(num_nodes=sum(self._sizes))
        plain.edge_index = store.edge_index + self._shift
        if 'edge_label_index' in store:
            plain.edge_label_index = store.edge_label_index + self._shift
            plain.edge_label = store.get('edge_label')
        if len(self._sizes) > 1:
            plain.node_type = torch.repeat_interleave(torch.tensor(self._sizes))
        return plain

    def _typed(self, data: Any, part: Data) -> Any:
        """A held-out pair that the part does not join has no edge of any type."""
        pairs = torch.cat([pair_codes(own.edge_label_index) for own in self._parts[1:]])
        pairs, data = pairs[~torch.isin(pairs, pair_codes(part.edge_index))], copy.copy(data)
        for kind, store in data.edge_items():
            if kind[::2] in (self._kind[::2], self._kind[::-2]):
                shift = self._shift if kind[0] == self._kind[0] else self._shift.flip(0)
                store.update(held_out.without_pairs(store, store.edge_index + shift, pairs, None))
        data[self._kind].edge_label_index = self._local(part.edge_label_index)
        data[self._kind].edge_label = part.edge_label
        return data


def _owners(links: list[Links], kept: list[Tensor]) -> ndarray | None:
    if not any(own.is_own for own in links[1:]):
        return None
    owners = []
    for own, is_kept in zip(links, kept, strict=True):
        owner = np.zeros(len(is_kept), np.int64)  # All share their negatives.
        if own.is_own:
            first = np.arange(own.positive.size(1))
            owner = np.r_[first, first.repeat(own.negative.size(1) // len(first))]
        owners.append(owner[is_kept.numpy()])
    return np.concatenate(owners)
