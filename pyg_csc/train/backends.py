"""The backends, and the choice among them."""

from pyg_csc._utils.checks import check_choice
from pyg_csc.models.model import Model
from pyg_csc.train.autograd import FullBatchAdam, MiniBatchAdam
from pyg_csc.train.backend import Backend
from pyg_csc.train.encoder_adam import EncoderAdam
from pyg_csc.train.fused import FusedSGD
from pyg_csc.train.fused_counts import FusedAdaGrad

BACKENDS: tuple[type[Backend], ...] = (
    FusedSGD,
    FusedAdaGrad,
    MiniBatchAdam,
    FullBatchAdam,
    EncoderAdam,
)


def choose_backend(model: Model, name: str) -> Backend:
    """The first of that name that can train a model."""
    check_choice('backend', name, dict.fromkeys(['auto', *(each.name for each in BACKENDS)]))
    obstacle: str | None = f'a {type(model).__name__}'
    for kind in BACKENDS:
        if name in ('auto', kind.name) and isinstance(model, kind.models):
            backend = kind(model)
            if (obstacle := backend.obstacle()) is None:
                return backend
    raise ValueError(f"backend={name!r} cannot train {obstacle}: use backend='torch'")
