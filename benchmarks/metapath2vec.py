"""metapath2vec on DBLP and ACM, beside gensim on walks of the same metapaths and PyG's model.

Each gets 10 walks of 80 nodes from each start for each metapath, a reach of 5 nodes, 5 negatives
and 128 dimensions. gensim's time leaves out its walks.
"""

import argparse
from functools import partial

import gensim
import numpy as np
import torch
from torch_geometric.nn import MetaPath2Vec
from torch_geometric.transforms import ToUndirected

import pyg_csc as csc
from benchmarks.harness import THREADS, data_path, print_row, print_setting, timed, verdict
from examples.metapath2vec import probe, read

METAPATHS = {'dblp': ['apa', 'apcpa', 'aptpa'], 'acm': ['pap', 'psp']}


def ours(data, paths, seed, epochs=None):
    def work():
        return csc.fit(csc.presets.metapath2vec(data, metapath=paths), epochs, seed=seed)

    seconds, emb = timed(work)
    return seconds, emb.of_type(paths[0][0]).vectors.numpy()


def with_gensim(data, paths, seed):
    samples = csc.loader.MetaPathWalks(data, paths)
    units = np.random.default_rng(seed).permutation(samples._num_units)
    nodes, offsets = samples._walks(units, seed, 0)
    walks = [
        each.tolist() for each in np.split(np.array(samples.keys, object)[nodes], offsets[1:-1])
    ]
    settings = {'window': 5, 'min_count': 1, 'sg': 1, 'epochs': 1, 'workers': THREADS, 'seed': seed}
    seconds, model = timed(lambda: gensim.models.Word2Vec(walks, vector_size=128, **settings))
    return seconds, model.wv[[key for key in samples.keys if key[0] == paths[0][0]]]


def with_pyg(data, paths, seed):
    """It takes one metapath, so it gets all of them end to end. The rest is PyG's own example."""
    edges, nodes = ToUndirected()(data).edge_index_dict, [n for path in paths for n in path[:-1]]
    by_ends = {kind[::2]: kind for kind in edges}
    metapath = [by_ends[ends] for ends in zip(nodes, [*nodes[1:], nodes[0]], strict=True)]

    def work():
        model = MetaPath2Vec(edges, 128, metapath, 79, 6, 2 * len(paths), 5, sparse=True)
        optimizer = torch.optim.SparseAdam(list(model.parameters()), lr=0.01)
        for _ in range(5):
            for positive, negative in model.loader(batch_size=32, shuffle=True):
                optimizer.zero_grad()
                model.loss(positive, negative).backward()
                optimizer.step()
        return model(nodes[0]).numpy(force=True)

    torch.manual_seed(seed)
    return timed(work)


def one_epoch(seeds: int) -> None:
    """One metapath and one epoch each. Ours has 2 walks from a node, and gensim's 10."""
    folder, paths = data_path('heco/dblp'), [list('apcpa')]
    for label, method in {'gensim': with_gensim, 'metapath2vec': partial(ours, epochs=1)}.items():
        seconds, vectors = zip(*(method(read(folder), paths, s) for s in range(seeds)), strict=True)
        scores = [f'{each:.1f}%' for each in np.mean([probe(folder, x) for x in vectors], axis=0)]
        print_row(['dblp, an epoch of APCPA', label, f'{np.median(seconds):.1f} s', *scores, ''])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seeds', type=int, default=3, help="PyG's model is slow, and gets one")
    parser.add_argument('--no-pyg', action='store_true')
    options = parser.parse_args()
    torch.set_num_threads(THREADS)
    print_setting('gensim', 'torch_geometric')
    print_row(['Data', 'Method', 'Time', '20 a class', '40', '60', 'Target'], header=True)
    one_epoch(options.seeds)
    for name, letters in METAPATHS.items():
        folder, paths, found = data_path(f'heco/{name}'), list(map(list, letters)), {}
        data = read(folder)
        csc.fit(csc.presets.metapath2vec(data, metapath=paths, walk_length=3), 1)  # Compiles.
        peers = {'gensim': with_gensim} | ({} if options.no_pyg else {'PyG': with_pyg})
        for label, method in (peers | {'metapath2vec': ours}).items():
            runs = [method(data, paths, s) for s in range(1 if label == 'PyG' else options.seeds)]
            seconds = np.median([each for each, _ in runs])
            scores, target = np.mean([probe(folder, x) for _, x in runs], axis=0), ''
            if method is ours:
                best, its_seconds = max(found.values())
                is_met = scores.mean() >= best and 4 * seconds <= its_seconds
                target = verdict('as accurate as the better, at 4x its speed', is_met)
            found[label] = scores.mean(), seconds
            print_row([name, label, f'{seconds:.1f} s', *(f'{s:.1f}%' for s in scores), target])


if __name__ == '__main__':
    main()
