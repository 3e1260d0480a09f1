"""Role vectors against log degree and node2vec: predicting how busy an airport is."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from threadpoolctl import threadpool_limits

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    mean_and_spread,
    print_row,
    print_setting,
    verdict,
)

SEEDS = 20


def accuracy(rows: np.ndarray, y: np.ndarray, seed: int) -> float:
    """A logistic regression on 80% of the nodes. Its C is cross-validated among those."""
    train, test, y_train, y_test = train_test_split(
        rows, y, train_size=0.8, stratify=y, random_state=seed
    )
    search = GridSearchCV(LogisticRegression(max_iter=1000), {'C': [1, 10]}, cv=3)
    return 100 * search.fit(train, y_train).score(test, y_test)


def scores(name: str) -> dict[str, list[float]]:
    data = csc.io.read_edge_list(data_path(f'airports/{name}/raw/{name}-airports.edgelist'))
    labels = dict(
        np.loadtxt(data_path(f'airports/{name}/raw/labels-{name}-airports.txt'), str, skiprows=1)
    )
    y = np.array([labels[key] for key in data.node_names])
    log_degree = data.edge_index[0].bincount().log()[:, None]
    walks = [csc.fit(csc.presets.node2vec(data), 1, seed=seed).vectors for seed in range(2)]
    methods = {
        'log degree': lambda seed: log_degree,
        'node2vec': lambda seed: walks[seed % 2],
        'Roles': lambda seed: csc.models.Roles(seed=seed)(data).vectors,
    }
    return {
        method: [accuracy(make(s).numpy(), y, s) for s in range(SEEDS)]
        for method, make in methods.items()
    }


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting('scikit-learn')
    print_row(['Vectors', 'Brazil', 'Europe', 'USA', 'Mean', 'Target'], header=True)
    with threadpool_limits(1, 'blas'):
        results = [scores(name) for name in ('brazil', 'europe', 'usa')]
    for method in results[0]:
        mean, base = (np.mean([each[key] for each in results]) for key in (method, 'log degree'))
        target = verdict(f'{mean - base:.1f} points above log degree, at least 4', mean - base >= 4)
        cells = (mean_and_spread(each[method]) for each in results)
        print_row([method, *cells, f'{mean:.1f}', target if method == 'Roles' else ''])


if __name__ == '__main__':
    main()
