import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_csc._utils.checks import check_choice, check_int, check_positive
from pyg_csc._utils.devices import has_double
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.labels import number

_PADDING: dict[str, Any] = {
    'reflect': {'mode': 'reflect'},
    'wrap': {'mode': 'wrap'},
    'sentinel': {'constant_values': -1},
}


class Denoised(NamedTuple):
    """What :func:`non_local_means` returns."""

    signal: Tensor
    num_iter: int
    converged: bool  # Whether the last step moved no value by more than the tolerance.


@torch.no_grad()
def non_local_means(
    signal: Any,
    patch_radius: int = 2,
    search_radius: int | None = 7,
    *,
    kernel: str = 'gaussian',
    bandwidth: float | None = None,
    sigma: float = 0.0,
    boundary: str = 'reflect',
    with_center: bool = False,
    max_iter: int = 1,
    tol: float = 0.0,
) -> Denoised:
    r"""Non-local means denoising: each value becomes the mean of those with similar patches.

    .. math:: y'_i = \sum_j K(p_i, p_j) \, y_j \Big/ \sum_j K(p_i, p_j)

    The patch :math:`p_i` leaves out its centre, and the sums include :math:`j = i`. With the delta
    kernel and no search radius, the fixed points are the weak stable colourings of the graph whose
    edges are labelled by offset. Iteration need not reach one.

    Reference: Theorem 4.2 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        signal: A vector, a grey image, or a colour image with its channels first in a tensor and
            last in an array. The result has the same layout and scale.
        patch_radius: How far a patch reaches on each side.
        search_radius: How far :math:`j` may be from :math:`i`; ``None`` for anywhere.
        kernel: ``'delta'`` is 1 for equal patches. ``'gaussian'`` is
            exp(-max(d² - 2 sigma², 0) / bandwidth²), with d² their mean squared difference.
        bandwidth: In the units of the signal. About 0.6 times the noise suits a photograph. By
            default it is a tenth of the signal's range.
        sigma: The standard deviation of the noise, if it is known.
        boundary: Past the edge, a patch sees a ``'reflect'``-ed or ``'wrap'``-ped signal, or a
            ``'sentinel'`` that equals no value.
        with_center: Whether a patch includes its centre, as in Buades' original. That keeps more
            of a photograph's fine detail.
        max_iter: The most steps. One denoises; more look for a fixed point.
        tol: A step that moves no value by more than this is the last.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> noisy = 0.5 + 0.05 * torch.randn(16, 16)
        >>> result = csc.models.non_local_means(noisy, bandwidth=0.03, sigma=0.05)
        >>> bool(result.signal.std() < noisy.std() / 2)
        True
    """
    radius = check_int('patch_radius', patch_radius, maximum=100)
    search = None if search_radius is None else check_int('search_radius', search_radius)
    check_choice('kernel', kernel, ('gaussian', 'delta'))
    padding = _PADDING[check_choice('boundary', boundary, _PADDING)]
    check_positive('tol', tol, or_zero=True)
    given = signal if isinstance(signal, Tensor) else torch.from_numpy(np.array(signal))
    if not 1 <= given.dim() <= 3 or given.numel() == 0 or not given.isfinite().all():
        raise ValueError(
            f'signal must have 1 to 3 axes of finite numbers, got shape {list(given.shape)}'
        )
    is_last = given.dim() == 3 and given is not signal
    y = given.movedim(-1, 0) if is_last else given.reshape((1,) * (3 - given.dim()) + given.shape)
    y = y.to(
        torch.promote_types(y.dtype, torch.float32)
        if y.is_floating_point() or not has_double(y.device)
        else torch.float64
    )

    bandwidth = float(y.max() - y.min()) / 10 or 1.0 if bandwidth is None else bandwidth
    scale = (check_positive('bandwidth', bandwidth), check_positive('sigma', sigma, or_zero=True))
    gaussian = scale if kernel == 'gaussian' else None
    radii = (0 if given.dim() == 1 else radius, radius)
    pixel = np.pad(np.arange(y[0].numel()).reshape(y.shape[1:]), [(r, r) for r in radii], **padding)
    source = torch.from_numpy(pixel).to(y.device)
    steps, converged = 0, False
    while steps < check_int('max_iter', max_iter) and not converged:
        padded, is_real = y.flatten(1)[:, source] * (source >= 0), source >= 0
        if kernel == 'delta' and search is None and not with_center:
            change = _exact_match_step(y, padded, is_real, radii)
        else:
            change = _kernel_step(y, padded, is_real, radii, search, gaussian, with_center)
        y, steps, converged = y + change, steps + 1, bool(change.abs().max() <= tol)
    return Denoised(y.movedim(0, -1) if is_last else y.reshape(given.shape), steps, converged)


def _exact_match_step(y: Tensor, padded: Tensor, is_real: Tensor, radii: tuple[int, int]) -> Tensor:
    """The step to the mean over each class of equal patches: exactly 0 where they agree."""
    patches = torch.cat([padded, is_real[None].to(y.dtype)])
    patches = (
        patches.unfold(1, 2 * radii[0] + 1, 1).unfold(2, 2 * radii[1] + 1, 1).flatten(3).clone()
    )
    patches[..., patches.size(-1) // 2] = 0
    kind = number(patches.permute(1, 2, 0, 3).flatten(2).flatten(0, 1))
    rest = y.flatten(1) - y.flatten(1)[:, first_members(kind)[kind]]
    mean = torch.zeros_like(rest).index_add_(1, kind, rest)[:, kind] / kind.bincount()[kind]
    return (mean - rest).view_as(y)


def _kernel_step(
    y: Tensor,
    padded: Tensor,
    is_real: Tensor,
    radii: tuple[int, int],
    search: int | None,
    scale: tuple[float, float] | None,
    with_center: bool,
) -> Tensor:
    """The step to the weighted mean, a shift at a time. A shift serves its opposite too."""
    total, mass, has_edge = torch.zeros_like(y), torch.ones_like(y[0]), not is_real.all()
    around = partial(_patch_mean, radii=radii, with_center=with_center)
    reach = [n - 1 if search is None else min(search, n - 1) for n in y.shape[1:]]
    for shift in itertools.product(*(range(-n, n + 1) for n in reach)):
        if shift <= (0, 0):
            continue
        here = (..., *(slice(max(-s, 0), -s if s > 0 else None) for s in shift))
        there = (..., *(slice(max(s, 0), s if s < 0 else None) for s in shift))
        difference = padded[there] - padded[here]
        if scale is None:
            weight = (around((difference != 0).any(dim=0).to(y.dtype)) == 0).to(y.dtype)
        else:
            distance = around(difference.square().mean(dim=0))
            weight = (-(distance - 2 * scale[1] ** 2).clamp(min=0) / scale[0] ** 2).exp()
        if has_edge:
            weight *= around((is_real[here] != is_real[there]).to(y.dtype)) == 0
        pull = weight * (y[there] - y[here])
        total[here] += pull
        total[there] -= pull
        mass[here] += weight
        mass[there] += weight
    return total / mass


def _patch_mean(values: Tensor, radii: tuple[int, int], with_center: bool) -> Tensor:
    """The mean over each whole patch."""
    sides, total = [2 * r + 1 for r in radii], values
    for axis, side in enumerate(sides):
        length = total.size(axis) - side + 1
        total = sum(
            (total.narrow(axis, i, length) for i in range(1, side)), total.narrow(axis, 0, length)
        )
    if with_center:
        return total / math.prod(sides)
    centre = values[radii[0] :, radii[1] :][: total.size(0), : total.size(1)]
    return (total - centre) / (math.prod(sides) - 1)
