import math
from collections.abc import Callable
from contextlib import closing
from weakref import WeakKeyDictionary

from pyg_csc._checks import check_choice, check_int, check_positive, check_type
from pyg_csc.data import Embeddings
from pyg_csc.models import GGAL, LGAL, PMI
from pyg_csc.models.count_model import CountModel
from pyg_csc.sampler.seeds import resolve_seed
from pyg_csc.train.progress import Progress
from pyg_csc.train.recipes import Model, choose_recipe
from pyg_csc.train.run import Run

_LAST_RUN: WeakKeyDictionary[Model, Run] = WeakKeyDictionary()


def fit(
    model: Model | PMI,
    epochs: int | None = None,
    *,
    seed: int | None = None,
    backend: str = 'auto',
    lr: float | None = None,
    batch_size: int | None = None,
    progress: bool | None = None,
    callback: Callable[[int, float], bool | None] | None = None,
    resume: bool = False,
) -> Embeddings:
    """Trains a model in place, on the device where it is, and returns its vectors.

    Args:
        model: An ``LGAL``, such as a preset gives; a ``GGAL``; or a model of counts. ``PMI`` is
            solved at once, and has no use for the other arguments.
        epochs: Passes over the samples; by default 5. Counts get 15, or up to 500 if they are few.
            For a ``GGAL`` they are steps; by default 400.
        seed: Fixes the samples and negatives; by default it is drawn from torch's generator. On
            one thread it fixes the result. Several threads of the Numba backend race by design.
        backend: ``'numba'`` is compiled, on ``torch.get_num_threads()`` threads of a CPU: SGD for
            dot products with the logistic loss, and AdaGrad for counts. ``'torch'`` is Adam, for
            any parts. ``'auto'`` takes the first where it can.
        lr: The first learning rate, which falls linearly to almost 0. The default suits the
            backend and the model.
        batch_size: The most in a step of the torch backend: by default 256 targets, 32
            sentences or images, or 4,096 cells.
        progress: Whether to show a bar on stderr; by default in a terminal or a notebook.
        callback: Called with each finished epoch's number, from 1, and mean loss. If it returns
            true, training stops.
        resume: Go on where a callback or Ctrl-C stopped this model's last run, with that run's
            seed and optimiser. Give the same arguments as then.

    Returns:
        The vectors, with the mean loss of each epoch as ``losses``, and the ``backend`` that ran.

    Raises:
        ValueError: Training diverged, or the samples held no example.
    """
    kinds = (LGAL, GGAL, CountModel, PMI)
    check_type('model', model, kinds, 'an LGAL, such as a preset gives, a GGAL or a count model')
    if isinstance(model, PMI):
        check_choice('backend', backend, ('auto', 'torch'))
        return model.embeddings()
    recipe = choose_recipe(model, backend)
    if resume and seed is None and model in _LAST_RUN:
        seed = _LAST_RUN[model].seed
    run = Run(
        backend=recipe.backend,
        epochs=recipe.epochs if epochs is None else check_int('epochs', epochs),
        seed=resolve_seed(seed),
        lr=recipe.trainer.default_lr(model) if lr is None else check_positive('lr', lr),
        batch_size=recipe.batch_size if batch_size is None else check_int('batch_size', batch_size),
        block_share=recipe.block_share,
    )
    run = _LAST_RUN[model] = _resumed(model, run) if resume else run

    with closing(Progress(run, progress)) as bar:
        while run.epoch < run.epochs:
            with closing(recipe.trainer.train_epoch(model, run)) as blocks:
                for _ in blocks:
                    _check_finite(math.isfinite(run.loss_sum), run)
                    bar.after_block()
            run.finish_epoch()
            bar.after_epoch()
            if callback is not None and callback(run.epoch, run.losses[-1]):
                break

    if all(map(math.isnan, run.losses)):
        raise ValueError(
            f'{model.samples} gave no target with a context, so nothing was learned. For a small '
            'text, keep every word (subsample=0, --subsample 0)'
        )
    result = model.embeddings()
    _check_finite(bool(result.vectors.isfinite().all()), run)
    result.losses, result.backend = list(run.losses), run.backend
    return result


def _resumed(model: Model, asked: Run) -> Run:
    if model not in _LAST_RUN:
        raise ValueError('resume=True, but this model has not been trained: leave it out')
    run = _LAST_RUN[model]
    for name in ('backend', 'epochs', 'seed', 'lr', 'batch_size'):
        if getattr(asked, name) != getattr(run, name):
            raise ValueError(
                f'cannot resume with {name}={getattr(asked, name)!r}: the run began with '
                f'{name}={getattr(run, name)!r}'
            )
    return run


def _check_finite(is_finite: bool, run: Run) -> None:
    if not is_finite:
        raise ValueError(
            f'training diverged at a learning rate of {run.lr:g}: start again with a new model '
            'and a lower one (lr=, --lr)'
        )
