import os
import random
import signal
import tarfile
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from pyg_csc._numba import jit

settings.register_profile(
    'seeded',
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile('seeded')


@pytest.fixture(autouse=True)
def _one_thread_and_a_seed():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(os.environ['PYTEST_CURRENT_TEST'])  # PyG draws negatives and names from it.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C.


@pytest.fixture(autouse=True)
def _compiled_loops(request, monkeypatch):
    """The tests' inputs are small, and should reach the compiled code whatever is in the cache."""
    if request.path.name != 'test_first_call.py':
        monkeypatch.setattr(jit._EntryPoint, '_is_small', lambda *_: False)


@pytest.fixture(scope='session')
def data_path():
    """Finds a file of the public data sets, or skips the test."""
    root = Path(os.environ.get('PYG_CSC_DATA', Path(__file__).parents[2] / 'shared/data'))

    def find(name):
        if not (root / name).exists():
            pytest.skip(f'{name} is not under PYG_CSC_DATA')
        return root / name

    return find


@pytest.fixture(params=['cpu', 'cuda'])
def device(request):
    if request.param == 'cuda' and not torch.cuda.is_available():
        pytest.skip('no CUDA device')
    return torch.device(request.param)


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a new file."""

    def write(content, name='input.txt'):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture(scope='session')
def tu_root(data_path, tmp_path_factory):
    """A writable folder with the TU data sets in it."""
    folder = tmp_path_factory.mktemp('data')
    with tarfile.open(data_path('tu.tar.xz')) as archive:
        archive.extractall(folder, filter='data')
    return folder / 'tu'


def pytest_collectstart():
    """Layers and tensors in a test's parameters are drawn before any fixture runs."""
    torch.manual_seed(0)


def pytest_make_parametrize_id(val):
    """Compressed bytes hold the time of day, and every worker must see the same test names."""
    return 'bytes' if isinstance(val, bytes) else None
