from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import torch

from pyg_csc.train.run import Run


def train_blocks(
    run: Run, num_blocks: int, train: Callable[[int], tuple[float, int]]
) -> Iterator[None]:
    """Runs the rest of an epoch's blocks on all of torch's threads, and pauses after each."""
    threads = torch.get_num_threads()
    queued: deque[Future[tuple[float, int]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            while run.block < num_blocks:
                for block in range(
                    run.block + len(queued), min(run.block + 4 * threads, num_blocks)
                ):
                    queued.append(pool.submit(train, block))
                run.finish_block(*queued[0].result())
                queued.popleft()
                yield
        finally:  # On Ctrl-C, count the blocks that have begun, so that none is trained twice.
            pool.shutdown(cancel_futures=True)
            for future in queued:
                if not future.cancelled() and future.exception() is None:
                    run.finish_block(*future.result())
