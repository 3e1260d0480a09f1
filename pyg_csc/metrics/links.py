import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.edges import edges_of, to_edges
from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc.data import Embeddings
from pyg_csc.data.typed import flattened, node_types, types_of_keys
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.metrics.lookup import rows_by_id, rows_by_key
from pyg_csc.nn import Similarity
from pyg_csc.nn.named_parts import resolve_similarity

_MAX_SCORES, _MIN_RANKS = 1 << 29, 1000
_SCORES_AT_ONCE = 1 << 22


class _Scores(NamedTuple):
    auc: float
    average_precision: float
    num_answered: int
    num_items: int


class Ranking(_Scores):
    """How well ``num_answered`` of ``num_items`` held-out edges rank above as many pairs without an
    edge: ``auc`` and ``average_precision``. It unpacks to those four.

    Attributes:
        ranks: From 1, where an edge's target stands among all nodes of its type that its source has
            no edge to. Ties share their mean. An edge within one type is ranked from both ends. If
            that would take over 2²⁹ scores, they are those of a sample, of at least 1,000.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> emb = csc.data.Embeddings(range(4), [[1, 0], [2, 0], [0, 1], [0, 2]])
        >>> ranking = csc.metrics.link_prediction(emb, torch.tensor([[0, 2], [1, 3]]))
        >>> ranking.auc, ranking.hits(1), ranking.mrr
        (1.0, 1.0, 1.0)
    """

    ranks: Tensor = torch.empty(0)

    @property
    def coverage(self) -> float:
        """The share of the items whose keys all have a vector."""
        return self.num_answered / self.num_items

    @property
    def mrr(self) -> float:
        """The mean reciprocal rank."""
        return float(self.ranks.reciprocal().mean())

    def hits(self, k: int = 10) -> float:
        """The share of the ranks that are at most ``k``."""
        return float((self.ranks <= check_int('k', k)).double().mean())

    def __repr__(self) -> str:
        return f'{super().__repr__()[:-1]}, hits@10={self.hits()}, mrr={self.mrr})'


