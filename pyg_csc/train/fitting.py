"""``fit`` goes one way: it plans the run, chooses a backend, loops, and makes the result."""

from collections.abc import Callable

import torch

from pyg_csc._utils.checks import check_int, check_type
from pyg_csc._utils.files import PathLike
from pyg_csc.data import Embeddings
from pyg_csc.models.model import Model
from pyg_csc.train.backends import choose_backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.loop import Saver, train
from pyg_csc.train.plan import Plan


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
        model: What a preset gives; an ``LGAL``; a ``GGAL``; or a model of counts. ``PMI`` is
            solved at once, and has no use for the other arguments.
        epochs: Passes over the samples; by default 5, and more where those would be too few
            steps, such as 250 for ``Neighbors`` and up to 1,000 for a small text. Counts get 15,
            or up to 500 if they are few. For a ``GGAL`` they are steps; by default 400.
            ``self_supervised`` gets 16, or 48 with its own encoder, and fewer on a large graph.
        seed: Fixes the samples and negatives; by default it is drawn from torch's generator. On
            one thread it fixes the result. Several threads of the Numba backend race by design.
        backend: ``'numba'`` is compiled, on ``torch.get_num_threads()`` threads of a CPU: SGD for
            dot products with the logistic loss or a hierarchical softmax, and AdaGrad for counts.
            ``'torch'`` is Adam, for any parts. ``'auto'`` takes the first where it can.
        lr: The first learning rate, which falls linearly to almost 0. The default suits the
            backend and the model.
        batch_size: The most in a step of the torch backend: by default 256 targets, 32
            sentences or images, or 4,096 cells. For ``self_supervised`` all nodes, or 1,024 of a
            large graph.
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

    Notes:
        For CBOW, ``lr`` is gensim's ``alpha``. From 20,000 nodes of one type, the Numba backend
        gives the same negatives to 8 targets that lie 32 apart, so that those rows are fetched
        once. Where contexts repeat, as around a hub, the reported loss is then a little low.

        It starts a process group only if ``RANK``, ``WORLD_SIZE``, ``MASTER_ADDR`` and
        ``MASTER_PORT`` are all set, and joins one that you have started. After SIGTERM and its
        checkpoint, the program ends with status 143.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> model = csc.presets.node2vec(KarateClub()[0], embedding_dim=16)
        >>> emb = csc.fit(model, epochs=2, seed=0)
        >>> emb.vectors.shape, len(emb.losses), emb.backend
        (torch.Size([34, 16]), 2, 'numba')
    """
    check_type('model', model, Model, 'an LGAL, such as a preset gives, a GGAL or a count model')
    device = next(model.parameters(), torch.empty(0)).device
    cluster = Cluster(device, check_int('sync_every', sync_every), distributed)
    if model.is_solved:
        choose_backend(model, backend)  # A name that does not suit it is still refused.
        result = model.embeddings()
    else:
        model.check()
        saver = Saver(None if cluster.rank else checkpoint, checkpoint_every)
        plan = Plan(model, checkpoint, resume)
        chosen = choose_backend(model, plan.backend_name(backend))
        run = plan.run(chosen, cluster, epochs=epochs, seed=seed, lr=lr, batch_size=batch_size)
        model.last_run = run
        train(chosen, run, not plan.is_resumed, cluster, saver, progress, callback)
        result = model.embeddings()
        result.losses, result.backend = list(run.losses), run.backend
    result._is_replica = cluster.rank > 0
    return result
