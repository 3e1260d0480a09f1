"""Whether the vectors of a run are of any use."""

import math

import torch

from pyg_csc._utils.seeds import derive_seed, seeded_torch
from pyg_csc.nn.modes import in_mode
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run

_ORDINARY = 3  # A learning rate of up to this multiple of the default is an ordinary one.
# Each row has the highest multiple of the default rate that it applies to, the share of its start
# by which the loss may rise, and a margin beyond that. A short run at an ordinary rate may end a
# little higher. At an absurd rate a bounded loss, as that of cosines is, merely fails to fall.
_ALLOWED_RISE = ((_ORDINARY, 2.0, 3.0), (300, 0.25, 0.1), (math.inf, -0.5, 0.0))


@torch.no_grad()
def sample_loss(backend: Backend, run: Run) -> float | None:
    """The loss of a few examples, which are the same throughout a run; or None if it drew none."""
    seed = derive_seed(run.seed, 0)
    with in_mode(backend.model, training=False), seeded_torch(seed):
        loss = backend.sample_loss(run.batch_size, seed)
    return None if loss is None else float(loss)


def check_result(backend: Backend, run: Run, cluster: Cluster) -> None:
    """Raises on every rank if nothing was learned, or if training diverged."""
    run.check_parameters(backend.model.parameters())
    losses = [loss for loss in run.losses if not math.isnan(loss)]
    if not losses and not backend.model.num_frozen:
        raise ValueError(
            'the samples gave no target with a context, so nothing was learned. If they are '
            'thinned, keep all (subsample=0, --subsample 0)'
        )
    if run.first_loss is None or (last := sample_loss(backend, run)) is None:
        return
    first, usual = run.first_loss, backend.model.schedule()
    default_lr = backend.default_lr(run.epochs)
    share, margin = next(rest for most, *rest in _ALLOWED_RISE if run.lr <= most * default_lr)
    is_ordinary = run.lr <= _ORDINARY * default_lr
    if is_ordinary and run.epoch < usual.epochs:
        share *= usual.overshoot
    is_diverged = not -math.inf < last <= first + share * abs(first) + margin
    if not is_diverged and not is_ordinary and run.epoch == run.epochs > 1 and losses:
        last = losses[-1]  # It also has the rows that the few examples miss.
        is_diverged = last > 10 * (abs(first) + 1)
    if cluster.total(is_diverged)[0]:
        raise run.diverged(f'the loss went from {first:.3g} to {last:.3g} ')
