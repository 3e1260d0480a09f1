"""The GCN that ``benchmark`` finds by its search, against the tuned GCN of Luo et al. (2024)."""

import argparse

import pyg_csc as csc
from benchmarks.harness import THREADS, mean_and_spread, print_row, print_setting, verdict
from benchmarks.public_sets import node_set, scores

# The published mean and standard deviation, the splits that are run, and the rest of the budget.
CASES = {
    'chameleon': (46.29, 3.40, 10, {'trials': 20, 'epochs': 200}),
    'squirrel': (45.01, 1.63, 5, {'trials': 20, 'epochs': 200}),
    'Photo': (96.10, 0.46, 1, {'trials': 12, 'epochs': 400, 'hidden_channels': 64, 'seeds': 3}),
    'minesweeper': (
        97.86,
        0.24,
        1,
        {'trials': 12, 'epochs': 1000, 'hidden_channels': 64, 'seeds': 2},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', choices=CASES, nargs='+', default=list(CASES))
    parser.add_argument('--folder', help='where to keep finished runs')
    parser.add_argument('--jobs', type=int, default=THREADS)
    options = parser.parse_args()
    print_setting('torch-geometric', 'optuna', threads=1)
    print_row(['Data', 'Splits', 'Budget', 'Minutes', 'Here', 'Published', 'Target'], header=True)
    for name in options.data:
        published, spread, num_splits, budget = CASES[name]
        masks = ('train_mask', 'val_mask', 'test_mask')
        data = node_set(name).apply(
            lambda mask, n=num_splits: mask.view(len(mask), -1)[:, :n], *masks
        )
        folder = options.folder and f'{options.folder}/{name}'
        result = csc.audit.benchmark(
            [], data, baselines=['gcn'], folder=folder, jobs=options.jobs, **budget
        )
        runs, minutes = scores(result)['GCN'], scores(result, 'seconds')['GCN'].sum() / 60
        gap, allowed = runs.mean() - published, max(1, spread)
        target = verdict(f'{gap:+.1f}, within {allowed}', gap >= -allowed)
        cells = [f'{minutes:.0f}', mean_and_spread(runs), f'{published} ± {spread}', target]
        print_row([name, num_splits, budget, *cells])


if __name__ == '__main__':
    main()
