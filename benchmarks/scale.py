"""More threads, more processes, and inputs that are large beside the memory. Linux only."""

import argparse
import contextlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import torch
from safetensors import safe_open
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import THREADS, print_row, print_setting, run_command, timed, verdict
from benchmarks.wikipedia import corpus_file
from benchmarks.word2vec import analogy_accuracy

CBOW = ['--dim', '100', '--subsample', '1e-4']


def watch(*command: object) -> tuple[float, float]:
    """The seconds that a command takes, and its peak of anonymous memory in GB."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, '-m', *map(str, command)]) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, TypeError):  # It has just ended.
                status = Path(f'/proc/{process.pid}/status').read_text()
                peak = max(peak, int(re.search(r'RssAnon:\s*(\d+)', status)[1]))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, peak * 1024 / 1e9


def power_law(num_nodes: int, num_edges: int) -> np.ndarray:
    """Edges whose ends are drawn by Chung and Lu's model, for degrees with the exponent 2.5."""
    random = np.random.default_rng(0)
    ends = (random.random((2, num_edges), np.float32).astype(np.float64) ** 3 * num_nodes).astype(
        np.int32
    )
    ends[0, :num_nodes] = np.arange(num_nodes)  # So that every node is in it.
    return random.permutation(num_nodes).astype(np.int32)[ends]


def threads(_: Path) -> None:
    """Medians of 7 turns. Two jobs that share nothing show what the second core has to give."""
    corpus = csc.io.read_text(corpus_file())

    def epoch(model: str, count: int, jobs: int = 1) -> float:
        torch.set_num_threads(count)
        models = [csc.presets.word2vec(corpus, model=model, subsample=1e-4) for _ in range(jobs)]
        with ThreadPoolExecutor(jobs) as pool:
            return timed(lambda: list(pool.map(partial(csc.fit, epochs=1), models)))[0] / jobs

    print_row(['Model', 'One thread', 'Two', 'Two separate jobs gain', 'Target'], header=True)
    for model in ('cbow', 'skipgram'):
        turns = [[epoch(model, 1), epoch(model, 2), epoch(model, 1, jobs=2)] for _ in range(7)]
        one, two, apart = np.median(turns, axis=0)
        target = verdict(f'{one / two:.2f}x, at least 1.8x', one / two >= 1.8)
        print_row([model, f'{one:.1f} s', f'{two:.1f} s', f'{one / apart:.2f}x', target])
    torch.set_num_threads(THREADS)


def steps(_: Path) -> None:
    """The torch backend on walks, in batches of 256 targets."""
    print_row(['Nodes', 'A step', 'Drawing and cutting', 'Target'], header=True)
    times = []
    for size in (10**4, 10**5, 10**6):
        edges = torch.from_numpy(power_law(size, 5 * size)).long()
        graph = Data(edge_index=torch.cat([edges, edges.flip(0)], dim=1), num_nodes=size)
        model = csc.presets.node2vec(graph, model='cbow', walks_per_node=1)
        stamps: list[float] = []

        def stamp(*_: object, stamps: list[float] = stamps) -> None:
            stamps.append(time.perf_counter())
            if len(stamps) > 400:
                raise KeyboardInterrupt

        model.register_forward_pre_hook(stamp)
        with contextlib.suppress(KeyboardInterrupt):
            csc.fit(model, seed=0, backend='torch')
        times.append((stamps[-1] - stamps[100]) / 300)
        batches = itertools.islice(model.loader(256, shuffle=True, attributes=False), 500)
        seconds, count = timed(lambda batches=batches: sum(1 for _ in batches))
        share = seconds / count / times[-1]
        target = verdict(
            f'{times[-1] / times[0]:.2f}x the step for 100x the table; under 25%',
            share < 0.25 and times[-1] < 2 * times[0],
        )
        print_row(
            [
                f'{size:,}',
                f'{1e3 * times[-1]:.1f} ms',
                f'{share:.0%}',
                target if size == 10**6 else '',
            ]
        )


def corpus(folder: Path) -> None:
    """Ten copies of the text, with ten times the minimum count, so that the tables are the same."""
    (folder / 'ten.txt').write_bytes(10 * corpus_file().read_bytes())
    command = ('pyg_csc', 'embed', '-o', folder / 'vectors.txt', *CBOW, '--threads', THREADS)
    one, ten = (
        watch(*command, corpus_file()),
        watch(*command, folder / 'ten.txt', '--min-count', 50),
    )
    print_row(['Text', 'Time', 'Anonymous memory', 'Target'], header=True)
    print_row(['once', f'{one[0]:.0f} s', f'{one[1]:.2f} GB', ''])
    slower, larger = ten[0] / one[0], ten[1] / one[1]
    target = verdict(
        f'{slower:.1f}x and {larger:.2f}x, at most 11x and 1.3x', slower <= 11 and larger <= 1.3
    )
    print_row(['ten times', f'{ten[0]:.0f} s', f'{ten[1]:.2f} GB', target])


