"""All that a Python object holds, as hashes: its numbers, its code, and what that code can reach.

The user's own functions and classes are read as they are in memory, with their closures, globals
and helper modules. Those of an installed package are known by their name, version and file.
"""

import collections
import copyreg
import dis
import functools
import hashlib
import sys
import sysconfig
import types
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...), type(NotImplemented))
_MAX_ITEMS = 64  # A longer list or dictionary of plain values has one hash.
_HOLDERS: dict[Any, tuple[str, ...]] = {  # What cannot be pickled, and where it keeps its contents.
    types.MethodType: ('__func__', '__self__'),
    staticmethod: ('__func__',),
    classmethod: ('__func__',),
    property: ('fget', 'fset'),
    functools.cached_property: ('func',),
    types.CodeType: ('co_code', 'co_consts', 'co_names', 'co_varnames', 'co_exceptiontable'),
}

Parts = tuple[Any, Mapping[Any, Any]]  # What an object is in itself, and what it holds, by name.


class UnreadableError(Exception):
    """Part of an object is hidden from Python, so that nothing shows it to be unchanged."""


def digest(value: Any) -> str:
    """One hash, which is the same in every process."""
    return _hashed(repr(list(_walk(value))).encode())


def graph_digest(graph: Any) -> str:
    """A hash of a graph's attributes, in whatever order they were set."""
    return digest([(store._key, sorted(store.items())) for store in graph.stores])


def contents(value: Any) -> dict[str, str]:
    """A hash for each thing that can be reached from the value, by the path to it."""
    return {path: _hashed(label.encode()) for path, label in _walk(value)}


def _hashed(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _walk(root: Any) -> Iterator[tuple[str, str]]:
    queue = collections.deque([('', root)])
    seen: dict[int, tuple[str, Any]] = {}  # It holds each object, so that no id is used twice.
    while queue:
        path, value = queue.popleft()
        if type(value) in _PLAIN:
            yield path, repr(value)
        elif id(value) in seen:
            yield path, seen[id(value)][0]
        else:
            if not isinstance(value, tuple | frozenset | Tensor | np.ndarray):
                seen[id(value)] = (path, value)
            try:
                label, held = _parts(value)
            except Exception as error:
                raise UnreadableError(f'a {type(value).__name__} at {path[1:]}') from error
            yield path, repr((type(value).__name__, label, list(held)))
            queue.extend((f'{path}/{name}', each) for name, each in held.items())


def _parts(value: Any) -> Parts:
    kind = type(value)
    if isinstance(value, Tensor):
        return _of_tensor(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return (value.dtype, value.shape, _hashed(value.tobytes())), {}
    if kind in (list, tuple, set, frozenset):
        items = sorted(value, key=repr) if kind in (set, frozenset) else value
        if len(items) > _MAX_ITEMS and all(type(each) in _PLAIN for each in items):
            return _hashed(repr(items).encode()), {}
        return None, dict(enumerate(items))
    if kind in (dict, collections.OrderedDict, types.MappingProxyType):
        if len(value) <= _MAX_ITEMS and all(type(key) is str for key in value):
            return None, value
        return None, {'keys': list(value), 'values': list(value.values())}
    if kind in _HOLDERS:
        return None, {name: getattr(value, name) for name in _HOLDERS[kind]}
    if kind is weakref.ref:
        return None, {'target': value()}
    if isinstance(value, types.ModuleType | types.FunctionType | type):
        return _of_definition(value)
    return _of_instance(value)


def _of_tensor(tensor: Tensor) -> Parts:
    if torch.nn.parameter.is_lazy(tensor):
        return None, {}
    label, tensor = (tensor.dtype, tensor.shape, tensor.requires_grad), tensor.detach().cpu()
    if tensor.layout != torch.strided:
        tensor = tensor.to_sparse_coo()
        return label, {'indices': tensor._indices(), 'values': tensor._values()}
    tensor = tensor.as_tensor() if hasattr(tensor, 'as_tensor') else tensor  # PyG's EdgeIndex.
    array = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
    return (label, _hashed(np.ascontiguousarray(array))), {}


def _of_instance(value: Any) -> Parts:
    own = getattr(value, '__dict__', {})
    if '__wrapped__' in own:  # Under functools.cache or numba.njit.
        return None, {'class': type(value), 'function': own['__wrapped__']}
    if isinstance(value, torch.nn.Module):
        is_compiled = '_orig_mod' in value._modules
        return None, value._modules if is_compiled else {'__class__': type(value), **own}
    reduce = copyreg.dispatch_table.get(type(value))
    found: Any = reduce(value) if reduce else value.__reduce_ex__(4)  # As pickle takes it apart.
    if isinstance(found, str):  # A global, such as a built-in function.
        return (getattr(value, '__module__', None), found), {}
    return None, {i: list(part) if i > 2 and part else part for i, part in enumerate(found)}


def _of_definition(value: Any) -> Parts:
    """A module, a class or a function."""
    is_module = isinstance(value, types.ModuleType)
    name = '' if is_module else value.__qualname__
    release = _release(value.__name__ if is_module else value.__module__)
    if release and '<' not in name:  # Else it is a lambda or is local, and may hold anything.
        return (release, name), {}
    held = {
        key: each
        for key, each in sorted(vars(value).items())
        if key != '_abc_impl' and (not key.startswith('__') or callable(each))
    }
    if isinstance(value, type):
        held['__bases__'] = value.__bases__
    elif not is_module:
        held |= {key: getattr(value, key) for key in ('__code__', '__defaults__', '__kwdefaults__')}
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        held |= {key: cell.cell_contents for key, cell in cells if cell != types.CellType()}
        if not _release(value.__globals__.get('__name__')):
            held |= _globals(value.__code__, value.__globals__)
    return name, held


def _globals(code: types.CodeType, scope: dict[str, Any]) -> dict[str, Any]:
    """The globals that the code reads, and the modules that it imports."""
    found = {}
    for step in dis.get_instructions(code):
        if step.opname in ('LOAD_GLOBAL', 'LOAD_NAME') and step.argval in scope:
            found[f'global {step.argval}'] = scope[step.argval]
        elif step.opname == 'IMPORT_NAME':
            names = (step.argval, f'{scope.get("__package__")}.{step.argval}'.rstrip('.'))
            found[f'import {step.argval}'] = tuple(map(sys.modules.get, names))
        elif isinstance(step.argval, types.CodeType):
            found |= _globals(step.argval, scope)
    return found


def is_installed(package: str) -> bool:
    """Whether it is this library, part of Python, or among the packages beside it."""
    home = getattr(sys.modules.get(package), '__file__', None) or ''
    is_beside = not {'site-packages', 'dist-packages'}.isdisjoint(Path(home).parts)
    return is_beside or package == 'pyg_csc' or home.startswith(sysconfig.get_path('stdlib'))


@functools.cache
def _release(name: str | None) -> str:
    """What identifies a module of Python's or of an installed package. It is empty for a user's."""
    package = str(name).partition('.')[0]
    if package in sys.builtin_module_names:
        return f'{name} {sys.version}'
    if not is_installed(package):
        return ''
    home = getattr(sys.modules[package], '__file__', None) or ''
    file = Path(getattr(sys.modules.get(str(name)), '__file__', None) or home)
    source = _hashed(file.read_bytes()) if file.is_file() else ''
    return f'{name} {getattr(sys.modules[package], "__version__", "")} {source}'
