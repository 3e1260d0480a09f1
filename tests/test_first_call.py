"""Small work compiles nothing, and gives exactly what the compiled loops give."""

import os
import pty
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data

import pyg_csc as csc
from pyg_csc._numba import alias, close_pairs, jit, random
from pyg_csc._numba.interpreter import interpret
from pyg_csc.wl.compiled import refine_compiled
from pyg_csc.wl.graph import to_graph
from tests.helpers import multigraphs, topic_sentences


@contextmanager
def uncompiled():
    """Every loop that may be interpreted is."""
    compiled, names = jit._EntryPoint.__call__, set()

    def call(loop, *args):
        if not hasattr(loop, 'measure'):
            return compiled(loop, *args)
        names.add(loop.py_func.__name__)
        return interpret(loop.py_func, *args)

    with mock.patch.object(jit._EntryPoint, '__call__', call):
        yield names


def assert_agree(work, *loops):
    with uncompiled() as names:
        found = work()
    assert names >= set(loops)
    with mock.patch.object(jit._EntryPoint, '_is_small', return_value=False):
        np.testing.assert_equal(found, work())


def colours(data, direction):
    conv, x = csc.nn.WLConv(), torch.arange(data.num_nodes) % 3 - 1
    coloring = csc.wl.refine(data, direction=direction)
    hashed = csc.transforms.AddWLColors(2, hashed=True)(data.clone())
    return [
        [coloring.color_at(i).tolist() for i in range(coloring.num_rounds + 1)],
        [csc.wl.fingerprint(data), hashed.wl_color.tolist()],
        [conv(x, data.edge_index).tolist(), conv.freeze()(-x, data.edge_index).tolist()],
    ]


@settings(max_examples=40)
@given(multigraphs(), st.sampled_from(['in', 'out', 'both']))
def test_colours_and_fingerprints(data, direction):
    assert_agree(lambda: colours(data, direction))


@pytest.mark.parametrize('has_labels', [False, True])
def test_rounds_that_pull_hash_and_collide(has_labels):
    hubs = torch.randint(3, (1, 150)).expand(2, -1) + torch.tensor([[0], [3]])
    edges = torch.cat([torch.randint(300, (2, 600)), hubs], dim=1)
    edges = torch.cat([edges, edges + 300], dim=1)  # Each node has a twin to be compared with.
    label = (torch.arange(750) % 3 * 2**20).repeat(2) if has_labels else None
    data, graph = (
        Data(edge_index=edges, edge_attr=label, num_nodes=600),
        to_graph(edges, None, label, 600),
    )
    assert_agree(lambda: colours(data, 'both'), '_pull', '_run', 'stable_names', 'rename_all')
    assert_agree(lambda: refine_compiled(graph, 'both', 600, 1).color.tolist())


@pytest.mark.slow
def test_reading_and_seeded_training(write):
    path = write('\n'.join(map(' '.join, topic_sentences(40))) + '\r\n\n日本語の 漢字\té\n')
    weighted = Data(edge_index=torch.randint(9, (2, 40)), edge_weight=torch.rand(40), num_nodes=9)

    def work():
        corpus = csc.io.read_text(path, min_count=1)
        models = (
            csc.presets.word2vec(corpus, 16, subsample=0.01),
            csc.presets.node2vec(weighted, 16),
        )
        return [list(corpus.vocab), *(csc.fit(m, 2, seed=0).vectors.numpy() for m in models)]

    assert_agree(work, 'find_pieces', 'expand', 'subsample', 'build', 'cumulate', '_number')


@pytest.mark.parametrize('seed', [0, 2**63 - 1])
def test_draws(seed):
    share = np.random.default_rng(seed).dirichlet(np.full(50, 0.1))
    assert_agree(lambda: alias.build(share), 'build')
    assert_agree(lambda: random.permutation_slice(2**40 + 3, 7, 30, seed), 'permutation_slice')


def test_close_pairs():
    point = np.random.default_rng(0).integers(4, size=(60, 3)) / 7
    point = point[point[:, 0].argsort()]
    given = point, np.linspace(0, 0.1, 60), point[:, 0].copy(), np.zeros(60, np.int64), 3.0
    assert_agree(lambda: close_pairs.count_close(*given), '_count_close', '_runs')


def test_many_small_calls_end_in_compiling(monkeypatch):
    calls = []
    monkeypatch.setattr(jit, 'interpret', lambda *args: calls.append(args) or interpret(*args))
    monkeypatch.setattr(jit.Path, 'glob', lambda *_: [])  # As with an empty cache.
    monkeypatch.setattr(alias.build, 'allowance', 1000)
    for _ in range(9):
        alias.build(np.full(200, 1 / 200))
    assert len(calls) == 3


def test_compiling_needs_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, 'stderr', object())
    jit._Notice().on_start(mock.Mock(data={'dispatcher': alias.build}))
    monkeypatch.setattr(sys, 'stderr', terminal := mock.Mock())
    jit._Notice().on_start(mock.Mock(data={'dispatcher': alias.build}))
    assert 'compiling' in terminal.write.call_args_list[0].args[0]


@pytest.mark.slow
def test_a_first_command_compiles_only_what_is_large_and_says_so_once(write, tmp_path):
    def at_a_terminal(*arguments):
        reader, terminal = pty.openpty()
        environment = os.environ | {'NUMBA_CACHE_DIR': str(tmp_path / 'cache')}
        command = [sys.executable, '-X', 'importtime', '-m', 'pyg_csc', *map(str, arguments)]
        with subprocess.Popen(command, env=environment, stderr=terminal) as process:
            os.close(terminal)
            chunks = []
            with pytest.raises(OSError, match='Input/output'):  # Once the command has ended.
                chunks.extend(iter(lambda: os.read(reader, 1 << 16), None))
        os.close(reader)
        assert process.returncode == 0
        return b''.join(chunks).decode()

    assert 'compiling' not in at_a_terminal('color', write('a,b\nb,c\nc,a\nc,d\n', 'graph.csv'))
    assert list(tmp_path.rglob('*.nbi')) == []
    text = write('\n'.join(map(' '.join, topic_sentences(100))))
    first, second = (at_a_terminal('embed', text, '-o', tmp_path / 'out.txt') for _ in range(2))
    assert (first.count('This happens once'), second.count('compiling')) == (1, 0)
    assert not {'sympy', 'pandas', 'sklearn', 'networkx'} & set(second.split())