def _large_node2vec(path: Path) -> list[float]:
    """In a process of its own. Its memory is counted from before the graph is loaded."""
    torch.set_num_threads(THREADS)
    csc.fit(csc.presets.node2vec(Data(edge_index=torch.tensor([[0, 1], [1, 0]]))), 1)
    before = psutil.Process().memory_info().rss
    graph = Data(edge_index=torch.from_numpy(np.load(path)), num_nodes=2 * 10**6)
    model = csc.presets.node2vec(graph, q=0.5, walk_length=20, walks_per_node=1)
    seconds, _ = timed(partial(csc.fit, model, 1, seed=0))
    peak = (
        int(re.search(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[1]) * 1024 - before
    )
    return [
        seconds,
        peak / 1e9,
        2 * model.embedding.weight.nbytes / 1e9,
        graph.edge_index.nbytes / 1e9,
    ]


def graph(folder: Path) -> None:
    edges = power_law(2 * 10**6, 2 * 10**7)
    np.save(folder / 'edges.npy', np.hstack([edges, edges[::-1]], dtype=np.int64))
    with ProcessPoolExecutor(1, get_context('spawn')) as pool:
        seconds, peak, tables, size = pool.submit(_large_node2vec, folder / 'edges.npy').result()
    print_row(
        ['node2vec on 2 million nodes', 'Peak memory', 'Tables', 'Graph', 'Target'], header=True
    )
    target = verdict(f'at most {tables + 3 * size:.2f} GB', peak <= tables + 3 * size)
    print_row([f'{seconds:.0f} s', *(f'{each:.2f} GB' for each in (peak, tables, size)), target])


def pmi(folder: Path) -> None:
    (folder / 'graph.edges').write_text(
        ''.join(f'{u} {v}\n' for u, v in power_law(10**6, 5 * 10**6).T.tolist())
    )
    flags = f'--model pmi --window 10 --dim 128 --threads {THREADS}'.split()
    seconds, memory = run_command(
        'embed', folder / 'graph.edges', '-o', folder / 'vectors.bin', *flags
    )
    print(f'PMI of walks on a million nodes and 5 million edges: {seconds:.0f} s, {memory:.1f} GB')


def stored_run(checkpoint: Path) -> dict:
    with safe_open(checkpoint, 'pt') as file:
        return json.loads(file.metadata()['pyg_csc'])['run']


def ranks(folder: Path) -> None:
    command = ('pyg_csc', 'embed', corpus_file(), '-o', folder / 'vectors.bin', *CBOW)
    launch = ('torch.distributed.run', '--master-addr=127.0.0.1', '--nproc-per-node')
    print_row(['CBOW', 'Time', 'Analogies', 'Exchanged', 'Target'], header=True)
    scores, times = [], []
    for name, line in {
        'one process, two threads': (*command, '--threads', 2),
        'two processes, a thread each': (*launch, 2, '-m', *command, '--threads', 1),
        'four processes': (*launch, 4, '-m', *command, '--threads', 1),
    }.items():
        checkpoint = folder / f'run{len(scores)}'
        seconds, _ = watch(*line, '--checkpoint', checkpoint)
        scores.append(analogy_accuracy(folder / 'vectors.bin'))
        run = stored_run(checkpoint)
        times.append(seconds)
        target = [
            '',
            verdict(f'{seconds / times[0]:.2f}x the time, at most 1.1x', seconds <= 1.1 * times[0]),
            verdict('within a point', scores[-1] >= scores[0] - 1),
        ][len(scores) - 1]
        sent = f'{run["bytes_exchanged"] / 1e9:.2f} GB over 5 x {run["num_blocks"]} blocks'
        print_row([name, f'{seconds:.0f} s', f'{scores[-1]:.1f}%', sent, target])


def main() -> None:
    parts = {each.__name__: each for each in (threads, steps, corpus, graph, pmi, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=parts, nargs='+', default=list(parts))
    torch.set_num_threads(THREADS)
    print_setting()
    for part in parser.parse_args().part:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder))
        print()


if __name__ == '__main__':
    main()
