"""The reference models of ``pyg-csc benchmark``, with its defaults, against published figures."""

import argparse
from functools import partial

import numpy as np

import pyg_csc as csc
from benchmarks.harness import (
    data_path,
    in_processes,
    mean_and_spread,
    print_row,
    print_setting,
    verdict,
)
from benchmarks.public_sets import on_errica_folds, scores

# The mean and the standard deviation, by data set, degree features and model. The first four are
# from Errica et al. (2020), and the last two from Platonov et al. (2023).
PUBLISHED = {
    ('NCI1', False, 'gin'): (80.0, 1.4),
    ('NCI1', False, 'mlp'): (69.8, 2.2),
    ('IMDB-BINARY', True, 'gin'): (71.2, 3.9),
    ('IMDB-BINARY', True, 'mlp'): (70.8, 5.0),
    ('IMDB-BINARY', False, 'gin'): None,
    ('IMDB-BINARY', False, 'mlp'): None,
    ('minesweeper', False, 'gcn'): (89.75, 0.52),
    ('minesweeper', False, 'sage'): (93.51, 0.57),
}


def run(folder: str | None, case: tuple[str, bool, str]) -> np.ndarray:
    name, degree, model = case
    if name == 'minesweeper':
        path = data_path(f'heterophilous/{name}.npz')
        result = csc.audit.benchmark([], path, baselines=[model], folder=folder)
    else:
        result = on_errica_folds([], name, baselines=[model], degree=degree, folder=folder)
    return scores(result).popitem()[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(dict.fromkeys(case[0] for case in PUBLISHED))
    parser.add_argument('--data', choices=names, nargs='+', default=names)
    parser.add_argument('--model', nargs='+', default=[case[2] for case in PUBLISHED])
    parser.add_argument('--folder', help='where to keep finished runs')
    options = parser.parse_args()
    cases = [case for case in PUBLISHED if case[0] in options.data and case[2] in options.model]
    print_setting('torch-geometric', threads=1)
    print_row(['Data', 'Degree', 'Model', 'Here', 'Published', 'Target'], header=True)
    for case, runs in zip(cases, in_processes(partial(run, options.folder), cases), strict=True):
        cells = ['', '']
        if published := PUBLISHED[case]:
            gap, allowed = (
                runs.mean() - published[0],
                2 if case[0] == 'minesweeper' else published[1],
            )
            target = verdict(f'{gap:+.1f}, within {allowed}', abs(gap) <= allowed)
            cells = [f'{published[0]} ± {published[1]}', target]
        print_row([*case, mean_and_spread(runs), *cells])


if __name__ == '__main__':
    main()
