import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pyg_csc as csc
from pyg_csc.models import non_local_means

BOUNDARIES = ['reflect', 'wrap', 'sentinel']


def naive(y, search, kernel, boundary):
    """For a colour image, with patches of radius 1 and a bandwidth of 1."""
    mode = {'constant_values': np.nan} if boundary == 'sentinel' else {'mode': boundary}
    padded, out = np.pad(y, [(1, 1), (1, 1), (0, 0)], **mode), np.empty_like(y)
    places = list(np.ndindex(y.shape[:2]))
    patch = {
        (i, j): np.delete(padded[i : i + 3, j : j + 3].reshape(9, -1), 4, 0) for i, j in places
    }
    for p in places:
        weights = []
        for q in places:
            distance = np.nansum((patch[p] - patch[q]) ** 2) / patch[p].size
            is_near = np.abs(np.subtract(p, q)).max() <= (search or 99)
            counts = is_near and (np.isnan(patch[p]) == np.isnan(patch[q])).all()
            weights.append(
                counts * (distance == 0 if kernel == 'delta' else np.exp(-max(distance - 0.02, 0)))
            )
        out[p] = np.average([y[q] for q in places], 0, weights)
    return out


@pytest.mark.parametrize('search', [2, None])
@pytest.mark.parametrize('kernel', ['delta', 'gaussian'])
@pytest.mark.parametrize('boundary', BOUNDARIES)
def test_it_is_the_formula(search, kernel, boundary):
    y = (np.random.default_rng(0).random((6, 7, 2)) < 0.06).astype(float)
    found = non_local_means(y, 1, search, kernel=kernel, boundary=boundary, bandwidth=1, sigma=0.1)
    np.testing.assert_allclose(found.signal, naive(y, search, kernel, boundary), atol=1e-12)
    assert not found.converged


@given(st.lists(st.integers(0, 2), min_size=3, max_size=9), st.integers(1, 2), st.booleans())
def test_theorem_4_2_fixed_points_are_the_weak_colourings(y, t, wrap):
    n = len(y)
    steps = [(i, d) for i in range(n) for d in range(-t, t + 1) if d and (wrap or 0 <= i + d < n)]
    edge_index = torch.tensor([[(i + d) % n, i] for i, d in steps]).T
    is_weak = csc.wl.is_weak(edge_index, y, [d for _, d in steps], direction='in')
    for search in (None, n):
        found = non_local_means(
            y, t, search, kernel='delta', boundary='wrap' if wrap else 'sentinel'
        )
        assert found.converged == is_weak == (found.signal.tolist() == y)


def test_a_periodic_signal_keeps_its_scale():
    found = non_local_means([1, 2, 1, 3] * 3, 1, None, kernel='delta', boundary='wrap', max_iter=9)
    assert (found.signal.tolist(), found.num_iter, found.converged) == ([1, 2.5] * 6, 2, True)


def test_iteration_need_not_end():
    signal = [0, 0, 2, 0, 2, 2, 0, 2, 0, 0]
    assert non_local_means(signal, 1, None, kernel='delta', boundary='sentinel', max_iter=20)[
        1:
    ] == (20, False)


def test_a_photograph_beside_scikit_image(device):
    skimage = pytest.importorskip('skimage')
    clean = skimage.data.camera()[64:192, 192:320] / 255
    noisy = clean + np.random.default_rng(0).normal(0, 0.08, clean.shape)
    ours = (
        non_local_means(
            torch.tensor(noisy, device=device), bandwidth=0.05, sigma=0.08, with_center=True
        )
        .signal.cpu()
        .numpy()
    )
    peer = skimage.restoration.denoise_nl_means(noisy, 5, 7, h=0.05, sigma=0.08)
    psnr = [skimage.metrics.peak_signal_noise_ratio(clean, each) for each in (ours, peer)]
    assert psnr[0] > psnr[1] - 0.5 > 25
