"""A run is used again only for the same work."""

import functools
import importlib
import json
import math
import os
import random
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from torch_geometric.nn import GCN, GIN, GCNConv, Sequential

from pyg_csc._benchmark.object_hashes import digest
from pyg_csc.audit import benchmark
from tests.benchmark.cases import QUICK, shapes, without_times
from tests.helpers import communities

LIMITS = {'step': 5}


@pytest.fixture
def data():
    return communities().update({'x': torch.randn(200, 4), 'y': torch.randn(200)})


@pytest.fixture
def train(data, tmp_path):
    """Gives a model's score and whether it was found, checked against a call with no folder."""

    def train(model, graph=data):
        options = QUICK | {'epochs': 8, 'baselines': [], 'folds': [(range(150), range(150, 200))]}
        result, plain = (
            benchmark({'mine': model}, graph, folder=folder, **options)
            for folder in (tmp_path / 'kept', None)
        )
        assert not result.errors
        assert without_times(result) == without_times(plain)
        return result.runs[0]['test'], bool(result.settings['num_resumed'])

    return train


class Late(GCN):
    """From some step on it is another model, which a few steps cannot show."""

    def __init__(self, limit):
        super().__init__(4, 8, 2, 1)
        self._limit, self._steps = limit, 0

    def forward(self, x, edge_index):
        self._steps += self.training
        return super().forward(x, edge_index) * (0.5 if self._steps > self._limit() else 1)


def with_global(value):
    LIMITS['step'] = 4 + value
    return lambda: Late(lambda: LIMITS['step'])


def with_class(value):
    kind = type('Limit', (), {'step': 4 + value})
    return lambda: Late(lambda: kind.step)


def with_environment(value):
    os.environ['PYG_CSC_TEST_ACT'] = ('tanh', 'sigmoid')[value]
    return lambda: GCN(4, 8, 2, 1, act=lambda x: getattr(x, os.environ['PYG_CSC_TEST_ACT'])())


def with_weights(value):
    torch.manual_seed(0)
    model = GCN(4, 8, 2, 1)
    weight = model.convs[1].lin.weight
    weight.data = weight.data.flip(1) if value else weight.data
    return model


VARIANTS = {
    'activation': lambda i: lambda: GCN(4, 8, 2, 1, act=('tanh', 'sigmoid')[i]),
    'function': lambda i: functools.partial(GCN, act=(torch.tanh, torch.sigmoid)[i]),
    'closure': lambda i: lambda: Late(lambda: 4 + i),
    'default': lambda i: lambda: Late(lambda limit=4 + i: limit),
    'dictionary': lambda i: lambda: Late(functools.partial(dict.get, {'a': 4 + i}, 'a')),
    'array': lambda i: lambda: Late(np.array([4 + i]).item),
    'global': with_global,
    'class attribute': with_class,
    'environment': with_environment,
    'permuted weights': with_weights,
}


@pytest.mark.parametrize('name', VARIANTS)
@pytest.mark.slow
def test_models_that_differ_in_one_thing(train, name, monkeypatch):
    monkeypatch.setenv('PYG_CSC_TEST_ACT', '')
    (first, found), (second, found_second) = (train(VARIANTS[name](i)) for i in (0, 1))
    assert (found, found_second, first == second) == (False, False, False)
    assert train(VARIANTS[name](0)) == (first, True)


@pytest.mark.parametrize('line', ['import limits_helper', 'pass'])
def test_an_edited_helper_module(train, write, monkeypatch, tmp_path, line):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, 'dont_write_bytecode', True)
    found = []
    for text in ('4', '5', '5  # A comment changes nothing.'):
        write(f'def limit():\n    return {text}\n', 'limits_helper.py')
        monkeypatch.delitem(sys.modules, 'limits_helper', raising=False)
        helper = importlib.import_module('limits_helper')
        scope = {'Late': Late} | ({'limits_helper': helper} if line == 'pass' else {})
        exec(f'def make():\n    {line}\n    return Late(lambda: limits_helper.limit())', scope)
        found.append(train(scope['make']))
    assert found[0][0] != found[1][0] == found[2][0]
    assert [each[1] for each in found] == [False, False, True]


@pytest.mark.parametrize('container', [np.array, list])
def test_permuted_labels_in_any_container(train, data, container):
    labels = data.y.tolist()
    found = [train(GCN, data.update({'y': container(y)})) for y in (labels, labels[::-1], labels)]
    assert found[0][0] == found[2][0] != found[1][0]
    assert [each[1] for each in found] == [False, False, True]


@pytest.mark.parametrize(
    'container',
    [
        lambda rows: torch.tensor(rows).bfloat16(),
        lambda rows: torch.tensor(rows).to_sparse_csr(),
        lambda rows: {'nested': [np.array(rows, object)]},
        lambda rows: {str(row) + str(i) for i, row in enumerate(rows)},
        scipy.sparse.csr_array,
        pd.DataFrame,
    ],
)
def test_a_hash_follows_the_contents(container):
    rows = [[i, 1] for i in range(100)]
    moved = [*rows[:50], rows[51], rows[50], *rows[52:]]
    assert digest(container(rows)) == digest(container(rows)) != digest(container(moved))


