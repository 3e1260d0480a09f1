"""Our whole command against the training calls of fastnode2vec and PecanPy."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import fastnode2vec
import numpy as np
import scipy.io
import scipy.sparse
from gensim.models import KeyedVectors

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    print_row,
    print_setting,
    run_command,
    timed,
    verdict,
)

# Each graph with the p and q that the node2vec paper found best for it.
GRAPHS = {
    'blogcatalog': ('blogcatalog/blogcatalog.mat', 0.25, 0.25),
    'wikipedia_pos': ('wikipedia_pos/POS.mat', 4.0, 0.5),
}

PECANPY = """
import sys, time
import numba, numpy as np
from pecanpy.pecanpy import SparseOTF
edges, output, p, q, threads, weighted = sys.argv[1:]
numba.set_num_threads(int(threads))
graph = SparseOTF(p=float(p), q=float(q), workers=int(threads), random_state=0)
graph.read_edg(edges, weighted=weighted == 'True', directed=False)
start = time.perf_counter()
vectors = graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10, epochs=1)
print(time.perf_counter() - start)
np.save(output, vectors[np.argsort(np.array(graph.nodes, int))])
"""


def macro_f1(vectors: np.ndarray, labels: np.ndarray) -> str:
    """One-against-rest on half the nodes; a test node is given its true number of labels."""
    score = csc.metrics.node_classification(vectors, labels)
    return f'{score.macro:.3f} ± {score.macro_std:.3f}'


def run_fastnode2vec(rows: list[tuple], p: float, q: float) -> tuple[float, KeyedVectors]:
    graph = fastnode2vec.Graph(rows, directed=False, weighted=len(rows[0]) == 3, verbose=False)
    graph.generate_random_walk(80, p, q, np.int64(0))  # Its compilation is not timed either.
    model = fastnode2vec.Node2Vec(
        graph, dim=128, walk_length=80, window=10, p=p, q=q, workers=THREADS
    )
    return timed(lambda: model.train(epochs=10, verbose=False))[0], model.wv  # 10 walks a node.


def compare(name: str, pecanpy: str | None, folder: Path) -> None:
    file, p, q = GRAPHS[name]
    content = scipy.io.loadmat(data_path(file))
    upper, labels = scipy.sparse.triu(content['network']), content['group'].toarray() > 0
    weighted = bool((upper.data != 1).any())
    columns = [upper.row.astype(str), upper.col.astype(str), upper.data][: 2 + weighted]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    keys = list(map(str, range(len(labels))))
    edges, output = folder / 'graph.edgelist', folder / 'vectors.txt'
    edges.write_text(''.join('\t'.join(map(str, row)) + '\n' for row in rows))

    flags = f'--model node2vec --dim 128 --window 10 --p {p} --q {q} --epochs 1 --threads {THREADS}'
    command = ['embed', edges, '-o', output, *flags.split()]
    run_command(*command, '--walks-per-node', 1, '--walk-length', 3)  # Fills the cache.
    seconds, _ = run_command(*command, '--walks-per-node', 10, '--walk-length', 80)
    score = macro_f1(KeyedVectors.load_word2vec_format(output)[keys], labels)
    print_row([name, 'pyg_csc', f'{seconds:.1f} s', score, ''])

    peer_seconds, vectors = run_fastnode2vec(rows, p, q)
    ratio = peer_seconds / seconds
    print_row(
        [
            name,
            'fastnode2vec',
            f'{peer_seconds:.1f} s',
            macro_f1(vectors[keys], labels),
            f'{ratio:.1f}x',
        ]
    )
    pmi = [
        'embed',
        edges,
        '-o',
        output,
        *f'--model pmi --window 10 --dim 128 --threads {THREADS}'.split(),
    ]
    pmi_seconds, _ = run_command(*pmi)
    pmi_score = macro_f1(KeyedVectors.load_word2vec_format(output)[keys], labels)
    print_row(
        [
            name,
            'pyg_csc, pmi',
            f'{pmi_seconds:.1f} s',
            pmi_score,
            f'{peer_seconds / pmi_seconds:.1f}x fastnode2vec',
        ]
    )
    if pecanpy:
        arguments = map(str, [edges, folder / 'peer.npy', p, q, THREADS, weighted])
        peer_seconds = float(subprocess.check_output([pecanpy, '-c', PECANPY, *arguments]))
        peer_score = macro_f1(np.load(folder / 'peer.npy'), labels)
        print_row(
            [name, 'PecanPy', f'{peer_seconds:.1f} s', peer_score, f'{peer_seconds / seconds:.1f}x']
        )
    if name == 'blogcatalog':
        is_met = ratio >= 3 and float(score.split()[0]) >= 0.25
        print_row([name, verdict('3x fastnode2vec, macro-F1 0.25', is_met), '', '', ''])
        is_met = peer_seconds >= 5 * pmi_seconds and float(pmi_score.split()[0]) >= 0.28
        print_row([name, verdict('pmi 5x fastnode2vec, macro-F1 0.28', is_met), '', '', ''])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--graph', choices=GRAPHS, nargs='+', default=list(GRAPHS))
    parser.add_argument('--pecanpy', metavar='PYTHON', help='an interpreter that has PecanPy')
    options = parser.parse_args()
    print_setting('fastnode2vec', 'gensim')
    print_row(['Graph', 'Tool', 'Time', 'Macro-F1', 'Our speed'], header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.graph:
            compare(name, options.pecanpy, Path(folder))


if __name__ == '__main__':
    main()
