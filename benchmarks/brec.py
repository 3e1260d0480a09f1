"""All of BREC under each test; 3-FWL against a plain Numba loop on one thread."""

from functools import partial

import numba
import numpy as np
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import THREADS, data_path, print_row, print_setting, timed, verdict


@numba.njit(inline='always')
def mix(z):
    z = (z ^ (z >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return z ^ (z >> np.uint64(29))


@numba.njit
def plain_round(c):
    n, out = len(c), np.empty_like(c)
    a, b = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x94D049BB133111EB)
    first, second = c.transpose(1, 2, 0).copy() * a, c.transpose(0, 2, 1).copy() * b  # w runs last.
    for u in range(n):
        for v in range(n):
            for x in range(n):
                total = np.uint64(0)
                for w in range(n):
                    total += mix(first[v, x, w] + second[u, x, w] + c[u, v, w])
                out[u, v, x] = mix(mix(c[u, v, x] + a) + total)
    return out


def plain_distinguishes(*graphs: Data) -> bool:
    """3-FWL as it is defined, on hashes. It stops as soon as the histograms differ."""
    colors = []
    for data in graphs:
        pair = 2 * np.eye(data.num_nodes, dtype=np.uint64)
        pair[tuple(data.edge_index.numpy())] = 1
        atomic = 1 + 9 * pair[:, :, None] + 3 * pair[:, None, :] + pair[None, :, :]
        colors.append(atomic * np.uint64(0xD1342543DE82EF95))
    count = 0
    while True:
        first, second = (np.sort(color, axis=None) for color in colors)
        if not np.array_equal(first, second):
            return True
        before, count = count, 1 + np.count_nonzero(first[1:] != first[:-1])
        if count == before:
            return False
        colors = [plain_round(color) for color in colors]


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting()
    graphs = csc.io.read_graphs(data_path('brec/brec_pairs.g6'))
    print_row(['Test', 'Time', 'Pairs separated of 400', 'Target'], header=True)
    for test, known in (('1-wl', 0), ('2-fwl', 270), ('3-fwl', 380)):
        csc.wl.classes(graphs[220:222], test)  # Compiles.
        seconds, ids = timed(partial(csc.wl.classes, graphs, test))
        found = (ids[::2] != ids[1::2]).tolist()
        print_row(
            [test.upper(), f'{seconds:.2f} s', sum(found), verdict(str(known), sum(found) == known)]
        )
    plain_distinguishes(*graphs[:2])
    peer, expected = timed(lambda: list(map(plain_distinguishes, graphs[::2], graphs[1::2])))
    target = verdict(
        f'{peer / seconds:.1f}x, at least 3x, same pairs', found == expected and peer / seconds >= 3
    )
    print_row(['3-FWL, plain loop', f'{peer:.0f} s', sum(expected), target])


if __name__ == '__main__':
    main()
