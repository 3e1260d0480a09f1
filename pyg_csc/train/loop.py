import zlib
from collections.abc import Callable
from contextlib import closing
from typing import Any

import torch

from pyg_csc._utils.checks import check_int, check_positive, check_type
from pyg_csc._utils.files import PathLike
from pyg_csc._utils.seeds import resolve_seed
from pyg_csc.data import Embeddings
from pyg_csc.models.model import Model
from pyg_csc.train.backend import Backend
from pyg_csc.train.backends import choose_backend
from pyg_csc.train.checkpoint import nodes_code
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.diagnosis import check_result, sample_loss
from pyg_csc.train.interrupts import deferring_signals
from pyg_csc.train.progress import Progress
from pyg_csc.train.resuming import Saver, backend_of_run, starting_point
from pyg_csc.train.run import Run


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
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 600.0,
    sync_every: int = 16,
    distributed: bool = True,
) -> Embeddings:
    """Trains a model in place, on the device where it is, and returns its vectors.

    Under ``torchrun`` the processes share the work, and all end with the same model. Only the
    first shows progress and writes: the checkpoint, and the vectors when they are saved.

    Args:
        model: An ``LGAL``, such as a preset gives; a ``GGAL``; or a model of counts. ``PMI`` is
            solved at once, and has no use for the other arguments.
        epochs: Passes over the samples; by default 5, and more where those would be too few
            steps, such as 250 for ``Neighbors`` and up to 1,000 for a small text. Counts get 15,
            or up to 500 if they are few. For a ``GGAL`` they are steps; by default 400.
        seed: Fixes the samples and negatives; by default it is drawn from torch's generator. On
            one thread it fixes the result. Several threads of the Numba backend race by design.
        backend: ``'numba'`` is compiled, on ``torch.get_num_threads()`` threads of a CPU: SGD for
            dot products with the logistic loss or a hierarchical softmax, and AdaGrad for counts.
            ``'torch'`` is Adam, for any parts. ``'auto'`` takes the first where it can.
        lr: The first learning rate, which falls linearly to almost 0. The default suits the
            backend and the model.
        batch_size: The most in a step of the torch backend: by default 256 targets, 32
            sentences or images, or 4,096 cells.
        progress: Whether to show a bar on stderr; by default in a terminal or a notebook.
        callback: Called with each finished epoch's number, from 1, and mean loss. If it returns
            true, training stops.
        resume: Go on where the ``checkpoint`` stands, or start if there is none yet. Without one,
            go on where a callback or Ctrl-C stopped this model's last run. Give the same
            arguments as then.
        checkpoint: A file for :func:`pyg_csc.save`, written from time to time, on Ctrl-C or
            SIGTERM, and at the end. Unless resuming, it must not exist.
        checkpoint_every: The seconds between two checkpoints.
        sync_every: Under ``torchrun``, the most blocks that a thread of the Numba backend trains
            between two exchanges. A block is about 20 ms of one thread's work.
        distributed: Whether to share the work with the other ranks, if there is a process group.
            All of them must then call ``fit``.

    Returns:
        The vectors, with the mean loss of each epoch as ``losses``, and the ``backend`` that ran.

    Raises:
        ValueError: Training diverged, or the samples hold too few examples to learn from.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> model = csc.presets.node2vec(KarateClub()[0], embedding_dim=16)
        >>> emb = csc.fit(model, epochs=2, seed=0)
        >>> emb.vectors.shape, len(emb.losses), emb.backend
        (torch.Size([34, 16]), 2, 'numba')
    """
    check_type('model', model, Model, 'an LGAL, such as a preset gives, a GGAL or a count model')
    if resume and backend == 'auto':  # A later release may have a faster one for this model.
        backend = backend_of_run(model, checkpoint) or backend
    chosen, device = choose_backend(model, backend), next(model.parameters(), torch.empty(0)).device
    cluster = Cluster(device, check_int('sync_every', sync_every), distributed)
    if model.is_solved:
        return _mark_replica(model.embeddings(), cluster)
    model.check()
    check_positive('checkpoint_every', checkpoint_every, or_zero=True)
    usual = model.schedule()
    run = Run(
        backend=chosen.name,
        epochs=usual.epochs if epochs is None else check_int('epochs', epochs),
        seed=cluster.first(resolve_seed(seed)),
        lr=chosen.default_lr(model) if lr is None else check_positive('lr', lr),
        batch_size=usual.batch_size if batch_size is None else check_int('batch_size', batch_size),
        num_blocks=usual.num_blocks,
        block_share=usual.block_share,
        config=model.identity(),
    )
    given = {'seed': seed, 'lr': lr, 'epochs': epochs}
    left_open = [name for name, value in given.items() if value is None]
    asked, run = run, starting_point(model, run, resume, checkpoint, left_open)
    if run is asked and (reason := model.too_few_examples_message(run.epochs)):
        raise ValueError(f'there are too few examples to learn from: {reason}')
    model.last_run = run
    chosen.restart(model, model.fix_start())
    _check_ranks_match(model, run, cluster)
    saver = Saver(None if cluster.rank else checkpoint, checkpoint_every)
    if run is asked:
        run.first_loss = sample_loss(model, run)
    with closing(Progress(run, False if cluster.rank else progress)) as bar:
        _train(model, chosen, cluster, saver, bar, callback)
    result = model.embeddings()
    result.losses, result.backend = list(run.losses), run.backend
    return _mark_replica(result, cluster)


def _train(
    model: Model, backend: Backend, cluster: Cluster, saver: Saver, bar: Progress, callback: Any
) -> None:
    """Goes on with the model's run until it ends, or a callback or a signal stops it.

    Its end is checked before it is saved, so that no file holds a result that was refused.
    """
    run = model.last_run
    run.is_stopped, is_ended = False, run.epoch >= run.epochs

    def stop_if_alone() -> None:
        run.is_stopped |= cluster.size == 1

    if is_ended:
        check_result(model, run, backend.default_lr(model), cluster)
    with deferring_signals(stop_if_alone) as signals:
        while not (is_ended or run.is_stopped):
            with closing(backend.train_epoch(model, run, cluster)) as blocks:
                for _ in blocks:
                    run.check_finite(run.loss_sum)
                    bar.after_block()
                    stops, saves = cluster.total(len(signals), saver.is_due())  # All at one place.
                    run.is_stopped |= stops > 0
                    if run.is_stopped or saves:
                        break  # Closing leaves no block under way.
            if run.block == run.num_blocks:
                run.finish_epoch()
                bar.after_epoch()
                (votes,) = cluster.total(bool(callback and callback(run.epoch, run.losses[-1])))
                is_ended = votes > 0 or run.epoch == run.epochs
            if is_ended:
                check_result(model, run, backend.default_lr(model), cluster)
            saver.offer(model, run, is_ended)
    if run.is_stopped:  # By a signal to another rank.
        raise KeyboardInterrupt


def _check_ranks_match(model: Model, run: Run, cluster: Cluster) -> None:
    """Sees to it that all processes start from one model, at one place of one run."""
    if cluster.size > 1:
        facts = [
            nodes_code(model),
            run.settings(),
            run.epoch,
            run.block,
            run.step,
            cluster.sync_every,
        ]
        remedy = 'give each the same input and arguments, and let each see the checkpoint'
        cluster.check_same(zlib.crc32(repr(facts).encode()), 'their data or their run', remedy)
        cluster.share(model)


def _mark_replica(result: Embeddings, cluster: Cluster) -> Embeddings:
    result._is_replica = cluster.rank > 0
    return result
