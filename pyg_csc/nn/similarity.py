"""S in the paper's A(X, S, f_agg, NS): a raw score, higher for closer."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import normalize

from pyg_csc._store.descriptions import Configurable
from pyg_csc._utils.checks import check_positive
from pyg_csc.nn.traits import named

_DIFFERENCES = 1 << 25  # The most elements that the differences of one call to cdist may have.


class Similarity(Configurable, torch.nn.Module):
    """The base of similarities. A subclass defines :meth:`forward`.

    Attributes:
        max_score: The score of a vector with itself, if no pair scores higher; else infinity.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> class Manhattan(csc.nn.Similarity):
        ...     max_score = 0.0
        ...
        ...     def forward(self, x, y):
        ...         return -(x - y).abs().sum(dim=-1)
        >>> samples = csc.loader.Neighbors(KarateClub()[0])
        >>> model = csc.models.LGAL(samples, Manhattan(), loss='metric')
        >>> model(next(iter(model.loader()))).backward()
    """

    max_score = math.inf

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Scores row by row: shapes ``[..., d]`` that broadcast give ``[...]``."""
        raise NotImplementedError

    def pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        """Scores all pairs: ``[n, d]`` and ``[m, d]`` give ``[n, m]``."""
        # A subclass that redefines forward alone must not be given its parent's shortcut.
        if 'forward' in vars(type(self)) and '_pairwise' in vars(type(self)):
            return self._pairwise(x, y)
        return Similarity._pairwise(self, x, y)

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        return self(x.unsqueeze(1), y.unsqueeze(0))


@named('dot')
class DotSimilarity(Similarity):
    r"""The dot product :math:`\langle x, y \rangle`.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.DotSimilarity()(torch.tensor([3.0, 4.0]), torch.tensor([1.0, 2.0]))
        tensor(11.)
    """

    factorizes = True  # With the other two default parts, it factorises a matrix.

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return (x * y).sum(-1)

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        return x @ y.T


@named('cosine')
class CosineSimilarity(Similarity):
    r"""The cosine with a temperature: :math:`\cos(x, y) / \tau`, and 0 where a vector is zero.

    Args:
        temperature: :math:`\tau`. A bare cosine lies in [-1, 1], too narrow for a sigmoid or a
            softmax to become confident. It may be a ``Parameter``.
        learn: Whether to make it a ``Parameter``, which is trained with the model.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> x, y = torch.tensor([3.0, 4.0]), torch.tensor([1.0, 0.0])
        >>> csc.nn.CosineSimilarity(temperature=0.5)(x, y)
        tensor(1.2000)
    """

    def __init__(self, temperature: float | Parameter = 0.5, *, learn: bool = False) -> None:
        super().__init__()
        if not isinstance(temperature, Parameter):
            value = check_positive('temperature', temperature)
            temperature = Parameter(torch.tensor(value)) if learn else value
        self.temperature = temperature

    def config(self) -> dict[str, Any]:
        if isinstance(self.temperature, Parameter):  # Its value is then among the weights.
            return super().config() | {'temperature': 1.0, 'learn': True}
        return super().config() | {'learn': False}

    @property
    def max_score(self) -> float:  # type: ignore[override]
        return math.inf if isinstance(self.temperature, Parameter) else 1 / self.temperature

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return (_unit(x) * _unit(y)).sum(-1) / self.temperature

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        return _unit(x) @ _unit(y).T / self.temperature

    def extra_repr(self) -> str:
        return f'temperature={self.temperature}'


@named('euclidean')
class EuclideanSimilarity(Similarity):
    r"""The negative Euclidean distance :math:`-\lVert x - y \rVert`. Its gradient at 0 is 0.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.EuclideanSimilarity()(torch.tensor([3.0, 4.0]), torch.zeros(2))
        tensor(-5.)
    """

    max_score = 0.0

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return -torch.linalg.vector_norm(x - y, dim=-1)

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        # The shortcut through a matrix product loses small distances to cancellation.
        dtype = torch.promote_types(x.dtype, torch.float32)
        mode = 'donot_use_mm_for_euclid_dist'
        # On CUDA, the backward pass of one call holds every pair's whole difference.
        parts = y.to(dtype).split(max(_DIFFERENCES // max(x.numel(), 1), 1))
        distances = [torch.cdist(x.to(dtype), part, compute_mode=mode) for part in parts]
        return -torch.cat(distances, dim=1).to(x.dtype)


def _unit(x: Tensor) -> Tensor:
    return normalize(x, dim=-1, eps=1e-6)
