"""Runs in other processes, of joblib's own and of a Dask cluster."""

import contextlib
import functools
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
import torch
from torch_geometric.nn import GCN, GCNConv, MessagePassing, Sequential

from pyg_csc._benchmark.packs import pack
from pyg_csc.audit import benchmark
from tests.benchmark.cases import QUICK, blocks, shapes, without_times

SEARCH = QUICK | {
    'search': {'lr': (1e-3, 1, 'log')},
    'trials': 7,
    'epochs': 6,
    'baselines': ['gcn'],
}


class Own(MessagePassing):
    """PyG writes a module of code for it, which no worker can import."""

    def __init__(self, in_channels):
        super().__init__()
        self.lin = torch.nn.Linear(in_channels, 4)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=self.lin(x))

    def message(self, x_j):
        return x_j.tanh()


class Killer(GCN):
    """It ends the process that trains it, once for each file in its folder."""

    def __init__(self, folder):
        super().__init__(4, 8, 2)
        self.folder = folder

    def forward(self, x, edge_index):
        for life in self.folder.iterdir() if self.training else ():
            with contextlib.suppress(FileNotFoundError):
                life.unlink()
                os._exit(1)
        return super().forward(x, edge_index)


class Counted:
    """It notes each process that unpickles it."""

    def __init__(self, path):
        self.path = path

    def __setstate__(self, state):
        self.path = state['path']
        with self.path.open('a') as file:
            file.write(f'{os.getpid()}\n')


@pytest.fixture(scope='module', params=['loky', 'dask'])
def backend(request):
    if request.param == 'loky':
        yield functools.partial(joblib.parallel_config, 'loky')
        joblib.externals.loky.get_reusable_executor().shutdown()
        return
    distributed = pytest.importorskip('distributed')
    options = {'n_workers': 2, 'threads_per_worker': 1, 'dashboard_address': '127.0.0.1:0'}
    with (
        importlib.import_module('dask').config.set({'distributed.scheduler.allowed-failures': 0}),
        distributed.LocalCluster(host='127.0.0.1', **options) as cluster,
        distributed.Client(cluster),
    ):
        yield functools.partial(joblib.parallel_config, 'dask')


@pytest.mark.slow
def test_scores_do_not_depend_on_the_workers_even_if_one_dies(backend, tmp_path):
    (lives := tmp_path / 'lives').mkdir()
    data = blocks().update({'note': Counted(tmp_path / 'arrivals')})
    models = {
        'own': Own,
        'sequential': Sequential('x, edge_index', [(GCNConv(4, 4), 'x, edge_index -> x')]),
        'locked': functools.partial(GCN, act=lambda x, lock=threading.Lock(): x),  # noqa: B008
        'killer': lambda: Killer(lives),
    }
    expected = benchmark(models, data, **SEARCH)
    with backend():
        assert without_times(benchmark(models, data, jobs=2, **SEARCH)) == without_times(expected)
        arrivals = (tmp_path / 'arrivals').read_text().split()
        (lives / 'one').touch()
        assert without_times(benchmark(models, data, jobs=2, **SEARCH)) == without_times(expected)
    assert (expected.errors, list(lives.iterdir())) == ({}, [])
    assert sorted(arrivals) == sorted(set(arrivals) - {str(os.getpid())}) != []


@pytest.mark.slow
def test_a_run_that_always_kills_its_worker_costs_only_itself(backend, tmp_path):
    for life in range(100):
        (tmp_path / str(life)).touch()
    options = QUICK | {'baselines': ['gcn', 'mlp'], 'jobs': 2}
    with backend(), pytest.warns(UserWarning, match='its worker died'):
        result = benchmark({'killer': lambda: Killer(tmp_path)}, blocks(), **options)
    assert (list(result.errors), len(result.differences())) == (['killer'], 1)


SCRIPT = """
import importlib
import json, sys
from torch_geometric.datasets import KarateClub
from pyg_csc.audit import benchmark

options = {'trials': 10, 'epochs': 20, 'baselines': ['gcn', 'mlp'], 'hidden_channels': 8}
result = benchmark([], KarateClub(), folder=sys.argv[1], jobs=2, **options)
print(json.dumps([result.settings['num_resumed'], [run | {'seconds': 0} for run in result.runs]]))
"""


@pytest.mark.slow
def test_a_call_that_is_killed_during_a_search_ends_with_the_same_table(write, tmp_path):
    from torch_geometric.datasets import KarateClub

    line = [sys.executable, write(SCRIPT, 'script.py'), tmp_path / 'kept']
    with subprocess.Popen(line, start_new_session=True) as process:
        while len(list(tmp_path.glob('kept/trials/*.json'))) < 5 and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    count, runs = json.loads(subprocess.check_output(line))
    options = {'trials': 10, 'epochs': 20, 'baselines': ['gcn', 'mlp'], 'hidden_channels': 8}
    assert 5 <= count < 26
    assert list(map(json.dumps, runs)) == without_times(benchmark([], KarateClub(), **options))


@pytest.mark.parametrize('gives_each_result', [True, False])
@pytest.mark.slow
def test_workers_that_are_threads_take_turns_at_the_generators(gives_each_result):
    members = {'supports_return_generator': gives_each_result}
    backend = type('Threads', (joblib.parallel.BACKENDS['threading'],), members)(nesting_level=0)
    options = QUICK | {'folds': 4, 'baselines': ['gcn', 'wl']}
    with joblib.parallel_config(backend):
        found = benchmark([], shapes(), jobs=2, **options)
    assert without_times(found) == without_times(benchmark([], shapes(), **options))


def test_a_run_has_its_own_threads_and_gives_the_callers_back():
    seen = set()

    def make():
        model = GCN(4, 4, 1)
        model.register_forward_hook(
            lambda own, *_: seen.add((own.training, torch.get_num_threads()))
        )
        return model

    torch.set_num_threads(3)
    for threads in (1, 2):
        benchmark(make, blocks(), threads=threads, baselines=[], **QUICK)
    assert ({count for is_on, count in seen if is_on}, torch.get_num_threads()) == ({1, 2}, 3)
    assert np.float32(1e-40) * 2 > 0


def test_graphs_that_are_views_of_one_tensor_are_sent_as_one():
    assert len(pack(torch.zeros(100_000).split(1000))) < 500_000


def test_one_job_is_the_default_and_none_is_refused():
    run = functools.partial(benchmark, GCN, blocks(), baselines=[], **QUICK)
    assert without_times(run(jobs=1)) == without_times(run())
    with pytest.raises(ValueError, match='jobs must be a number of workers'):
        run(jobs=0)
