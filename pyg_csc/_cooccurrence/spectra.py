"""The leading eigenvectors of matrices that are known only by their products."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor

from pyg_csc._utils.resources import interruptibly

Operator = Callable[[Tensor], Tensor]

DENSE = 1000  # Up to this many nodes, the matrix is formed and solved exactly.
_LONG = 20_000  # With more nodes, Ctrl-C should not have to wait for a step.
_FEW = 8  # Up to this many eigenvectors are found by Lanczos' method.


@contextmanager
def without_autocast() -> Iterator[None]:
    """As a decorator, ``torch.autocast`` itself is not safe in recursion."""
    with torch.autocast('cpu', enabled=False):
        yield


def as_operator(matrix: csr_array) -> Operator:
    """The product with a sparse matrix, in float32 and on all threads."""
    parts = (matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False))
    with warnings.catch_warnings(action='ignore'):  # That sparse tensors are in beta.
        tensor = torch.sparse_csr_tensor(*map(torch.from_numpy, parts), matrix.shape)  # type: ignore[arg-type,call-arg]
    return without_autocast()(lambda x: tensor @ x.contiguous())


def centred(product: Operator) -> Operator:
    """J M J, where J takes away the mean."""

    def both_sides(x: Tensor) -> Tensor:
        y = product(x - x.mean(dim=0))
        return y - y.mean(dim=0)

    return both_sides


def top_eigenpairs(
    product: Operator,
    size: int,
    count: int,
    steps: int = 4,
    sharpen: Operator | None = None,
    by_size: bool = False,
) -> tuple[Tensor, Tensor]:
    """The ``count`` largest eigenvalues of a symmetric matrix, and their vectors as columns.

    Many vectors of a large matrix come from ``steps`` of subspace iteration, which finds those of
    the largest magnitude: under ``sharpen``, a polynomial in the matrix, if one is given. Past the
    matrix's rank, both are zero. With ``by_size``, the largest are those of either sign.
    """
    randn = partial(torch.randn, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    run = partial(interruptibly, is_long=size > _LONG)
    if size <= max(DENSE, 2 * count):
        values, vectors = torch.linalg.eigh(product(torch.eye(size, dtype=torch.float32)).double())
    elif count <= _FEW and product(start := randn(size, 1)).any():
        operator = LinearOperator(
            (size, size),
            lambda x: product(torch.from_numpy(x).view(-1, 1)).numpy(),
            dtype=np.float32,
        )
        values, vectors = map(
            torch.from_numpy,
            eigsh(
                operator, count, which='LM' if by_size else 'LA', v0=start[:, 0].numpy(), tol=1e-3
            ),
        )
    else:
        width = count + max(count // 8, 16)
        basis = run(partial(randn, size, width))
        for _ in range(steps):
            basis = run(partial(_orthonormal, run(partial(sharpen or product, basis))))
        basis = run(partial(_orthonormal, basis))
        values, rotation = torch.linalg.eigh(run(lambda: basis.T @ product(basis)).double())
        vectors = run(lambda: basis @ rotation.float())
    best = (values.abs() if by_size else values).argsort(descending=True)[:count]

    def take(x: Tensor) -> Tensor:
        return torch.nn.functional.pad(x[..., best].float(), (0, count - len(best)))

    return take(values), run(partial(take, vectors))


def _orthonormal(x: Tensor) -> Tensor:
    """By the Gram matrix: much faster than QR on a tall matrix. Lost directions become zero."""
    values, vectors = torch.linalg.eigh(
        sum(part.double().T @ part.double() for part in x.split(1 << 14))
    )
    return x @ (vectors * torch.where(values > 1e-12 * values[-1], values**-0.5, 0)).float()
