"""What a user waits for on small inputs: the command's start, and one search for neighbours."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from gensim.models import KeyedVectors

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    in_turns,
    print_row,
    print_setting,
    run_command,
    run_python,
    timed,
    verdict,
)

README = Path(__file__).parents[1] / 'README.md'


def commands(folder: Path) -> None:
    text, graph, output = (folder / name for name in ('text.txt', 'graph.csv', 'vectors.txt'))
    text.write_text(''.join(f'w{i % 293}' + ' \n'[i % 10 == 9] for i in range(5000)))
    graph.write_text(''.join(f'{i},{(i + 1) % 30}\n{i},{i * i % 30}\n' for i in range(30)))
    works = {
        'embed, text': partial(run_command, 'embed', text, '-o', output),
        'embed, text, --dim 300': partial(run_command, 'embed', text, '-o', output, '--dim', 300),
        'embed, graph': partial(run_command, 'embed', graph, '-o', output),
        'color': partial(run_command, 'color', graph),
    }
    examples = re.findall(r'```python\n(.*?)```', README.read_text('utf-8'), re.DOTALL)[:3]
    works["the README's examples"] = partial(run_python, '-c', '\n'.join(examples))
    for name, work in works.items():
        turns = []
        for _ in range(3):
            with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)):
                first = work()[0]
                later = work()[0]
            turns.append((first, later, run_python('-c', 'import torch, torch_geometric')[0]))
        first, later, peer = np.median(turns, axis=0)
        base, most = (later, 2) if 'README' in name else (peer, 1.5 if name == 'color' else 4)
        target = verdict(f'at first {first - base:+.1f} s, at most {most}', first - base <= most)
        print_row([name, f'at first {first:.1f} s, then {later:.1f} s', f'{peer:.1f} s', target])


def search(size: int) -> None:
    keys = list(map(str, range(size)))
    vectors = np.random.default_rng(0).standard_normal((size, 100), np.float32)
    ours, peer, queries = csc.data.Embeddings(keys, vectors), KeyedVectors(100), keys[:100]
    peer.add_vectors(keys, vectors)
    (theirs, expected), (each, found) = in_turns(
        lambda: [peer.most_similar(key) for key in queries],
        lambda: [ours.most_similar(key) for key in queries],
    )
    together = min(timed(partial(ours.most_similar_to_each, queries))[0] for _ in range(3))
    is_same = [[k for k, _ in row] for row in found] == [[k for k, _ in row] for row in expected]
    print_row(
        [
            f'most_similar, {size:,} keys',
            f'{10 * each:.3f} ms; {10 * together:.3f} ms in a call for 100',
            f'{10 * theirs:.3f} ms',
            verdict('faster, and the same keys', is_same and each < theirs),
        ]
    )


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting('gensim')
    print_row(['Work', 'pyg_csc', 'Importing torch and PyG, or gensim', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
    for size in (2_000, 70_000, 400_000):
        search(size)


if __name__ == '__main__':
    main()
