"""Our default settings beside gensim's, on jobs other than analogies and node labels.

Both get the same sentences, or walks of the same kind, and the same length of a vector, window and
epochs. gensim has its own defaults for all else.
"""

import argparse
import gzip
import lzma
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import torch
from gensim.models import Word2Vec
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from benchmarks.harness import data_path, mean_and_spread, print_row, print_setting, verdict

Vectors = dict[str, np.ndarray]  # Each of length 1.
Job = Callable[[Any, int], float]  # From a tool and a seed to a score, the higher the better.


def unit(keys: Any, vectors: np.ndarray) -> Vectors:
    return dict(zip(keys, normalize(vectors), strict=True))


class Ours:
    def __init__(self, model: str) -> None:
        self.model = model

    def words(self, sentences: list[list[str]], seed: int) -> Vectors:
        corpus = csc.data.Corpus.from_sentences(sentences)
        emb = csc.fit(csc.presets.word2vec(corpus, model=self.model), 5, seed=seed)
        return unit(emb.keys, emb.vectors.numpy())

    def nodes(self, data: Data, seed: int) -> Vectors:
        emb = csc.fit(csc.presets.node2vec(data, model=self.model), seed=seed)
        return unit(emb.keys, emb.vectors.numpy())


class Gensim(Ours):
    def words(self, sentences: list[list[str]], seed: int, **options: Any) -> Vectors:
        wv = Word2Vec(sentences, sg=self.model == 'skipgram', seed=seed, workers=1, **options).wv
        return unit(wv.index_to_key, wv.vectors)

    def nodes(self, data: Data, seed: int) -> Vectors:
        start = np.random.default_rng(seed).permutation(np.tile(np.arange(data.num_nodes), 10))
        nodes, offsets = csc.sampler.RandomWalk(data)(start, seed)
        walks = [list(map(str, each.tolist())) for each in nodes.split(offsets.diff().tolist())]
        epochs = csc.presets.node2vec(data, model=self.model).schedule().epochs
        return self.words(walks, seed, vector_size=128, window=10, min_count=1, epochs=epochs)


def as_data(graph: nx.Graph) -> Data:
    data = from_networkx(graph)
    return Data(edge_index=data.edge_index, edge_weight=data.get('weight'), num_nodes=len(graph))


def heavy_neighbors(graph: nx.Graph, tool: Any, seed: int) -> float:
    """The share of a node's weight that goes to its ten nearest, over all nodes."""
    vectors = tool.nodes(as_data(graph), seed)
    x = np.stack([vectors[str(i)] for i in range(len(graph))])
    nearest = np.argsort(np.eye(len(x)) * 9 - x @ x.T)[:, :10]
    weight = nx.to_numpy_array(graph)
    return 100 * np.take_along_axis(weight, nearest, 1).sum() / weight.sum()


def valjean(tool: Any, seed: int) -> float:
    """Minus the worst rank of his three heaviest neighbours."""
    graph = nx.les_miserables_graph()
    vectors = tool.nodes(as_data(graph), seed)
    named = {name: vectors[str(i)] for i, name in enumerate(graph)}
    order = sorted(named, key=lambda name: -named[name] @ named['Valjean'])
    return -max(map(order.index, ['Cosette', 'Marius', 'Javert']))


def lastfm(name: str) -> list[list[str]]:
    with gzip.open(data_path(f'lastfm/{name}.dat.gz'), 'rt') as file:
        return [line.split()[:2] for line in file][1:]


