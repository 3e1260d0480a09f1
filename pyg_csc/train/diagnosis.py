"""Whether the vectors of a run are of any use."""

import math

import torch

from pyg_csc._utils.seeds import derive_seed, seeded_torch
from pyg_csc.models.model import Model
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run

_ORDINARY = 3
# For a learning rate up to so many times the default: by what share of its start the loss may end
# above it, and by how much more. A short run at an ordinary rate may end a little higher. At an
# absurd one, a loss that is bounded, as that of cosines is, merely fails to fall.
_ALLOWED_RISE = ((_ORDINARY, 2.0, 3.0), (300, 0.25, 0.1), (math.inf, -0.5, 0.0))


@torch.no_grad()
def sample_loss(model: Model, run: Run) -> float | None:
    """The loss of a few examples, which are the same throughout a run; or None if it drew none."""
    modes, seed = {part: part.training for part in model.modules()}, derive_seed(run.seed, 0)
    try:
        with seeded_torch(seed):
            loss = model.eval().sample_loss(run.batch_size, seed)
    finally:
        for part, mode in modes.items():
            part.training = mode
    return None if loss is None else float(loss)


def check_result(model: Model, run: Run, default_lr: float, cluster: Cluster) -> None:
    """Raises on every rank if nothing was learned, or if training diverged."""
    run.check_parameters(model)
    losses = [loss for loss in run.losses if not math.isnan(loss)]
    if not losses and not model.num_frozen:
        raise ValueError(
            'the samples gave no target with a context, so nothing was learned. If they are '
            'thinned, keep all (subsample=0, --subsample 0)'
        )
    if run.first_loss is None or (last := sample_loss(model, run)) is None:
        return
    first = run.first_loss
    share, margin = next(rest for most, *rest in _ALLOWED_RISE if run.lr <= most * default_lr)
    if run.lr <= _ORDINARY * default_lr and run.epoch < model.schedule().epochs:
        share *= model.overshoot
    is_diverged = not -math.inf < last <= first + share * abs(first) + margin
    if (
        not is_diverged
        and run.lr > _ORDINARY * default_lr
        and run.epoch == run.epochs > 1
        and losses
    ):
        last = losses[-1]  # It also has the rows that the few examples miss.
        is_diverged = last > 10 * (abs(first) + 1)
    if cluster.total(is_diverged)[0]:
        raise run.diverged(f'the loss went from {first:.3g} to {last:.3g} ')
