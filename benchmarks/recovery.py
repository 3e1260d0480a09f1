"""Metric recovery: planted points, MNIST's digits, and a survey of word associations."""

import argparse
import gzip
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from matplotlib.figure import Figure
from scipy.spatial import procrustes
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import TSNE, Isomap
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    mean_and_spread,
    print_row,
    print_setting,
    timed,
    verdict,
)
from benchmarks.images import mnist

MODELS = {
    'Regression': csc.models.MetricRegression,
    'GloVe': csc.models.GloVe,
    'GloVe, distance form': partial(csc.models.GloVe, form='distance'),
    'SNE': csc.models.SNE,
    'Positive PMI': csc.models.PMI,
    'Centred PMI': partial(csc.models.PMI, centered=True),
}


def planted(_: argparse.Namespace) -> None:
    points = [np.random.default_rng(seed).random((100, 2)) for seed in range(10, 15)]
    counts = [csc.datasets.gaussian_walk(each, 0.3, 20_000) for each in points]
    print(
        f'{1 - np.mean([each.num_edges for each in counts]) / 100**2:.0%} of the counts are zero.\n'
    )
    print_row(['Model', 'Procrustes disparity', 'Target'], header=True)
    for name, make in MODELS.items():
        errors = [
            procrustes(c.pos.numpy(), csc.fit(make(c, 2), seed=0).vectors.numpy())[2]
            for c in counts
        ]
        target = verdict('0.02', max(errors) <= 0.02) if name == 'Regression' else ''
        print_row([name, mean_and_spread(errors, 4), target])


def roll(_: argparse.Namespace) -> None:
    """2,000 points to fit, and 500 new ones. The truth is the edge length and the height."""
    points, angle = make_swiss_roll(2500, random_state=1)
    flat = np.c_[(angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2, points[:, 1]]
    methods = {
        'WalkEmbedding': csc.manifold.WalkEmbedding(kernel='gaussian', random_state=0),
        'Isomap, 20 neighbours': Isomap(n_neighbors=20),
    }
    print_row(['Method', 'Procrustes disparity', 'Of new points'], header=True)
    for name, method in methods.items():
        fitted, new = method.fit_transform(points[:2000]), method.transform(points[2000:])
        errors = procrustes(flat[:2000], fitted)[2], procrustes(flat[2000:], new)[2]
        print_row([name, *(f'{each:.4f}' for each in errors)])


def digits(options: argparse.Namespace) -> None:
    images, labels = mnist()[0]
    x = images.reshape(len(images), -1) / np.float32(255)
    walks = partial(csc.manifold.WalkEmbedding, random_state=0)
    walks().fit(x[:100])  # Compiles.
    methods = {
        'PCA': PCA(2),
        't-SNE': TSNE(random_state=0, n_jobs=THREADS),
        'WalkEmbedding': walks(),
        'WalkEmbedding, unweighted': walks(weighted=False),
        "The paper's model": walks(kernel='gaussian', weighted=False, window=2, epochs=30),
    }
    print_row(['Method', 'Time', 'Purity', 'Target'], header=True)
    found = {name: timed(partial(method.fit_transform, x)) for name, method in methods.items()}
    for name, (seconds, points) in found.items():
        purity = csc.metrics.purity(points, labels)
        target = verdict('0.85, faster than t-SNE', purity >= 0.85 and seconds < found['t-SNE'][0])
        print_row(
            [
                name,
                f'{seconds:.1f} s',
                f'{purity:.3f}',
                target if name not in ('PCA', 't-SNE') else '',
            ]
        )
    if options.picture:
        figure = Figure(figsize=(12, 4), layout='constrained')
        for ax, name in zip(
            figure.subplots(1, 3), ("The paper's model", 'WalkEmbedding', 't-SNE'), strict=True
        ):
            title = f'{name}: purity {csc.metrics.purity(found[name][1], labels):.2f}'
            csc.plot.draw_embedding(found[name][1], labels, title=title, ax=ax)
            ax.get_legend().set_visible(name == 't-SNE')
        figure.savefig(options.picture, dpi=85)


def associations() -> Data:
    """How many people answered each cue with each word, in both directions."""
    ids: dict[str, int] = defaultdict(lambda: len(ids))
    rows = []
    for path in sorted(data_path('usf_norms').glob('*.gz')):
        for line in gzip.decompress(path.read_bytes()).decode('latin-1').splitlines():
            fields = [field.strip() for field in line.split(',')]
            if len(fields) > 6 and fields[4].isdigit():
                rows.append(
                    (
                        ids[fields[0].lower()],
                        ids[fields[1].lower()],
                        int(fields[4]),
                        float(fields[5]),
                    )
                )
    table = torch.tensor(rows).T
    edges = table[:2].long()
    return Data(
        edge_index=torch.cat([edges, edges.flip(0)], 1),
        edge_weight=table[2].repeat(2),
        strength=table[3],
        node_names=list(ids),
        num_nodes=len(ids),
    )


def isomap(graph: Data, dim: int) -> csc.data.Embeddings:
    """The paper's: shortest paths under -ln(strength / the greatest), then classical scaling."""
    length = 1e-6 - (graph.strength / graph.strength.max()).log()
    matrix = scipy.sparse.csr_array(
        (length, tuple(graph.edge_index[:, : len(length)].int().numpy())), (graph.num_nodes,) * 2
    )
    distance = scipy.sparse.csgraph.dijkstra(matrix, directed=False).astype(np.float32)
    with warnings.catch_warnings(action='ignore'):
        scaling = KernelPCA(dim, kernel='precomputed', eigen_solver='arpack', random_state=0)
        return csc.data.Embeddings(graph.node_names, scaling.fit_transform(-(distance**2) / 2))


def survey(_: argparse.Namespace) -> None:
    graph = associations()
    google = csc.io.read_questions(data_path('word_eval/questions-words.txt'))
    semantic = [question for question in google if not question.section.startswith('gram')]
    print(f'{graph.num_nodes:,} words, {graph.num_edges // 2:,} associations.\n')
    print_row(['Method', 'Cosine', 'Euclidean', 'Answered'], header=True)
    methods = {
        'Isomap': partial(isomap, graph, 100),
        'Regression': lambda: csc.fit(csc.models.MetricRegression(graph), seed=0),
        'SNE': lambda: csc.fit(csc.models.SNE(graph), seed=0),
        'PMI of walks, window 3': lambda: csc.fit(csc.models.PMI(graph, walk_window=3)),
    }
    for name, embed in methods.items():
        vectors = embed()
        scores = [
            csc.metrics.analogies(vectors, semantic, distance=d) for d in ('cosine', 'euclidean')
        ]
        print_row(
            [
                name,
                *(f'{s.accuracy:.1%}' for s in scores),
                f'{scores[0].num_answered} of {len(semantic):,}',
            ]
        )
    print({name: section.num_answered for name, section in scores[0].sections.items()})


def main() -> None:
    parts = {'planted': planted, 'roll': roll, 'mnist': digits, 'survey': survey}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=parts, nargs='+', default=list(parts))
    parser.add_argument('--picture', type=Path, help='where to draw the digits')
    options = parser.parse_args()
    torch.set_num_threads(THREADS)
    print_setting('scikit-learn')
    for part in options.part:
        parts[part](options)
        print()


if __name__ == '__main__':
    main()
