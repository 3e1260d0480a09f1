"""How far each compiled training loop is from one core's arithmetic and from its memory."""

from functools import partial

import numpy as np
import torch

import pyg_csc as csc
from benchmarks.harness import median_time, print_row, print_setting
from benchmarks.wikipedia import corpus_file
from pyg_csc._numba.jit import jit
from pyg_csc._numba.simd import load, prefetch, store
from pyg_csc.train.compiled import padded
from pyg_csc.train.fused import FusedSGD
from pyg_csc.train.fused_counts import FusedAdaGrad

DIM, KEY_DIM, CANDIDATES = 100, 50, 6


@jit
def touch(table: np.ndarray, ids: np.ndarray) -> None:
    """Reads and writes rows with next to no arithmetic, fetched well ahead."""
    for k in range(len(ids)):
        prefetch(table, ids[min(k + 12, len(ids) - 1)])
        store(table, ids[k], 0, 1.0 * load(table, ids[k], 0) + 1e-30)


def report(name: str, seconds: float, flops: float, rows: list[tuple], peak: float) -> None:
    memory = sum(median_time(partial(touch, table, ids.ravel()), 3)[0] for table, ids in rows)
    rate = flops / seconds
    print_row([name, f'{rate / 1e9:.0f}', f'{rate / peak:.0%}', f'{memory / seconds:.0%}'])


def main() -> None:
    torch.set_num_threads(1)
    print_setting(threads=1)
    square = torch.randn(1024, 1024)
    peak = 2 * 1024**3 / median_time(lambda: square @ square)[0]
    print(f'A matrix product does {peak / 1e9:.0f} GFLOP/s.\n')
    print_row(
        ['Loop', 'GFLOP/s', 'Of that product', 'Time that touching its rows alone takes'],
        header=True,
    )
    corpus, lr = csc.io.read_text(corpus_file()), (1e-3, 1e-3)
    presets = {
        'CBOW': csc.presets.word2vec,
        'Skip-gram': partial(csc.presets.word2vec, model='skipgram'),
        'AWE': csc.presets.awe,
    }
    for name, preset in presets.items():
        model = preset(corpus, subsample=1e-4)
        block = model.samples.draw_block(0, 0, shuffle=True)
        for number in range(1, 20):
            block = block.join(model.samples.draw_block(number, 0, shuffle=True))
        negative = FusedSGD(model).draw_negatives(block.target, 0)
        pairs = len(block.context) * CANDIDATES  # Each has a dot product and two updates.
        flops = {
            'CBOW': (6 * CANDIDATES * block.size + 4 * len(block.context)) * DIM,
            'Skip-gram': 6 * pairs * DIM,
            'AWE': 6 * pairs * (DIM + KEY_DIM),
        }
        with padded(model.tables()) as tables:
            ready = FusedSGD(model).as_block(block, negative)
            seconds, _ = median_time(partial(FusedSGD(model).step, tables, ready, lr), 3)
            ids = [block.context, np.c_[block.target, negative]] * (len(tables) // 2)
            report(name, seconds, flops[name], list(zip(tables, ids, strict=True)), peak)
    graph = csc.transforms.TextToGraph(2)(corpus)
    for kind in (csc.models.GloVe, csc.models.MetricRegression):
        model = kind(graph)
        block = model.samples.draw_block(0, 0, shuffle=True)
        for number in range(1, 10):
            block = block.join(model.samples.draw_block(number, 0, shuffle=True))
        squares = np.ones((2, graph.num_nodes, 2), np.float32)
        with padded(model.tables()[:2]) as tables:
            seconds, _ = median_time(
                partial(FusedAdaGrad(model).step, tables, squares, block, lr), 3
            )
            report(
                kind.__name__,
                seconds,
                10 * DIM * block.size,
                list(zip(tables, block[:2], strict=True)),
                peak,
            )


if __name__ == '__main__':
    main()
