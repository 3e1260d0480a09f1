"""On NCI1: the WL kernel against GraKeL's, and a GIN on the quotient against the full batch."""

import copy
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import grakel
import numpy as np
import torch
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import TUDataset
from torch_geometric.nn import GIN, global_add_pool

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    in_turns,
    median_time,
    print_row,
    print_setting,
    timed,
    verdict,
)


def kernel(dataset: TUDataset) -> None:
    graphs, theirs = list(dataset), []
    for data in graphs:
        neighbors: dict[int, list[int]] = {v: [] for v in range(data.num_nodes)}
        for u, v in data.edge_index.T.tolist():
            neighbors[u].append(v)
        theirs.append([neighbors, dict(enumerate(data.x.argmax(1).tolist()))])
    (peer, expected), (seconds, gram) = in_turns(
        lambda: grakel.WeisfeilerLehman(n_iter=5).fit_transform(theirs),
        lambda: csc.wl.WLKernel(5).fit_transform(graphs),
    )
    is_same = np.array_equal(gram, expected)

    normalized = csc.wl.WLKernel(5, normalize=True).fit_transform(graphs)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    accuracy = cross_val_score(
        SVC(kernel='precomputed', C=10), normalized, dataset.y, cv=folds
    ).mean()
    print_row(
        [
            'Gram matrix, 5 rounds',
            f'{seconds:.2f} s',
            f'GraKeL: {peer:.1f} s',
            f'{peer / seconds:.0f}x; same matrix: {is_same}; SVM {accuracy:.1%}',
            verdict('20x, same matrix', is_same and peer / seconds >= 20),
        ]
    )


def gin(dataset: TUDataset) -> None:
    batch = Batch.from_data_list(list(dataset))
    once, small = median_time(partial(csc.wl.quotient, batch, 3, twins=False))
    torch.manual_seed(0)
    start = torch.nn.ModuleList([GIN(batch.num_features, 64, 3), torch.nn.Linear(64, 2)])

    def train(data: Data) -> tuple[float, np.ndarray]:
        """The median time of an epoch, and the loss of each."""
        encoder, head = model = copy.deepcopy(start)
        optimizer = torch.optim.Adam(model.parameters())

        def epoch() -> float:
            optimizer.zero_grad()
            z = encoder(data.x, data.edge_index)
            z = z.index_select(0, data.lift_index) if 'lift_index' in data else z
            loss = torch.nn.functional.cross_entropy(head(global_add_pool(z, data.batch)), data.y)
            loss.backward()
            optimizer.step()
            return loss.item()

        seconds, losses = zip(*(timed(epoch) for _ in range(15)), strict=True)
        return float(np.median(seconds)), np.array(losses)

    (peer, expected), (seconds, losses) = train(batch), train(small)
    gap = np.abs(losses - expected).max()
    print_row(
        [
            f'GIN epoch on {small.num_nodes:,} of {batch.num_nodes:,} nodes',
            f'{seconds:.3f} s, after {once:.2f} s once',
            f'full batch: {peer:.3f} s',
            f'{peer / seconds:.1f}x; 15 losses within {gap:.0e}',
            verdict('3x, same loss', gap < 1e-4 and peer / seconds >= 3),
        ]
    )


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting('torch-geometric', 'grakel')
    print_row(['Work', 'pyg_csc', 'Peer', 'Result', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data_path('tu.tar.xz')) as archive:
        archive.extractall(folder, filter='data')
        dataset = TUDataset(str(Path(folder) / 'tu'), 'NCI1')
    kernel(dataset)
    gin(dataset)


if __name__ == '__main__':
    main()
