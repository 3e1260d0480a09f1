"""NeighborLoader beside PyG's, on pyg-lib if that is installed, and else on torch-sparse."""

import itertools
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import torch
import torch_geometric
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import THREADS, in_turns, print_row, print_setting, timed, verdict

DEGREE, BATCHES = 20, 10


def draw(batches: Iterator[Data]) -> int:
    """The mean number of nodes in the next batches."""
    return sum(batch.num_nodes for batch in itertools.islice(batches, BATCHES)) // BATCHES


def epochs(loader: torch.utils.data.DataLoader) -> Iterator[Data]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def main() -> None:
    has = torch_geometric.typing
    if not (has.WITH_PYG_LIB or has.WITH_TORCH_SPARSE):
        sys.exit("PyG's loader needs pyg-lib or torch-sparse: see docs/benchmarks.md")
    warnings.filterwarnings('ignore', "Using 'NeighborSampler'")
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    print_setting('torch-geometric', 'pyg-lib' if has.WITH_PYG_LIB else 'torch-sparse')
    print_row(['Edges', 'Loader', 'Set-up', 'A batch', 'Its nodes', 'Target'], header=True)
    kinds = {'PyG': torch_geometric.loader.NeighborLoader, 'pyg_csc': csc.loader.NeighborLoader}
    csc.loader.NeighborLoader(Data(edge_index=torch.zeros(2, 1).long(), num_nodes=1), [1])
    for num_edges in (10**7, 10**8):
        size = num_edges // DEGREE
        data = Data(x=torch.randn(size, 32), edge_index=torch.randint(size, (2, num_edges)))
        built = [
            timed(partial(kind, data, [15, 10], batch_size=1024, shuffle=True))
            for kind in kinds.values()
        ]
        results = in_turns(*(partial(draw, epochs(loader)) for _, loader in built))
        speed = results[0][0] / results[1][0]
        targets = ('', verdict(f'{speed:.1f}x, at least 1x', speed >= 1))
        for name, (setup, _), (seconds, nodes), target in zip(
            kinds, built, results, targets, strict=True
        ):
            cells = f'{setup:.1f} s', f'{1000 * seconds / BATCHES:.1f} ms', f'{nodes:,}'
            print_row([f'{num_edges:,}', name, *cells, target])


if __name__ == '__main__':
    main()
