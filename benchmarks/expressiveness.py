"""Untrained models and the Weisfeiler-Leman tests on the five standard suites, as one sweep."""

import argparse
import inspect
import statistics
from pathlib import Path
from typing import Any

import torch

import pyg_csc as csc
from benchmarks.harness import THREADS, data_folder, processor

PAGE = """# Expressiveness

The pairs of graphs that each model or test **is not shown to** tell apart: fewer is stronger.

{table}

Each model is untrained, with 5 layers of width 64 in float32, summed over each graph's nodes, and
judged by [`audit.compare`](audit.md). A cell is the median of 3 seeds, and counts the undecided
pairs too; a range follows where the seeds differ. The encodings are the chances that a random walk
is back home after 1 to 16 steps. CSL has one graph for each of its ten classes.

Only EXP has node labels. With one constant feature, GraphSAGE's mean and GAT's attention give every
node the same vector, and so they see little but a graph's size. GCN starts without biases, and so
gives every graph a multiple of one vector.

## BREC by category

{categories}

## The sweep

Both tables are `study('data')`. Put your own class among its `models` for a row of your own.

```py
import pyg_csc as csc


{code}```

`python -m benchmarks.expressiveness --page docs/expressiveness.md` wrote this page, on {processor}
with torch {torch}.
"""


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--page', type=Path, help='where to write the tables with their method')
    options = parser.parse_args()
    torch.set_num_threads(THREADS)
    result = study(data_folder())
    if result.errors:
        raise RuntimeError(result.errors)
    print(table := markdown(result.runs, 'dataset'))
    if options.page:
        facts = {
            'categories': markdown([r for r in result.runs if r['dataset'] == 'BREC'], 'category'),
            'code': '\n\n'.join(map(inspect.getsource, (load_suites, study))).replace(': Any', ''),
            'processor': processor(),
        }
        page = PAGE.format(table=table, torch=torch.__version__, **facts)
        options.page.write_text(page.replace(' -> dict[str, Any]', ''))


if __name__ == '__main__':
    main()
