"""Tiles of float32 as values in Numba, with ``+ - * /`` between them and with numbers.

A tile is a stretch of a row that fits in a CPU's registers: a few of LLVM's portable vectors,
which become AVX, NEON or scalar code. Its length is part of its type, so a loop over tiles is
compiled once for each length and fully unrolled. On rows of 100 floats, the bookkeeping of
ordinary loops costs more than their arithmetic.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy import ndarray

_LANES = 16 if '+avx512f' in get_host_cpu_features() else 8
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_INT = ir.IntType(32)
_FUSE = ['contract']  # A product and a sum may become one instruction.


def zero_rows(count: int, length: int, max_vectors: int = 13) -> ndarray:
    """A ``[count, tiles]`` array of rows of at least ``length`` zeros, aligned to the cache.

    13 vectors to a tile leave three of AVX2's registers for the rest.
    """
    vectors = -(-length // _LANES)
    tiles = -(-vectors // max_vectors)
    tile = np.dtype([('values', np.float32, -(-vectors // tiles) * _LANES)])
    size = count * tiles * tile.itemsize
    memory = np.zeros(size + 64, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].view(tile).reshape(count, tiles)


class _Tile(types.Type):
    def __init__(self, nbytes: int) -> None:
        super().__init__(name=f'tile{nbytes // 4}')
        self.num_vectors = nbytes // 4 // _LANES


@register_model(_Tile)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(_VECTOR, tile.num_vectors))


@intrinsic
def load(_: Any, rows: Any, i: Any, t: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _addresses(context, builder, signature, args)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return _Tile(rows.dtype.size)(rows, i, t), emit


@intrinsic
def store(_: Any, rows: Any, i: Any, t: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for n, place in enumerate(_addresses(context, builder, signature, args)):
            builder.store(builder.extract_value(args[3], n), place, align=4)

    return types.void(rows, i, t, _Tile(rows.dtype.size)), emit


@intrinsic
def prefetch(_: Any, array: Any, i: Any) -> Any:
    """Starts to bring the ``i``-th item of a contiguous array into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, 'llvm.prefetch.p0')
        for offset in range(0, context.get_abi_sizeof(context.get_data_type(array.dtype)), 64):
            builder.call(function, [builder.gep(start, [_INT(offset)]), _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp), emit


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums: list[Any] = []  # Two running sums, so that one need not wait for the other.
        for pair in _side_by_side(context, builder, signature, args):
            product = builder.fmul(*pair, flags=_FUSE)
            sums.append(builder.fadd(product, sums.pop(0), flags=_FUSE) if sums[1:] else product)
        value, half = functools.reduce(builder.fadd, sums), _LANES
        while half := half // 2:
            value = builder.fadd(*(_pick(builder, value, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(value, _INT(0))

    return types.float32(a, a), emit


@intrinsic
def where_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """Entry by entry, ``then if test > 0 else otherwise``."""

    def choose(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered('>', test, _VECTOR(None)), then, otherwise)

    return test(test, then, otherwise), _entrywise(choose)


def _define(operation: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Emits the instructions in place. An ``overload`` would compile a function for each use."""

    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda a, b: next((each for each in (a, b) if isinstance(each, _Tile)), None)

    emit = _entrywise(functools.partial(instruction, flags=_FUSE))
    for kinds in ((_Tile, _Tile), (_Tile, types.Number), (types.Number, _Tile)):
        lower_builtin(operation, *kinds)(emit)


def _entrywise(instruction: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = _side_by_side(context, builder, signature, args)
        return cgutils.pack_array(builder, [instruction(builder, *each) for each in operands])

    return emit


def _side_by_side(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The arguments' first vectors, then their second ones, and so on. A number is repeated."""
    count = next(kind.num_vectors for kind in signature.args if isinstance(kind, _Tile))
    columns = []
    for kind, value in zip(signature.args, args, strict=True):
        if isinstance(kind, _Tile):
            columns.append(cgutils.unpack_tuple(builder, value, kind.num_vectors))
        else:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, _INT(0))
            columns.append([_pick(builder, first, [0] * _LANES)] * count)
    return zip(*columns, strict=True)


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Where each vector of ``rows[i, t]`` lies; those three are the first arguments."""
    kind = signature.args[0]
    rows = context.make_array(kind)(context, builder, args[0])
    index = [context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2)]
    item = cgutils.get_item_pointer(
        context, builder, kind, rows, index, boundscheck=context.enable_boundscheck
    )
    start = builder.bitcast(item, _VECTOR.as_pointer())
    return [builder.gep(start, [_INT(n)]) for n in range(_Tile(kind.dtype.size).num_vectors)]


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(list(lanes)))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
