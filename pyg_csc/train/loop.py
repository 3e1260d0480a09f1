import math
from collections.abc import Callable
from contextlib import closing
from typing import Any
from weakref import WeakKeyDictionary

from pyg_csc._checks import check_choice, check_int, check_positive, check_type
from pyg_csc.data import Embeddings
from pyg_csc.loader.masked import Masked
from pyg_csc.models import GGAL, LGAL
from pyg_csc.nn.cannot_link import check_pairs
from pyg_csc.sampler.seeds import resolve_seed
from pyg_csc.train import autograd, full_batch, fused
from pyg_csc.train.progress import Progress
from pyg_csc.train.run import Run
from pyg_csc.train.tables import model_tables

Model = LGAL | GGAL

_LAST_RUN: WeakKeyDictionary[Model, Run] = WeakKeyDictionary()


def fit(
    model: Model,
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
        model: An ``LGAL``, such as a preset gives, or a ``GGAL``.
        epochs: Passes over the samples; by default 5. For a ``GGAL``, steps; by default 400.
        seed: Fixes the samples and negatives; by default it is drawn from torch's generator. On
            one thread it fixes the result. Several threads of the Numba backend race by design.
        backend: ``'numba'`` is compiled SGD on ``torch.get_num_threads()`` threads, for dot
            products with the logistic loss on a CPU. ``'torch'`` is Adam, for any parts.
            ``'auto'`` takes the first where it can.
        lr: The first learning rate, which falls linearly to almost 0. The default suits the
            backend and the model.
        batch_size: The most in a step of the torch backend: by default 256 targets, or 32
            sentences or images.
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
    check_type('model', model, (LGAL, GGAL), 'an LGAL, such as presets.word2vec gives, or a GGAL')
    trainer = _choose_trainer(model, backend)
    if resume and seed is None and model in _LAST_RUN:
        seed = _LAST_RUN[model].seed
    if epochs is None:
        epochs = 5 if isinstance(model, LGAL) else 400
    if batch_size is None:
        batch_size = 32 if isinstance(getattr(model, 'samples', None), Masked) else 256
    run = Run(
        backend='numba' if trainer is fused else 'torch',
        epochs=check_int('epochs', epochs),
        seed=resolve_seed(seed),
        lr=trainer.default_lr(model) if lr is None else check_positive('lr', lr),
        batch_size=check_int('batch_size', batch_size),
        block_share=model.samples._block_share if isinstance(model, LGAL) else 1.0,
    )
    run = _LAST_RUN[model] = _resumed(model, run) if resume else run

    with closing(Progress(run, progress)) as bar:
        while run.epoch < run.epochs:
            with closing(trainer.train_epoch(model, run)) as blocks:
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


def _choose_trainer(model: Model, backend: str) -> Any:
    """The module with the model's ``default_lr`` and ``train_epoch``."""
    check_choice('backend', backend, ('auto', 'numba', 'torch'))
    if isinstance(model, LGAL):
        _check_tables(model)
    obstacle = fused.obstacle(model) if isinstance(model, LGAL) else 'a GGAL'
    if backend == 'numba' and obstacle:
        raise ValueError(f"backend='numba' cannot train {obstacle}: use backend='torch'")
    if isinstance(model, GGAL):
        return full_batch
    return autograd if obstacle or backend == 'torch' else fused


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


def _check_tables(model: LGAL) -> None:
    """Parts may have been swapped since the model was built, and a compiled loop trusts them."""
    model.samples._check()
    if model.cannot_link is not None:
        check_pairs(model.cannot_link, model.samples.num_nodes)
    shape = (model.samples.num_nodes, model.embedding_dim)
    found = [tuple(table.weight.shape) for table in model_tables(model)]
    others = found[2:] and [(shape[0], found[2][1])] * 2
    if found != [shape, shape, *others] or model.negatives.num_nodes != shape[0]:
        raise ValueError(
            f'the tables must have shape {shape} and the negatives {shape[0]} nodes, got {found} '
            f'and {model.negatives.num_nodes}: build a new model'
        )


def _check_finite(is_finite: bool, run: Run) -> None:
    if not is_finite:
        raise ValueError(
            f'training diverged at a learning rate of {run.lr:g}: start again with a new model '
            'and a lower one (lr=, --lr)'
        )
