"""The backends, and the choice among them."""

from pyg_csc._utils.checks import check_choice
from pyg_csc.models.model import Model
from pyg_csc.train import autograd, full_batch, fused, fused_counts
from pyg_csc.train.backend import Backend

BACKENDS = (fused.BACKEND, fused_counts.BACKEND, autograd.BACKEND, full_batch.BACKEND)


def choose_backend(model: Model, name: str) -> Backend:
    """The first of that name that can train a model."""
    check_choice('backend', name, dict.fromkeys(['auto', *(each.name for each in BACKENDS)]))
    obstacle: str | None = f'a {type(model).__name__}'
    for backend in BACKENDS:
        if name in ('auto', backend.name) and isinstance(model, backend.models):
            obstacle = backend.obstacle(model)
            if obstacle is None:
                return backend
    raise ValueError(f"backend={name!r} cannot train {obstacle}: use backend='torch'")
