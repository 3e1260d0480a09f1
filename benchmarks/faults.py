"""Kills, Ctrl-C and garbled files, for longer than the tests can afford. POSIX only."""

import argparse
import faulthandler
import os
import random
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import print_row, print_setting, timed, verdict
from benchmarks.wikipedia import corpus_file
from tests.io.test_variants import SEEDS, matlab_file

PIECES = [
    *b'0 9 , ; " # . - e | : nan inf 1e99 99999999999 sep= \x00 \xff \xff\xfe'.split(),
    b' ',
    b'\n',
    b'\r',
    b'\t',
]
GRAPHML = '\n'.join(nx.generate_graphml(nx.Graph([('a', 'b', {'weight': 2.0})]))).encode()


def kills(folder: Path, _: float) -> None:
    """A process that does nothing but train, checkpoint and write vectors is killed 50 times."""
    torch.set_num_threads(1)
    corpus, run, output = (
        csc.io.read_text(corpus_file(1000)),
        folder / 'run',
        folder / 'vectors.txt',
    )
    train = partial(csc.fit, epochs=200, seed=0, checkpoint=run, checkpoint_every=0, resume=True)
    model = csc.presets.word2vec(corpus)
    train(model, callback=lambda *_: True).save(output)
    epochs = set()
    for _kill in range(50):
        if (child := os.fork()) == 0:
            train(model, callback=lambda *_: model.embeddings().save(output))
            os._exit(0)
        time.sleep(random.uniform(0.02, 0.3))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        csc.io.read_vectors(output)
        epochs.add(csc.load(model, run).embedding.weight.sum().item())
    is_same = torch.equal(
        train(model).vectors, csc.fit(csc.presets.word2vec(corpus), 200, seed=0).vectors
    )
    print(
        f'50 kills left {len(epochs)} different checkpoints, all whole, and '
        f'{len(list(folder.glob(".*")))} temporary files.'
    )
    print(verdict('the resumed run equals an unbroken one', is_same))


def longest_wait(work: Callable[[], object], seconds: float) -> float:
    """The longest time in which Python would not have seen a signal, in a call's first seconds."""
    stamps = [time.perf_counter()]

    def tick(*_: object) -> None:
        stamps.append(time.perf_counter())
        if stamps[-1] - stamps[0] > seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        work()
    except KeyboardInterrupt:
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return max(np.diff([*stamps, time.perf_counter()]))


def interrupts(_: Path, __: float) -> None:
    corpus = csc.io.read_text(corpus_file())
    counts = csc.transforms.TextToGraph(10)(corpus)
    large, dense = (
        Data(edge_index=torch.randint(2 * 10**6, (2, 2 * 10**7))),
        csc.io.as_graph(nx.cycle_graph(250)),
    )
    calls = {
        'read_text, 16 million tokens': partial(csc.io.read_text, corpus_file()),
        'TextToGraph of them': partial(csc.transforms.TextToGraph(10), corpus),
        'word2vec': lambda: csc.fit(csc.presets.word2vec(corpus)),
        'BERT': lambda: csc.fit(csc.presets.bert(corpus)),
        'The start of GloVe, 46 million cells': partial(csc.models.GloVe, counts),
        'refine, 20 million edges': partial(csc.wl.refine, large),
        'node2vec on them': lambda: csc.fit(csc.presets.node2vec(large, 16)),
        'PMI of them': lambda: csc.fit(csc.models.PMI(large, 16, walk_window=10)),
        '3-FWL, 250 nodes': partial(csc.wl.classes, [dense] * 2, '3-fwl'),
    }
    print_row(['Call', 'Longest wait for Ctrl-C', 'Target'], header=True)
    for name, work in calls.items():
        wait = longest_wait(work, 8)
        print_row([name, f'{wait:.2f} s', verdict('1 s', wait <= 1)])
    seconds = [
        timed(
            lambda: subprocess.run([sys.executable, '-m', 'pyg_csc', '--help'], capture_output=True)
        )[0]
        for _ in range(5)
    ]
    print(
        f'\n--help takes {statistics.median(seconds):.2f} s;',
        verdict('0.3 s', statistics.median(seconds) < 0.3),
    )


def garbled(content: bytes, draw: random.Random) -> bytes:
    for _ in range(draw.randint(1, 4)):
        start = draw.randrange(len(content) + 1)
        new = draw.choice(
            [b'', draw.choice(PIECES), draw.randbytes(draw.randint(1, 3)), content[:start]]
        )
        content = (
            content[:start] + new + content[start + draw.choice([0, 0, 1, len(new), 5, 999]) :]
        )
    return content


def fuzz(folder: Path, seconds: float) -> None:
    """Any error but a ``ValueError`` that names the file is a fault."""
    stored, model = (
        Path(__file__).parents[1] / 'tests/stored',
        csc.presets.word2vec(csc.data.Corpus([0, 1, 0, 2], [0, 4], ['red', 'fox', 'hen']), 2),
    )
    seeds = SEEDS | {
        'corpus': (csc.data.Corpus.load, (stored / 'corpus-1.safetensors').read_bytes()),
        'codebook': (csc.data.Codebook.load, (stored / 'codebook-1.safetensors').read_bytes()),
        'model': (partial(csc.load, model), (stored / 'model-1.safetensors').read_bytes()),
        'graph.mat': (csc.io.read_graphs, matlab_file()),
        'graph.graphml': (csc.io.read_graphs, GRAPHML),
        'g_A.txt': (lambda path: csc.io.read_graphs(path.parent), b'1, 2\n2, 1\n3, 4\n'),
    }
    (folder / 'g_graph_indicator.txt').write_text('1\n1\n2\n2\n')
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, -1))
    warnings.simplefilter('ignore')
    faulthandler.enable()
    print_row(['File', 'Garbled copies', 'Faults'], header=True)
    for name, (read, content) in seeds.items():
        draw, end, count, faults = random.Random(0), time.monotonic() + seconds, 0, {}
        while time.monotonic() < end:
            (folder / name).write_bytes(copy := garbled(content, draw))
            count += 1
            try:
                read(folder / name)
            except Exception as error:
                if not (isinstance(error, ValueError) and name in str(error)):
                    faults.setdefault((type(error).__name__, str(error)[:25]), copy)
        print_row([name, f'{count:,}', len(faults)])
        for fault, copy in faults.items():
            print(fault, copy[:150], file=sys.stderr)


def main() -> None:
    parts = {each.__name__: each for each in (interrupts, kills, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=parts, nargs='+', default=list(parts))
    parser.add_argument('--seconds', type=float, default=120, help='of fuzzing each kind of file')
    options = parser.parse_args()
    print_setting()
    for part in options.part:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder), options.seconds)
        print()


if __name__ == '__main__':
    main()
