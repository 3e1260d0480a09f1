import importlib
import pkgutil
import signal
import typing

import networkx as nx
import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

import pyg_csc as csc
from pyg_csc import _numba


@pytest.mark.skipif(not hasattr(signal, 'setitimer'), reason='needs POSIX timers')
def test_ctrl_c_during_a_compiled_call_is_a_keyboard_interrupt():
    walk = csc.sampler.RandomWalk(csc.io.as_graph(nx.cycle_graph(9)), 10_000)
    walk([0])

    def walk_until_interrupted():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        for _ in range(1000):
            walk(np.zeros(100, int))

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            with pytest.raises(KeyboardInterrupt):
                walk_until_interrupted()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_no_entry_point_returns_a_named_tuple_on_which_ctrl_c_would_crash():
    names = [each.name for each in pkgutil.iter_modules(_numba.__path__, 'pyg_csc._numba.')]
    returned = {
        name: typing.get_type_hints(value.py_func)['return']
        for module in map(importlib.import_module, names)
        for name, value in vars(module).items()
        if isinstance(value, CPUDispatcher) and value.targetoptions.get('nogil')
    }
    assert 'walks' in returned
    assert not [
        name for name, kind in returned.items() if kind is typing.Any or hasattr(kind, '_fields')
    ]
