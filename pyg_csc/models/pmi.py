from typing import Any, Self

import torch
from scipy.linalg import orthogonal_procrustes
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import from_scipy_sparse_matrix

from pyg_csc._cooccurrence.factors import (
    factor_centred,
    factor_positive,
    factor_symmetric,
    factor_walks,
)
from pyg_csc._cooccurrence.spreading import spread
from pyg_csc._graph.adjacency import count_matrix
from pyg_csc._store.descriptions import construct, kept_arguments
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.resources import check_tables
from pyg_csc.data import Embeddings, Vocab
from pyg_csc.data.embeddings import of_nodes
from pyg_csc.data.typed import flattened, node_types
from pyg_csc.data.vocab import node_keys, pack, unpack
from pyg_csc.loader.extension import graph_neighbors, joined_keys
from pyg_csc.models.model import Model


class PMI(Model):
    """Factorises the pointwise mutual information (PMI) of counts. ``fit`` takes no steps for it.

    By default the vectors are U √Σ of max(0, PMI - ln ``shift``) (Levy and Goldberg, 2014).

    Args:
        data: The counts as ``edge_weight``; or, with ``walk_window``, any graph. It may be typed,
            as for :class:`~pyg_csc.loader.Walks`: the default form then takes the positive
            eigenvalues, so that a dot product across two types approximates their PMI.
        embedding_dim: The length of a vector.
        shift: Like word2vec's number of negatives.
        power: The columns' frequencies are raised to it, as for word2vec's negatives. By default
            0.75; it is 1 for the other two forms.
        centered: Whether to take the positive eigenvalues of the double-centred PMI instead. That
            recovers a metric exactly, but only from counts without zeros.
        walk_window: Take as counts what endless random walks on ``data``, in both directions of
            its edges, would give within this window. None is sampled or stored.
        equal_lengths: Whether to give every vector their root mean square length. By default it is
            done with ``walk_window``, where lengths mostly tell degrees and hinder a classifier.

    Notes:
        Above 1,000 nodes the solvers are iterative, and approximate. ``walk_window`` uses 256
        eigenvectors, as NetMF does, and above 12,000 nodes only 4,096 columns; a component with
        under 1% of the edges then gets a random direction. Nodes with the same neighbours get the
        same vector, and so do two that have only each other.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> csc.fit(csc.models.PMI(KarateClub()[0], 8, walk_window=5)).vectors.shape
        torch.Size([34, 8])
    """

    _vectors: Tensor | None = None  # If they come from a file, or from another model.

    def __init__(
        self,
        data: Data,
        embedding_dim: int = 100,
        *,
        shift: float = 1.0,
        power: float | None = None,
        centered: bool = False,
        walk_window: int | None = None,
        equal_lengths: bool | None = None,
    ) -> None:
        super().__init__()
        self.embedding_dim, self.centered = check_int('embedding_dim', embedding_dim), centered
        self.shift = check_positive('shift', shift)
        self.power = check_positive('power', 0.75 if power is None else power)
        self.walk_window = (
            None if walk_window is None else check_int('walk_window', walk_window, 1, 10**4)
        )
        if (centered and (shift != 1 or walk_window)) or (power and (centered or walk_window)):
            raise ValueError(
                'centered=True takes no shift, power or walk_window, and walk_window no power'
            )
        self.equal_lengths = bool(walk_window) if equal_lengths is None else equal_lengths
        data = flattened(data)
        self._counts, self._types = count_matrix(data), node_types(data)
        check_tables(9 if walk_window else 5, self._counts.shape[0], embedding_dim)
        self.keys = node_keys(data, self._counts.shape[0])

    @property
    def is_solved(self) -> bool:
        return True

    def config(self) -> dict[str, Any]:
        return self._options() | {'data': self._graph()}

    def _options(self) -> dict[str, Any]:
        power = None if self.centered or self.walk_window else self.power
        return kept_arguments(self) | {'power': power}

    def _graph(self) -> Data | None:
        if self._vectors is not None:
            return None
        edge_index, edge_weight = from_scipy_sparse_matrix(self._counts)
        return Data(
            edge_index=edge_index,
            edge_weight=edge_weight,
            node_names=self.keys,
            node_type_names=Vocab(self._types) or None,
            num_nodes=len(self.keys),
        )

    def stored(self) -> dict[str, Any]:
        own = {'keys': pack(self.keys), 'vectors': self.embeddings().vectors}
        return kept_arguments(self) | own

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        Model.__init__(model)
        model._vectors = stored.pop('vectors')
        vars(model).update(stored, keys=unpack(stored['keys']))
        return model

    def extend(self, data: Data, *, freeze: bool = False) -> Self:
        """A model with the known keys in their rows, and then the new ones of other counts.

        With ``freeze``, the known vectors stay, and each new one is the mean of its neighbours.
        Otherwise the new counts are factorised, and turned to lie closest to the known vectors.

        Example:
            >>> import pyg_csc as csc
            >>> old, new = map(csc.transforms.TextToGraph(), ('the red fox', 'the red hen'))
            >>> csc.fit(csc.models.PMI(old, 2).extend(new, freeze=True)).keys
            Vocab(['the', 'red', 'fox', 'hen'])
        """
        model = construct(type(self), self._options(), data)
        keys, rows = joined_keys(self.keys, model.keys)
        known, is_known = self.embeddings().vectors, torch.from_numpy(rows < len(self.keys))
        neighbors = graph_neighbors(model._counts, rows, len(known), len(keys))
        new = spread(known, neighbors, known.new_zeros(neighbors.shape[0], known.size(1)))
        vectors = torch.cat([known, new])
        if not freeze:
            fresh = model.embeddings().vectors
            turn, _ = orthogonal_procrustes(fresh[is_known], vectors[rows][is_known], False)
            vectors[rows] = fresh @ torch.from_numpy(turn) if is_known.any() else fresh
        model.keys, model._vectors, model.notes = keys, vectors, self.notes
        return model

    def embeddings(self) -> Embeddings:
        """Computes the vectors, the same in every call."""
        if self._vectors is not None:
            return of_nodes(self.keys, self._vectors.clone(), backend='torch')
        if self.walk_window:
            vectors = factor_walks(self._counts, self.embedding_dim, self.walk_window, self.shift)
        elif self.centered:
            vectors = factor_centred(self._counts, self.embedding_dim)
        else:
            factor = factor_symmetric if self._types else factor_positive
            vectors = factor(self._counts, self.embedding_dim, self.shift, self.power)
        if not vectors.any():
            raise ValueError(
                f'no PMI is above ln({self.shift:g}), so all vectors would be zero: lower the shift'
            )
        if self.equal_lengths:
            length = vectors.norm(dim=1, keepdim=True)
            common = length.square().mean().sqrt()
            vectors *= (common / length).where(length > 1e-5 * common, 0)
        return of_nodes(self.keys, vectors, backend='torch')

    def __repr__(self) -> str:
        return f'PMI({len(self.keys)}, {self.embedding_dim})'
