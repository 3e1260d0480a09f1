"""Objects as bytes for a worker, with the user's own code in them.

A worker may lack the user's modules, or still have them as they were before an edit.
"""

import importlib
import io
import pickle
import sys
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
import torch
from numpy import ndarray

from pyg_csc._benchmark.object_hashes import is_installed

_NEVER_BY_VALUE = ('torch', 'torch_geometric', '__main__')  # Even if installed from a folder.


def pack(value: Any) -> ndarray | None:
    """``None`` if it holds something that cannot be pickled."""
    known, own, file = cloudpickle.list_registry_pickle_by_value(), set[str](), io.BytesIO()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, each: Any) -> Any:
            if isinstance(each, type | FunctionType | ModuleType):
                name = each.__name__ if isinstance(each, ModuleType) else each.__module__
                if name not in own and _is_own(name):
                    own.add(name)
                    cloudpickle.register_pickle_by_value(sys.modules[name])
            return super().reducer_override(each)

    try:  # Unlike pickle, torch writes the storage of many views once.
        torch.save(value, file, SimpleNamespace(__name__='cloudpickle', Pickler=Pickler), 5)
    except Exception:
        return None
    finally:
        for name in own - known:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    names = pickle.dumps(sorted(own))
    return np.concatenate([np.frombuffer(each, np.uint8) for each in (names, file.getbuffer())])


def unpack(packed: Any) -> Any:
    file = io.BytesIO(packed)
    for name in pickle.load(file):
        try:  # PyG looks up the module of each layer that it builds.
            importlib.import_module(name)
        except Exception:
            sys.modules[name] = ModuleType(name)
    return torch.load(io.BytesIO(file.read()), weights_only=False)


def _is_own(name: Any) -> bool:
    module, package = sys.modules.get(name), str(name).partition('.')[0]
    is_source = str(getattr(module, '__file__', '')).endswith('.py')
    is_other = package in _NEVER_BY_VALUE or is_installed(package)
    is_other &= not str(name).startswith('torch_geometric.nn.sequential_')  # Generated code.
    return is_source and getattr(module, '__name__', '') == name and not is_other
