"""A graph's edges, and as many pairs without an edge, split for link prediction.

What is held out is a pair of nodes: no edge between them, in either direction, is left to train on.
"""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._benchmark.splits import Split
from pyg_csc._graph.attributes import attributes_of, take_all
from pyg_csc._graph.codes import decoded, edge_codes, pair_codes

_SHARES = {'validation': 0.05, 'test': 0.1}
_REMEDY = (
    'split with RandomLinkSplit(is_undirected=True) after ToUndirected(), or give the '
    "whole graph with level='link' and no folds"
)


class Links(NamedTuple):
    """Those of one part, a column each.

    Attributes:
        is_own: Whether each positive has negatives of its own, which then follow in its order.
    """

    positive: Tensor
    negative: Tensor
    is_own: bool = False


def draw_links(data: Data, times: Tensor | None = None) -> list[Links]:
    """Holds out 5% of the joined pairs for validation and 10% for testing, with torch's generator.

    With the ``times`` of the edges, those are the pairs that were the last to be joined.
    In a directed graph, a pair is a positive link in each direction in which it has an edge.
    """
    ends = data.edge_index[:, data.edge_index[0] != data.edge_index[1]]
    edges, pairs = edge_codes(ends).unique(), pair_codes(ends).unique()
    free = _count_pairs(data, ends) - len(pairs)
    if len(pairs) < 3 or free < 3:
        raise ValueError(f'link prediction needs 3 edges and 3 non-edges, got {len(pairs)}, {free}')
    is_directed = len(edges) < 2 * len(pairs)
    wanted, others = len(edges if is_directed else pairs), pairs[:0]
    while len(others) < min(wanted, free):
        drawn = pair_codes(non_edges(data, pairs, 2 * wanted))
        others = torch.cat([others, drawn]).unique()

    links: list[list[Tensor]] = [[] for _ in Split._fields]
    for sign, codes in (('positive', pairs), ('negative', others)):
        codes = codes[torch.randperm(len(codes))[:wanted]]
        counts = [max(round(share * len(codes)), 1) for share in _SHARES.values()]
        sizes = [len(codes) - sum(counts), *counts]
        if sign == 'positive' and times is not None:
            codes, sizes = _in_order(codes, first_times(data, times, decoded(codes)), sizes)
        for part, own in zip(links, codes.split(sizes), strict=True):
            ends = decoded(own)
            if is_directed and sign == 'positive':
                ends = decoded(edges[torch.isin(pair_codes(decoded(edges)), own)])
            elif is_directed:
                ends = ends.where(torch.rand(len(own)) < 0.5, ends.flip(0))
            part.append(ends)
    return [Links(positive, negative) for positive, negative in links]


def first_times(data: Data, times: Tensor, links: Tensor) -> Tensor:
    """When the ends of each link were first joined; or the last of all times, if never."""
    codes = torch.cat([pair_codes(data.edge_index), pair_codes(links)])
    known, ids = codes.unique(return_inverse=True)
    first = times.max().repeat(len(known)).scatter_reduce(0, ids[: len(times)], times, 'amin')
    return first[ids[len(times) :]]


def _in_order(pairs: Tensor, times: Tensor, sizes: list[int]) -> tuple[Tensor, list[int]]:
    """Pairs of one time stay in one part, so the sizes become the nearest that allow it."""
    times, order = times.sort(stable=True)
    cuts = times.diff().nonzero()[:, 0] + 1
    if len(cuts) < 2:
        raise ValueError(
            'a split by time needs three distinct times: delete the times, or give folds'
        )
    last = int((cuts[1:] - sum(sizes[:2])).abs().argmin()) + 1
    first, second = int(cuts[(cuts[:last] - sizes[0]).abs().argmin()]), int(cuts[last])
    return pairs[order], [first, second - first, len(pairs) - second]


def linked_graphs(data: Data, links: Sequence[Links]) -> list[Data]:
    """A graph for each part, with its links. All have only the edges that are not held out."""
    parts = [own[:2] for own in links]
    ends = [torch.cat(own, dim=1) for own in parts]
    negative = torch.cat([own[1] for own in parts], dim=1)
    if count := int(torch.isin(edge_codes(negative), edge_codes(data.edge_index)).sum()):
        raise ValueError(
            f'{count:,} negative links in folds are edges of the graph: leave them out'
        )
    graph = _without(data, pair_codes(torch.cat(ends[1:], dim=1)))
    return [_labelled(graph, *own) for own in parts]


def completed(parts: Sequence[Data]) -> list[Data]:
    """A part that ``RandomLinkSplit`` gave no negatives gets some. Without validation links, a
    ninth of the training ones become those.
    """
    if any('edge_label' not in part or set(part.edge_label.tolist()) - {0, 1} for part in parts):
        raise ValueError('edge_label must be 1 for each link that is an edge, and else 0')
    result, taken = list(parts), taken_pairs(parts)
    if not len(parts[1].edge_label):
        links = positive_links(parts[0])
        pairs = pair_codes(links)
        held_out = pairs[torch.randperm(len(pairs))[::9]]
        graph, is_held_out = _without(parts[0], held_out), torch.isin(pairs, held_out)
        result[:2] = (
            _labelled(graph, links[:, own], links[:, :0]) for own in (~is_held_out, is_held_out)
        )
    for i, part in reversed(list(enumerate(result))):
        if (part.edge_label == 1).all():
            drawn = non_edges(part, taken, len(part.edge_label))
            result[i] = _labelled(part, part.edge_label_index, drawn)
            taken = torch.cat([taken, pair_codes(drawn)])
    return result