def test_two_entries_never_share_a_run(tmp_path):
    options = QUICK | {'folds': 2, 'baselines': [], 'folder': tmp_path}
    assert benchmark({'a': GCN, 'b': GCN}, shapes(), **options).settings['num_resumed'] == 0
    assert len(list(tmp_path.glob('runs/*'))) == 4


def test_two_of_pygs_sequential_models_keep_their_own_code(tmp_path):
    def make(in_channels, last):
        layers = [(GCNConv(in_channels, 2), 'x, edge_index -> x'), torch.nn.Linear(2, 2), *last]
        return Sequential('x, edge_index', layers)

    broken = (lambda x: 1 / 0, 'x -> x')
    models = {'a': functools.partial(make, last=[]), 'b': functools.partial(make, last=[broken])}
    for expected in (0, 2):
        with pytest.warns(UserWarning, match='b failed'):
            result = benchmark(models, shapes(), folds=2, baselines=[], folder=tmp_path, **QUICK)
        assert (list(result.errors), result.settings['num_resumed']) == (['b'], expected)


def test_draws_from_the_global_generators_are_seeded_and_put_back(train):
    def noisy():
        size = random.random()
        return GCN(4, 8, 2, 1, act=lambda x: x * size * random.random() * np.random.rand())  # noqa: NPY002

    found = [(train(noisy)[1], random.random(), np.random.rand()) for _ in range(2)]  # noqa: NPY002
    assert [first != second for first, second in zip(*found, strict=True)] == [True] * 3


@pytest.mark.parametrize(
    ('act', 'reason'),
    [
        (lambda x: x * np.random.default_rng().random(), 'two trials from one seed differed'),
        (lambda x, lock=threading.Lock(): x, 'a lock at .* cannot be read'),  # noqa: B008
    ],
)
def test_what_cannot_be_shown_the_same_is_trained_again(tmp_path, act, reason):
    options = QUICK | {'folds': 2, 'baselines': ['wl'], 'folder': tmp_path}
    for expected in (0, 2):
        with pytest.warns(UserWarning, match=reason):
            result = benchmark({'a': functools.partial(GCN, act=act)}, shapes(), **options)
        assert (result.errors, result.settings['num_resumed']) == ({}, expected)


def test_a_damaged_or_old_run_is_not_taken(train, tmp_path):
    score, _ = train(GCN)
    (path,) = tmp_path.glob('kept/runs/*')
    run = json.loads(path.read_text())
    old = {key: value for key, value in run.items() if key != 'checksum'}
    for text in (json.dumps(run | {'test': 0.5}), json.dumps(old), '[]', '{"te'):
        path.write_text(text)
        assert train(GCN) == (score, False)


class Mortal(GIN):
    steps_left = math.inf

    def forward(self, x, edge_index):
        Mortal.steps_left -= self.training
        if Mortal.steps_left < 0:
            raise KeyboardInterrupt
        return super().forward(x, edge_index)


@pytest.mark.slow
def test_a_killed_run_goes_on_and_a_changed_one_starts_anew(tmp_path, monkeypatch):
    options = QUICK | {'folds': 3, 'baselines': ['gcn'], 'folder': tmp_path}
    expected = without_times(benchmark(Mortal, shapes(), **options | {'folder': None}))
    monkeypatch.setattr(Mortal, 'steps_left', 9)  # Two trials of three steps, and a run of two.
    with pytest.raises(KeyboardInterrupt):
        benchmark(Mortal, shapes(), **options)
    Mortal.steps_left = math.inf
    result = benchmark(Mortal, shapes(), **options)
    assert (without_times(result), result.settings['num_resumed']) == (expected, 3)
    assert benchmark({'Mortal': GCN}, shapes(), **options).settings['num_resumed'] == 3
    assert benchmark(Mortal, shapes(), **options | {'epochs': 3}).settings['num_resumed'] == 0
    assert benchmark(Mortal, shapes()[::-1], **options).settings['num_resumed'] == 0


SCRIPT = """
import sys, torch
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GAT, MessagePassing
from pyg_csc.audit import benchmark

class Own(MessagePassing):
    def __init__(self, in_channels):
        super().__init__()
        self.lin, self.kinds = torch.nn.LazyLinear(4), {'a', 'b', 'c'}
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=self.lin(x))
    def message(self, x_j):
        return x_j * len(self.kinds)

result = benchmark([GAT, Own], KarateClub(), epochs=2, seeds=1, folder=sys.argv[1])
print(result.settings['num_resumed'], [run['test'] for run in result.runs])
"""


@pytest.mark.slow
def test_another_process_finds_every_run(write, tmp_path):
    line = [sys.executable, '-W', 'error:Own', write(SCRIPT, 'script.py'), tmp_path / 'kept']
    first, second = (subprocess.check_output(line, text=True).split(' ', 1) for _ in range(2))
    assert (first[0], second) == ('0', ['8', first[1]])
