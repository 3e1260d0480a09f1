import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pyg_csc._utils.checks import check_amount, check_int, check_positive, check_type
from pyg_csc.nn.cannot_link import cannot_link_loss, check_pairs
from pyg_csc.nn.loss import Loss
from pyg_csc.nn.named_parts import Aggr, resolve_aggr, resolve_loss, resolve_similarity
from pyg_csc.nn.neighborhoods import context_edges, neighborhoods
from pyg_csc.nn.similarity import CosineSimilarity, Similarity

_FEW = 16  # Up to this number, each target draws its own negatives. Above it, all share them.
_TEMPERATURE = 4.0


class LGALLoss(torch.nn.Module):
    """The L-GAL loss on the output of any encoder: self-supervised training for a GNN.

    Each node's in-neighbours are aggregated. The aggregate is pulled toward the node, and pushed
    from other rows of ``z``, which keeps the embedding from collapsing. Self-loops are ignored,
    and so is a node without neighbours. Where the graph has features, fixed contexts from
    :class:`FeatureContexts` train a better encoder, which does not decline in a long run.

    Reference: Section 5.3 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        similarity: ``'cosine'``, ``'dot'``, ``'euclidean'`` or a ``Similarity``. Under a softmax,
            ``'cosine'`` has a temperature of 4 here. A GNN's neighbours share their inputs, and a
            sharper loss teaches it to tell nodes apart by noise.
        aggr: ``'mean'``, ``'sum'``, an ``Aggregation`` or its name, or a ``MessagePassing`` layer.
            Given weights, ``'mean'`` is ``'weighted_mean'`` here, and ``'sum'`` ``'weighted_sum'``.
        loss: ``'sampled_softmax'``, ``'softmax'``, ``'logistic'``, ``'metric'`` or a ``Loss``.
        num_negatives: Rows drawn as negatives, uniformly; -1, or more than there are, for all. By
            default 512 for a softmax and 5 otherwise, from among the targets if those are many.
        num_neighbors: Neighbours drawn for each node in each call; -1 for all. Whole
            neighbourhoods are only one example a node, which an encoder tends to memorise.
        cannot_link_weight: The weight of the mean term of the ``cannot_link`` pairs.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.nn import GCN
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        >>> z = GCN(8, 16, num_layers=2)(torch.randn(3, 8), edge_index)
        >>> csc.nn.LGALLoss()(z, edge_index).backward()
    """

    _among_targets = False

    def __init__(
        self,
        similarity: str | Similarity = 'cosine',
        aggr: Aggr = 'mean',
        loss: str | Loss = 'sampled_softmax',
        *,
        num_negatives: int | None = None,
        num_neighbors: int = 3,
        cannot_link_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.similarity = resolve_similarity(similarity)
        self.aggr = resolve_aggr(aggr)
        self.loss = resolve_loss(loss, self.similarity)
        if similarity == 'cosine' and self.loss.is_softmax:
            self.similarity = CosineSimilarity(_TEMPERATURE)
        self._among_targets = num_negatives is None
        if num_negatives is None:
            num_negatives = 512 if self.loss.is_softmax else 5
        self.num_negatives = check_amount('num_negatives', num_negatives)
        self.num_neighbors = check_amount('num_neighbors', num_neighbors)
        self.cannot_link_weight = check_positive(
            'cannot_link_weight', cannot_link_weight, or_zero=True
        )

    def forward(
        self,
        z: Any,
        edge_index: Any = None,
        edge_weight: Any = None,
        *,
        context: Any = None,
        batch_size: Any = None,
        n_id: Any = None,
        cannot_link: Any = None,
    ) -> Tensor:
        """The mean loss of the nodes that have a neighbour.

        For a ``to_hetero`` model every argument is a dictionary by type, as ``x_dict`` and
        ``batch_size_dict`` are. A node is then an example once for each edge type that reaches it,
        and its negatives are of its own type.

        Args:
            z: ``[num_nodes, d]``, the encoder's output; or a pair, of the sources and the targets
                of a bipartite graph. The keywords then speak of the targets.
            edge_index: The edges, in any of PyG's forms.
            edge_weight: Weights for the mean or the sum, or for drawing neighbours.
            context: In place of the edges, a fixed aggregate for each row of ``z``, as
                :class:`FeatureContexts` gives. Every row is then a target, and ``z`` is centred.
            batch_size: For a loader's batch: the number of leading nodes that are targets.
            n_id: For a batch in which a node may occur twice: no copy of it is its negative.
            cannot_link: Rows of ``z`` that must not be similar: a list of pairs, or a tensor of
                shape ``[2, num_pairs]``.
        """
        if (context is None) == (edge_index is None) or (
            edge_index is None and edge_weight is not None
        ):
            raise TypeError('give either edge_index, with any edge_weight, or context=')
        if isinstance(z, Mapping):
            if context is None:
                terms = self._typed_terms(z, edge_index, edge_weight, batch_size, n_id)
            else:
                terms = self._typed_fixed_terms(z, context, batch_size, n_id)
            apart = [(z[k], pairs) for k, pairs in _by_type('cannot_link', cannot_link, z).items()]
        else:
            source, target = z if isinstance(z, tuple | list) and len(z) == 2 else (z, z)
            if context is None:
                terms = self._terms(source, target, edge_index, edge_weight, batch_size, n_id)
            else:
                terms = self._fixed_terms(target, context, batch_size, n_id)
            apart = [] if cannot_link is None else [(target, cannot_link)]
        loss = terms.sum() / max(len(terms), 1)
        for rows, pairs in apart:
            pairs = check_pairs(pairs, len(rows)).to(rows.device)
            loss = loss + self.cannot_link_weight * cannot_link_loss(
                rows.__getitem__, pairs, self.similarity, self.loss
            )
        return loss

    def _typed_terms(
        self, z: Mapping, edge_index: Any, edge_weight: Any, batch_size: Any, n_id: Any
    ) -> Tensor:
        check_type('edge_index', edge_index, Mapping, 'a dictionary by edge type, since z is one')
        weights = _by_type('edge_weight', edge_weight, edge_index)
        sizes, ids = _by_type('batch_size', batch_size, z), _by_type('n_id', n_id, z)
        terms = []
        for kind, edges in edge_index.items():
            source, target = kind[0], kind[-1]
            if missing := [end for end in (source, target) if z.get(end) is None]:
                raise ValueError(
                    f'z has no vectors for {missing[0]!r}: leave {kind} out of edge_index, or let '
                    'messages reach that type, as ToUndirected does'
                )
            if batch_size is None or target in sizes:
                own = weights.get(kind), sizes.get(target), ids.get(target)
                terms.append(self._terms(z[source], z[target], edges, *own))
        if not terms:
            raise ValueError(f'no type in edge_index leads to the targets, {list(sizes or z)}')
        return torch.cat(terms)

    def _terms(
        self,
        z_source: Tensor,
        z: Tensor,
        edge_index: Any,
        edge_weight: Tensor | None,
        batch_size: int | None,
        n_id: Tensor | None,
    ) -> Tensor:
        """The loss of each row of ``z`` that is a target."""
        if batch_size is not None:
            check_int('batch_size', batch_size)
        check_type('z', z, Tensor, 'a tensor, a pair of them or a dictionary')
        edges = context_edges(z_source, edge_index, edge_weight, batch_size, z)
        context = neighborhoods(self.aggr, z_source, edges, self.num_neighbors)
        return self._contrast(z, edges.nodes, context, _checked_ids(n_id, z))

    def _typed_fixed_terms(self, z: Mapping, context: Any, batch_size: Any, n_id: Any) -> Tensor:
        check_type('context', context, Mapping, 'a dictionary by node type, since z is one')
        sizes, ids = _by_type('batch_size', batch_size, z), _by_type('n_id', n_id, z)
        kinds = [kind for kind in sizes or z if z[kind] is not None]
        terms = [self._fixed_terms(z[k], context.get(k), sizes.get(k), ids.get(k)) for k in kinds]
        return torch.cat(terms)

    def _fixed_terms(
        self, z: Tensor, context: Any, batch_size: int | None, n_id: Tensor | None
    ) -> Tensor:
        check_type('z', z, Tensor, 'a tensor or a dictionary')
        if check_type('context', context, Tensor, 'a tensor').shape != z.shape or z.dim() != 2:
            raise ValueError(
                f'z and context must be matrices of one shape, got {list(z.shape)} and '
                f"{list(context.shape)}: give FeatureContexts the encoder's width, and a batch "
                'its own rows'
            )
        rows = slice(None if batch_size is None else check_int('batch_size', batch_size))
        n_id = None if n_id is None else _checked_ids(n_id, z)[rows]
        z, context = z[rows], context[rows].to(z)
        target = torch.arange(len(z), device=z.device)
        return self._contrast(z - z.mean(dim=0), target, context, n_id)

    def _contrast(self, z: Tensor, target: Tensor, context: Tensor, n_id: Tensor | None) -> Tensor:
        """Each context against its target's row, and against those of negatives."""
        negative, log_rate = self._negatives(target, len(z))
        if negative.dim() == 1:
            score = self.similarity.pairwise(context, z[negative])
        else:
            score = self.similarity(context.unsqueeze(1), z[negative])
        hit = negative == target[:, None] if n_id is None else n_id[negative] == n_id[target, None]
        return self.loss(
            self.similarity(context, z[target]), score.masked_fill(hit, -torch.inf), log_rate
        )

    def _negatives(self, target: Tensor, size: int) -> tuple[Tensor, float]:
        # The outer nodes of a batch saw no neighbours, which would give them away as negatives.
        is_many = self._among_targets and len(target) > _FEW
        rows = target if is_many else torch.arange(size, device=target.device)
        if self.num_negatives == -1 or self.num_negatives >= len(rows):
            return rows, 0.0
        shape = (len(target),) if self.num_negatives <= _FEW else ()
        drawn = torch.randint(len(rows), (*shape, self.num_negatives), device=target.device)
        return rows[drawn], math.log(self.num_negatives / len(rows))


def _checked_ids(n_id: Any, z: Tensor) -> Any:
    if n_id is not None and len(check_type('n_id', n_id, Tensor, 'a tensor')) != len(z):
        raise ValueError(f'n_id must have an id for each of {len(z)} rows, got {len(n_id)}')
    return n_id


def _by_type(name: str, value: Any, known: Mapping) -> Mapping:
    if value is None:
        return {}
    check_type(name, value, Mapping, f'a dictionary by type, such as batch.{name}_dict')
    if unknown := [kind for kind in value if kind not in known]:
        raise ValueError(f'{name} has the type {unknown[0]!r}, but the types are {list(known)}')
    return value