def kept_apart(parts: Sequence[Data]) -> tuple[list[Data], list[Tensor]]:
    """Refuses a split in which a held-out link is seen before it is scored.

    Where most edges have no reverse, the reverse of a link is another link, and the split is not at
    fault for having it. It is taken out all the same. So is a link that a later part has too, and
    the second result has a mask of each part's links that stay.
    """
    same = (
        pair_codes if _is_mostly_mutual(torch.cat(list(map(_known, parts)), dim=1)) else edge_codes
    )
    for i, name in ((2, 'test'), (1, 'validation')):
        seen = torch.cat([*map(_known, parts[:i]), parts[i].edge_index], dim=1)
        links, is_positive = parts[i].edge_label_index, parts[i].edge_label == 1
        is_seen = torch.isin(same(links), same(seen)) & is_positive
        is_seen |= torch.isin(edge_codes(links), edge_codes(seen))
        if count := int(is_seen.sum()):
            total, link = int(is_positive.sum()), links.T[is_seen][0]
            raise ValueError(
                f'{count:,} of {total:,} {name} links are seen before they are scored, as an edge '
                f'or a link in some direction, such as {link.tolist()}: {_REMEDY}'
            )

    result, kept, pairs = [], [], [pair_codes(part.edge_label_index) for part in parts]
    for i, (name, part) in enumerate(zip(Split._fields, parts, strict=True)):
        result.append(own := _without(part, torch.cat(pairs[max(i, 1) :])))
        kept.append(is_kept := ~torch.isin(pairs[i], torch.cat([pairs[i][:0], *pairs[i + 1 :]])))
        own.edge_label_index = part.edge_label_index[:, is_kept]
        own.edge_label = part.edge_label[is_kept].float()
        if not own.edge_label.any() or (i and own.edge_label.all()):
            raise ValueError(f'the {name} part needs a positive and a negative link of its own')
    return result, kept


def all_edges(parts: Sequence[Data]) -> Tensor:
    """Those of the graph that was split."""
    every = torch.cat(list(map(_known, parts)), dim=1)
    return torch.cat([every, every.flip(0)], dim=1) if _is_mostly_mutual(every) else every


def among(links: Tensor, data: Data) -> Tensor:
    """Those that are edges."""
    return links[:, torch.isin(edge_codes(links), edge_codes(data.edge_index))]


def positive_links(part: Data) -> Tensor:
    return part.edge_label_index[:, part.edge_label == 1]


def taken_pairs(parts: Sequence[Data]) -> Tensor:
    """What may not be drawn as a negative: the edges, and the held-out links of *both* signs.

    To spare only the positive ones would tell the model which they are.
    """
    ends = [*map(_known, parts), *(part.edge_label_index for part in parts[1:])]
    return pair_codes(torch.cat(ends, dim=1)).unique()


def non_edges(data: Data, taken: Tensor, count: int) -> Tensor:
    """Up to ``count`` random pairs of two nodes, none of them among the taken ones.

    With a ``node_type``, each has the types of a random edge, since others are too easy to tell.
    """
    ends = torch.randint(data.num_nodes, (2, 2 * count + 64))
    if 'node_type' in data:
        sizes, members = data.node_type.bincount(), data.node_type.argsort(stable=True)
        types = data.node_type[data.edge_index[:, torch.randint(data.num_edges, ends.shape[1:])]]
        ends = members[
            (sizes.cumsum(0) - sizes)[types] + torch.randint(2**62, ends.shape) % sizes[types]
        ]
    return ends[:, ~torch.isin(pair_codes(ends), taken) & (ends[0] != ends[1])][:, :count]


def _count_pairs(data: Data, edges: Tensor) -> int:
    """How many pairs of nodes have the types of some edge."""
    types = data.node_type if 'node_type' in data else torch.zeros(data.num_nodes, dtype=torch.long)
    first, second = decoded(pair_codes(types[edges]).unique())
    sizes = types.bincount()
    counts = sizes[first] * (sizes[second] - (first == second).long())
    return int(counts.where(first != second, counts // 2).sum())


def without_pairs(store: Any, ends: Tensor, pairs: Tensor, num_nodes: int | None) -> dict[str, Any]:
    """A store's attributes of edges, without those whose ``ends`` are among these pairs."""
    kept = (~torch.isin(pair_codes(ends), pairs)).nonzero().flatten()
    found = attributes_of(store, num_nodes, ends.size(1))
    return take_all(found.edge, kept) | {'edge_index': store.edge_index[:, kept]}


def _without(data: Data, pairs: Tensor) -> Data:
    """The graph without any edge between these pairs."""
    return copy.copy(data).update(
        without_pairs(data._store, data.edge_index, pairs, data.num_nodes)
    )


def _labelled(data: Data, positive: Tensor, negative: Tensor) -> Data:
    label = torch.cat([torch.ones(positive.size(1)), torch.zeros(negative.size(1))])
    links = {'edge_label_index': torch.cat([positive, negative], dim=1), 'edge_label': label}
    return copy.copy(data).update(links)


def _is_mostly_mutual(ends: Tensor) -> bool:
    return 2 * int(torch.isin(edge_codes(ends.flip(0)), edge_codes(ends)).sum()) > ends.size(1)


def _known(part: Data) -> Tensor:
    """Its edges and its positive links."""
    return torch.cat([part.edge_index, positive_links(part)], dim=1)