def baskets(size: int | None, tool: Any, seed: int) -> float:
    """A user's artists in random order, in baskets of some size. One artist is held out, and is a
    hit if it is among the ten others nearest to the mean of the user's.
    """
    random, users = np.random.default_rng(seed), defaultdict(list)
    for user, artist in lastfm('user_artists'):
        users[user].append(artist)
    shuffled = [random.permutation(each).tolist() for each in users.values() if len(each) > 5]
    step = size or 10**6
    lines = [each[i : i + step] for each in shuffled for i in range(1, len(each), step)]
    vectors = tool.words(lines, seed)
    ids, x, hits = {key: i for i, key in enumerate(vectors)}, np.stack([*vectors.values()]), []
    for held, *rest in shuffled:
        own = [ids[key] for key in rest if key in ids]
        if own and held in ids:
            score = x @ x[own].mean(axis=0)
            score[own] = -np.inf
            hits.append((score > score[ids[held]]).sum() < 10)
    return 100 * np.mean(hits)


def links(edges: Callable[[], list], tool: Any, seed: int) -> float:
    """The AUC of the cosine, for a tenth of the edges against as many random pairs."""
    graph, random = (
        nx.convert_node_labels_to_integers(nx.Graph(edges())),
        np.random.default_rng(seed),
    )
    held = random.permutation(list(graph.edges))[: graph.number_of_edges() // 10]
    graph.remove_edges_from(held.tolist())
    pairs = np.r_[held, random.integers(len(graph), size=held.shape)]
    is_seen = [graph.degree[u] > 0 and graph.degree[v] > 0 for u, v in pairs]
    vectors = tool.nodes(as_data(graph), seed)
    score = [vectors[str(u)] @ vectors[str(v)] for u, v in pairs[is_seen]]
    return 100 * roc_auc_score((np.arange(len(pairs)) < len(held))[is_seen], score)


def airports() -> list:
    lines = data_path('airports/usa/raw/usa-airports.edgelist').read_text().splitlines()
    return [ends for line in lines if len(set(ends := line.split())) == 2]


def small_text(num_tokens: int, tool: Any, seed: int) -> float:
    """Vectors from a few articles of R8; the accuracy of a linear model of others' means."""
    text, rows = (
        lzma.decompress(data_path(f'textgcn/R8/R8.{part}.txt.xz').read_bytes())
        .decode()
        .splitlines()
        for part in ('clean', 'labels')
    )
    order = np.random.default_rng(seed).permutation(len(text))
    lines, y = [text[i].split() for i in order], [rows[i].split()[2] for i in order[-2000:]]
    vectors = tool.words(lines[: np.cumsum(list(map(len, lines))).searchsorted(num_tokens)], seed)
    x = [
        np.mean([vectors[w] for w in line if w in vectors] or [np.zeros(100)], 0)
        for line in lines[-2000:]
    ]
    x = normalize(x - np.mean(x, axis=0))
    return 100 * LogisticRegression(C=10, max_iter=500).fit(x[:1000], y[:1000]).score(
        x[1000:], y[1000:]
    )


JOBS: dict[str, Job] = {
    'Les Misérables, weight': partial(heavy_neighbors, nx.les_miserables_graph()),
    'Les Misérables, Valjean': valjean,
    'Karate club, weight': partial(heavy_neighbors, nx.karate_club_graph()),
    'Last.fm, whole baskets': partial(baskets, None),
    'Last.fm, baskets of 5': partial(baskets, 5),
    'Links, Last.fm friends': partial(links, partial(lastfm, 'user_friends')),
    'Links, US airports': partial(links, airports),
    'R8, 4,000 tokens': partial(small_text, 4000),
    'R8, 40,000 tokens': partial(small_text, 40_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seeds', type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print_setting('gensim', threads=1)
    print_row(['Job', 'Model', 'pyg_csc', 'gensim', 'Not behind beyond the spread'], header=True)
    for name, job in JOBS.items():
        for model in ('skipgram', 'cbow'):
            ours, theirs = (
                [job(tool(model), seed) for seed in range(options.seeds)] for tool in (Ours, Gensim)
            )
            gap = np.mean(ours) - np.mean(theirs)
            target = verdict(f'{gap:+.1f}', gap >= -max(np.std(ours), np.std(theirs)))
            print_row([name, model, mean_and_spread(ours), mean_and_spread(theirs), target])


if __name__ == '__main__':
    main()
