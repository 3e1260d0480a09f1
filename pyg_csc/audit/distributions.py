"""Whether two items' random outputs have one distribution: a test that is exact at any size.

A witness function is fitted to a quarter of the samples. If the distributions are equal, then its
differences on the other samples are symmetric about zero, and their sum over its own norm exceeds
z with a chance of at most exp(-z² / 2) (Efron, 1969).
"""

import math

import torch
from torch import Generator, Tensor

RATE = 1e-3  # The chance that an audit tells apart any pair of equal distributions.
NUM_WITNESSES = 3
_MAX_WIDTH = 64
_CHUNK = 1 << 21  # The number of values that are held at once.


def projection(centre: Tensor, noise: Tensor) -> Tensor:
    """To a few columns: those directions in which the means differ most, and the samples do."""
    if centre.size(1) <= _MAX_WIDTH:
        return torch.eye(centre.size(1), dtype=centre.dtype)
    parts = (centre - centre.mean(dim=0), noise)
    rows = torch.cat([part / part.norm().clamp(min=1e-300) for part in parts])
    return torch.linalg.svd(rows, full_matrices=False).Vh[:_MAX_WIDTH].T


def differ(
    samples: Tensor, sides: int, pairs: Tensor, level: float, blur: Tensor, generator: Generator
) -> Tensor:
    """For each pair of items, whether their samples differ in distribution.

    Args:
        samples: Of shape [items, samples, width].
        sides: With 2, a pair's first item has the even samples, and its second the odd ones.
        pairs: Of items, as rows.
        level: The chance that a witness errs.
        blur: For each item and column, the deviation of the noise to add. Both items of a pair get
            the greater one, since unequal noise would itself tell them apart.
        generator: Of that noise.
    """
    noise, evidence = torch.randn(samples.shape, generator=generator), []
    for own in pairs.split(max(_CHUNK // (samples.size(1) * max(samples.shape[1:])), 1) * 4):
        scale = blur[own].amax(dim=1, keepdim=True)
        x, y = (
            samples[item, start::sides] + scale * noise[item, start::sides]
            for item, start in zip(own.T, (0, sides - 1), strict=True)
        )
        evidence.append(_evidence(x, y))
    return torch.cat(evidence) > math.sqrt(-2 * math.log(level))


def _evidence(x: Tensor, y: Tensor) -> Tensor:
    known = x.size(1) // 4
    scores = _witnesses(x[:, :known], y[:, :known], torch.cat([x[:, known:], y[:, known:]], dim=1))
    # Clipping treats both sides alike, and keeps an outlier from swamping the norm.
    ranked, quarter = scores.sort(dim=-1).values, scores.size(-1) // 4
    scores = scores.clamp(ranked[..., quarter, None], ranked[..., -quarter - 1, None])
    change = torch.sub(*scores.chunk(2, dim=-1))
    return (change.sum(dim=-1) / change.norm(dim=-1)).nan_to_num().amax(dim=0)


def _witnesses(x: Tensor, y: Tensor, points: Tensor) -> Tensor:
    """How much more each point is like ``x`` than like ``y``: in mean, in spread, and nearby."""
    means = [each.mean(dim=1, keepdim=True) for each in (x, y)]
    noise = torch.cat([x - means[0], y - means[1]], dim=1)
    covariance = noise.mT @ noise / noise.size(1)
    variances = covariance.diagonal(dim1=1, dim2=2)
    # The fewer samples there are for each column, the less their quiet directions are trusted.
    shrinkage = 1e-3 * min(x.size(2) / x.size(1), 1) ** 4 + 1e-9
    variances += shrinkage * variances.mean(dim=1, keepdim=True) + 1e-300
    root = torch.linalg.cholesky_ex(covariance).L
    x, y, points = (
        torch.linalg.solve_triangular(root, (each - means[1]).mT, upper=False).mT.float()
        for each in (x, y, points)
    )
    shift = x.mean(dim=1, keepdim=True)
    linear = (points * shift).sum(dim=2)
    to_x, to_y = (
        (points - mean).square().sum(dim=2) / own.var(dim=1).sum(dim=1, keepdim=True)
        for own, mean in ((x, shift), (y, 0))
    )
    near = torch.cdist(points, y).amin(dim=2) - torch.cdist(points, x).amin(dim=2)
    return torch.stack([linear, to_y - to_x, near])
