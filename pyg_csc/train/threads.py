"""An epoch's blocks, dealt to the threads of each process."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import torch
from numpy import ndarray

from pyg_csc._utils.resources import map_in_threads
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run

_MAX_SHORTENING = 4
_MIN_MERGES = 8  # The fewest exchanges between ranks in an epoch, if it has enough blocks.


class Trained(NamedTuple):
    """The result of a block."""

    loss: float
    num_examples: int
    ids: Sequence[ndarray]  # Of the rows that it changed.


def train_alone(run: Run, train: Callable[[int], Trained]) -> Iterator[None]:
    """Runs the rest of an epoch, and pauses after each block. Once closed, none is under way."""
    threads = torch.get_num_threads()
    queued: deque[Future[tuple]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            while run.block < run.num_blocks:
                for block in range(
                    run.block + len(queued), min(run.block + 4 * threads, run.num_blocks)
                ):
                    queued.append(pool.submit(lambda block: train(block)[:2], block))
                run.finish_block(*queued[0].result())
                queued.popleft()
                yield
        finally:  # Count the blocks that have begun, so that none is trained twice.
            pool.shutdown(cancel_futures=True)
            for future in queued:
                if not future.cancelled() and future.exception() is None:
                    run.finish_block(*future.result())


def train_together(
    run: Run, cluster: Cluster, train: Callable[[int], Trained], replica: Replica
) -> Iterator[None]:
    """Rank r takes the blocks that are r modulo the ranks. One with none still joins each merge.

    When this ends or is closed, which all ranks do at the same round, they have the same tables.
    What costs accuracy is the other ranks' work that one has not seen, so with more of them the
    rounds are shorter.
    """
    wanted = cluster.threads * max(cluster.sync_every // min(cluster.size - 1, _MAX_SHORTENING), 1)
    each = max(min(wanted, run.num_blocks // (_MIN_MERGES * cluster.size)), 1)

    def train_and_mark(block: int) -> tuple[float, int]:
        loss, count, changed = train(block)
        for ids in changed:
            replica.is_changed.numpy()[ids] = 1
        return loss, count

    with contextlib.suppress(GeneratorExit):
        while run.block < run.num_blocks:
            blocks = range(run.block, min(run.block + each * cluster.size, run.num_blocks))
            own = map_in_threads(
                train_and_mark, blocks[(cluster.rank - run.block) % cluster.size :: cluster.size]
            )
            loss, count = cluster.total(
                sum(loss for loss, _ in own), sum(count for _, count in own)
            )
            run.finish_block(loss, round(count), len(blocks))
            yield
            if run.block < run.num_blocks:
                run.bytes_exchanged += replica.exchange()
    run.bytes_exchanged += replica.exchange(everything=True)