def link_prediction(
    vectors: Any, held_out: Any, train: Any = None, *, distance: str = 'cosine', seed: int = 0
) -> Ranking:
    """Scores edges that the vectors were not trained on. Directions and loops are ignored.

    In a typed graph, each edge is set against non-edges between the same two types.

    Args:
        vectors: ``Embeddings``, a file of vectors, gensim's ``KeyedVectors``, or a matrix.
        held_out: An ``edge_index``; a ``Data`` or ``HeteroData``, whose ``node_names`` are looked
            up; or a test split of PyG's ``RandomLinkSplit(is_undirected=True)``, which has the
            training graph too.
        train: The training graph, likewise. Its edges are then not drawn as non-edges, and a
            held-out edge among them is an error.
        distance: ``'cosine'``, ``'euclidean'`` or ``'dot'``.
        seed: Fixes the non-edges, which are drawn uniformly.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> vectors = torch.tensor([[1.0, 0], [1, 0.1], [0, 1], [0.1, 1]])
        >>> ranking = csc.metrics.link_prediction(vectors, torch.tensor([[0, 2], [1, 3]]))
        >>> ranking.auc, ranking.hits(1), ranking.mrr
        (1.0, 1.0, 1.0)
    """
    from sklearn.metrics import average_precision_score, roc_auc_score

    embeddings = as_embeddings(vectors)
    similarity = resolve_similarity(
        check_choice('distance', distance, ('cosine', 'euclidean', 'dot'))
    )
    seen = [train, _positives(train)]
    if (positives := _positives(held_out)) is not None:
        held_out, seen = positives, [held_out] if train is None else seen
    held_out, size = flattened(held_out), len(embeddings)
    edges, total = _pairs(embeddings, held_out)
    parts = (_pairs(embeddings, flattened(graph))[0] for graph in seen if graph is not None)
    known = np.concatenate([edges[:0], *parts])
    if len(leaked := np.intersect1d(edges, known)):
        names = [embeddings.keys[i] for i in divmod(int(leaked[0]), size)]
        raise ValueError(
            f'{len(leaked):,} held-out edges, such as {names}, are in the training graph too'
        )
    if len(edges) == 0:
        raise ValueError('found 0 held-out edges between keys: they and non-edges are both needed')

    random, taken = np.random.default_rng(check_int('seed', seed, 0)), np.r_[edges, known]
    is_edge = csr_array((np.ones(len(taken), bool), np.divmod(taken, size)), (size, size))
    is_edge, others, ranks = is_edge + is_edge.T, [], []
    for ends, sources, targets in _by_types(embeddings, held_out, edges):
        others.append(_non_edges(is_edge, sources, targets, ends.shape[1], random))
        most = -(-max(_MAX_SCORES // len(targets), _MIN_RANKS) * ends.shape[1] // len(edges))
        ends = np.hstack([ends, ends[::-1]]) if sources is targets else ends
        if ends.shape[1] > most:
            ends = random.choice(ends, most, replace=False, axis=1)
        ranks.append(_ranks(embeddings.vectors, similarity, is_edge, ends, targets))
    pairs = torch.from_numpy(np.hstack([np.divmod(edges, size), *others]))
    score = torch.cat(
        [similarity(*embeddings.vectors[part]) for part in pairs.split(1 << 16, dim=1)]
    )
    label = np.arange(len(score)) < len(edges)
    auc, precision = (float(f(label, score)) for f in (roc_auc_score, average_precision_score))
    result = Ranking(auc, precision, len(edges), total)
    result.ranks = torch.cat(ranks)
    return result


def _positives(split: Any) -> Any:
    """A split's graph of its positive labelled edges alone; None for what is no split."""
    if not isinstance(split, Data | HeteroData):
        return None
    found, is_split = copy.copy(split), False
    for store in found.edge_stores:
        index = store.get('pos_edge_label_index', store.get('edge_label_index'))
        if 'edge_label_index' in store and 'edge_label' in store:
            index = store.edge_label_index[:, store.edge_label > 0]
        is_split |= index is not None
        store.update({'adj_t': None, 'edge_weight': None})
        store.edge_index = torch.empty(2, 0, dtype=torch.long) if index is None else index
    return found if is_split else None


def _pairs(embeddings: Embeddings, graph: Any) -> tuple[ndarray, int]:
    """A number for each edge whose ends have vectors, and how many edges there are."""
    size, names = len(embeddings), getattr(graph, 'node_names', None)
    source, target, _, num_nodes = (
        edges_of(graph) if isinstance(graph, Data) else to_edges(graph, size)
    )
    low, high = np.sort(torch.stack([source, target]).long().numpy(force=True), axis=0)
    ends = np.stack(np.divmod(np.unique((low * num_nodes + high)[low < high]), max(num_nodes, 1)))
    if names is None:
        row = np.r_[rows_by_id(embeddings), np.full(max(num_nodes - size, 0), -1)]
    else:
        row = np.array(rows_by_key(embeddings, names))
    low, high = np.sort(row[ends], axis=0)
    return (low * size + high)[low >= 0], ends.shape[1]


def _by_types(
    embeddings: Embeddings, graph: Any, edges: ndarray
) -> list[tuple[ndarray, ndarray, ndarray]]:
    """For each two types: their edges, from source to target, and the rows of each type.

    The source is the type that the graph's first such edge starts from.
    """
    ends, types = np.stack(np.divmod(edges, len(embeddings))), node_types(graph)
    kind, order = types_of_keys(embeddings.keys, types), [(0, 0)]
    rows = [np.flatnonzero(kind == i) for i in range(max(len(types), 1))]
    if types:
        of_ends = graph.node_type[torch.stack(edges_of(graph)[:2])].numpy(force=True)
        first = np.unique(
            of_ends.min(axis=0) * len(types) + of_ends.max(axis=0), return_index=True
        )[1]
        order = of_ends[:, np.sort(first)].T.tolist()
    groups = []
    for a, b in order:
        either = ends if a == b else np.hstack([ends, ends[::-1]])
        groups.append((either[:, ([a, b] == kind[either].T).all(axis=1)], rows[a], rows[b]))
    return [group for group in groups if group[0].size]


def _non_edges(
    is_edge: csr_array, sources: ndarray, targets: ndarray, amount: int, random: np.random.Generator
) -> ndarray:
    free = len(sources) * (len(targets) - (sources is targets)) - is_edge[sources][:, targets].nnz
    if free == 0:
        raise ValueError(f'found {amount} held-out edges between keys, and 0 non-edges to rank')
    found = np.empty((2, 0), np.int64)
    while found.shape[1] < amount:
        size = max(2 * amount, 1 << 14)
        a, b = (rows[random.integers(len(rows), size=size)] for rows in (sources, targets))
        found = np.hstack([found, np.stack([a, b])[:, (a != b) & ~is_edge[a, b]]])
    return found[:, :amount]


def _ranks(
    vectors: Tensor, similarity: Similarity, is_edge: csr_array, ends: ndarray, targets: ndarray
) -> Tensor:
    candidates, ranks = vectors[targets], []
    step = max(_SCORES_AT_ONCE // len(targets), 64)
    for source, target in np.split(ends, range(step, ends.shape[1], step), axis=1):
        score = similarity.pairwise(vectors[source], candidates)
        own = score[torch.arange(len(score)), targets.searchsorted(target)].unsqueeze(1)
        is_out = torch.from_numpy(
            is_edge[source][:, targets].toarray() | (source[:, None] == targets)
        )
        ahead = (score - own).sign_().add_(1).masked_fill_(is_out, 0)  # 2 above it, 1 for a tie.
        ranks.append(1 + ahead.sum(dim=1).double() / 2)
    return torch.cat(ranks)
