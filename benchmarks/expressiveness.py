"""Untrained models and the Weisfeiler-Leman tests on the five standard suites, as one sweep."""

import statistics
from typing import Any

import torch

import pyg_csc as csc
from benchmarks.harness import THREADS, data_folder, print_setting


def load_suites(root: Any) -> dict[str, Any]:
    return {
        'BREC': csc.datasets.BREC(root),
        'EXP': csc.datasets.EXP(root),
        'CSL': csc.datasets.CSL(num_copies=1),
        'SR25': csc.datasets.StronglyRegular(root),
        'graph8c': csc.datasets.Graph8c(root),
    }


def study(root: Any) -> csc.audit.Sweep:
    models = {'GCN': 'gcn', 'GraphSAGE': 'sage', 'GAT': 'gat', 'GIN': 'gin'}
    models |= {'StableNet': 'stable', 'CSCNet': 'csc', 'GIN, random-walk encodings': 'gin-rw'}
    models |= {'1-WL': '1-wl', '2-FWL': '2-fwl', '3-FWL': '3-fwl'}
    return csc.audit.sweep(models, load_suites(root), num_layers=5, seeds=3)


def markdown(runs: list[dict[str, Any]], column: str) -> str:
    """The pairs that are left, summed for each seed over the runs in a cell."""
    cells: dict[str, dict[str, dict[int, int]]] = {'All pairs': {}}
    for run in runs:
        counts = {run['model']: run['num_pairs'] - run['num_separated']}
        if run['model'] == runs[0]['model']:
            counts['All pairs'] = run['num_pairs']
        for row, count in counts.items():
            seeds = cells.setdefault(row, {}).setdefault(run[column], {})
            seeds[run['seed']] = seeds.get(run['seed'], 0) + count
    rows = [['', *cells['All pairs']], ['---', *['--:'] * len(cells['All pairs'])]]
    rows += [
        [name, *(cell([*own.values()]) for own in row.values())] for name, row in cells.items()
    ]
    return '\n'.join(f'| {" | ".join(row)} |' for row in rows)


def cell(counts: list[int]) -> str:
    spread = f' ({min(counts):,} to {max(counts):,})' if len(set(counts)) > 1 else ''
    return f'{statistics.median_low(counts):,}{spread}'


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting('torch-geometric')
    result = study(data_folder())
    if result.errors:
        raise RuntimeError(result.errors)
    print(markdown(result.runs, 'dataset'), end='\n\n')
    print(markdown([run for run in result.runs if run['dataset'] == 'BREC'], 'category'))


if __name__ == '__main__':
    main()
