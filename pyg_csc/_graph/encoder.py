"""One way to call any encoder, and to read its output as a matrix."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.nn import Module
from torch_geometric.data import Batch, HeteroData
from torch_geometric.nn import GAE, HANConv, HeteroConv, HGTConv
from torch_geometric.utils import scatter

from pyg_csc._graph.one_hot import as_rows, one_hot
from pyg_csc._utils.devices import in_double

_TYPED = (GraphModule, HeteroConv, HGTConv, HANConv)
_NEVER_OPTIONAL = ('y', 'edge_label', 'batch_size')  # Targets, and what means another thing here.


class Encoder:
    """A function of a ``Batch``, or a model that takes ``x`` and ``edge_index`` as PyG's do.

    Args:
        function: Either of those.
        edge_attr: The attribute that a model gets as its ``edge_attr``, or under its own name.
        withheld: Attributes that a model gets only if it cannot do without them.
    """

    def __init__(
        self, function: Any, edge_attr: str | None = 'edge_attr', withheld: Collection[str] = ()
    ) -> None:
        if not callable(function) or isinstance(function, type):
            raise TypeError(f'encoder must be a model or a function of a Batch, got {function!r}')
        plain = getattr(function, '_orig_mod', function)  # Under torch.compile.
        owner = getattr(plain, '__self__', plain)
        self.module = owner if isinstance(owner, Module) else None
        self.name = getattr(plain, '__name__', type(plain).__name__)
        if getattr(type(plain), 'forward', None) is Module.forward and hasattr(plain, 'encode'):
            function = plain = plain.encode  # As in PyG's example of link prediction.
        elif isinstance(plain, GAE):
            function, plain = plain.encode, plain.encoder
        self.function, self._edge_attr = function, edge_attr
        self._withheld = {*withheld, *_NEVER_OPTIONAL}
        self._parameters = _parameters(plain)
        names = [name.removesuffix('_dict') for name in self._parameters]
        self._edges = next((i for i, n in enumerate(names) if n in ('edge_index', 'adj_t')), None)

        layers = [] if self.module is None else list(self.module.modules())
        self.has_table = any(isinstance(layer, torch.nn.Embedding) for layer in layers)
        # Some models list edge_attr, but read it only if built with an edge_dim.
        self._edge_dims = [layer.edge_dim for layer in layers if hasattr(layer, 'edge_dim')]

    def takes(self, key: str) -> bool:
        return key in self._parameters or f'{key}_dict' in self._parameters

    @property
    def takes_edges(self) -> bool:
        """Whether it takes the attributes of a batch, and not the batch itself."""
        return self._edges is not None

    def knows_types(self) -> bool:
        """Whether it takes dictionaries by type, or the whole ``HeteroData``."""
        parts = () if self.module is None else self.module.modules()
        has_typed_part = any(isinstance(part, _TYPED) for part in parts)
        return has_typed_part or self.takes('edge_index_dict') or not self.takes_edges

    def __call__(self, batch: Batch) -> Any:
        weights = () if self.module is None else self.module.parameters()
        weight = next((each for each in weights if each.is_floating_point()), None)
        if weight is not None:
            batch = batch.to(weight.device).apply(
                lambda value: value.to(weight.dtype) if is_float(value) else value
            )
        if self._edges is None:
            return self.function(batch)
        dtype = torch.get_default_dtype() if weight is None else weight.dtype
        names, keys = list(self._parameters), set(batch.keys())
        given = {}
        for place, name in enumerate(names):
            key = name.removesuffix('_dict')
            if place == self._edges:
                given[name] = _get(batch, 'adj_t' if 'adj_t' in keys else 'edge_index')
            elif key == 'x' or (place == 0 and key not in keys):
                given[name] = _each(_get(batch, 'x'), lambda x: self._features(x, dtype))
            elif key == 'edge_attr':
                given |= self._edge_features(name, batch, keys, dtype)
            elif key in keys and (self._parameters[name] or key not in self._withheld):
                given[name] = _get(batch, key)
        leading = [given.pop(name) for name in names[:2] if self._edges == 1 and name in given]
        return self.function(*leading, **given)

    def rows(self, out: Any, batch: Batch, level: str, dtype: torch.dtype | None = None) -> Tensor:
        """An output as a matrix. Where a model gave nodes, their sum is their graph's row."""
        if isinstance(out, Mapping) and isinstance(batch, HeteroData):
            return _typed_rows(out, batch, level, dtype)
        out = as_matrix(out, level, dtype)
        wanted = batch.num_graphs if level == 'graph' else batch.num_nodes
        may_be_nodes = self._edges is not None and not isinstance(batch, HeteroData)
        if level == 'graph' and may_be_nodes and len(out) == batch.num_nodes != wanted:
            return scatter(out, batch.batch.to(out.device), dim_size=wanted)
        if len(out) != wanted or out.size(1) == 0:
            remedy = 'pool the nodes' if level == 'graph' else 'leave out the pooling'
            if isinstance(batch, HeteroData):
                remedy = 'return a dictionary by node type'
            raise ValueError(
                f'the encoder must return a row for each of {wanted} {level}s, got shape '
                f'{list(out.shape)}: {remedy}, or choose another level='
            )
        return out

    def _features(self, x: Tensor, dtype: torch.dtype) -> Tensor | None:
        """Constant features are repeated to the model's width, and integer labels made one-hot."""
        width = getattr(self.module, 'in_channels', None)
        if width == 0:
            return None
        if not isinstance(x, Tensor):
            raise TypeError(f'x must be a tensor, for a model to take it, got {type(x).__name__}')
        if not x.is_floating_point() and (width is None or self.has_table):
            return x  # For an embedding table.
        x = _for_width(x, width)
        if not isinstance(width, int) or width in (-1, x.size(1)):
            return x.to(dtype)
        if x.size(1) == 1 and x.is_floating_point() and (x == 1).all():
            return x.to(dtype).repeat(1, width)
        raise ValueError(
            f'the model has in_channels={width}, but x has shape {list(x.shape)}: build it for the '
            "graphs' num_features"
        )

    def _edge_features(
        self, name: str, batch: Batch, keys: set[str], dtype: torch.dtype
    ) -> dict[str, Any]:
        """The argument ``edge_attr``, if the model is to get one."""
        is_required, widths = self._parameters[name], list(filter(None, self._edge_dims))
        key = self._edge_attr or 'edge_attr'
        if key not in keys or (key != 'edge_attr' and self.takes(key)):
            key = 'edge_attr'
        if key not in keys:
            return {name: None} if is_required and self._edge_dims and not widths else {}
        if not is_required and (key in self._withheld or (self._edge_dims and not widths)):
            return {}
        if not widths or self.has_table:
            return {name: _get(batch, key)}
        return {name: _each(_get(batch, key), lambda rows: _for_width(rows, widths[0]).to(dtype))}


def as_matrix(out: Any, level: str, dtype: torch.dtype | None = None) -> Tensor:
    if not isinstance(out, Tensor) or out.dim() == 0 or out.is_complex():
        found = f'shape {list(out.shape)}' if isinstance(out, Tensor) else type(out).__name__
        raise TypeError(f'the encoder must return a real tensor with a row a {level}, got {found}')
    rows = as_rows(out.to_dense())
    return in_double(rows) if dtype == torch.float64 else rows.to(dtype or out.dtype)


def is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def _typed_rows(out: Mapping, batch: Batch, level: str, dtype: torch.dtype | None) -> Tensor:
    """Each type has columns of its own. A type that the model left out has only its name."""
    if unknown := set(out) - set(batch.node_types):
        raise ValueError(f'the encoder returned rows for {unknown.pop()!r}, which is no node type')
    blocks = []
    for kind, store in batch.node_items():
        rows = torch.empty(store.num_nodes, 0, dtype=dtype)
        if out.get(kind) is not None:
            rows = as_matrix(out[kind], level, dtype).cpu()
        if len(rows) != store.num_nodes and (level != 'graph' or len(rows) != batch.num_graphs):
            raise ValueError(
                f'the encoder must return a row for each of {store.num_nodes} nodes of type '
                f'{kind!r}, got {len(rows)}'
            )
        if level != 'graph':
            rows = torch.cat([rows, rows.new_ones(len(rows), 1)], dim=1)
        elif len(rows) == store.num_nodes:
            rows = scatter(rows, store.batch.cpu(), dim_size=batch.num_graphs)
        blocks.append(rows)
    return torch.cat(blocks, dim=1) if level == 'graph' else torch.block_diag(*blocks)


def _get(batch: Batch, key: str) -> Any:
    """An attribute; for a ``HeteroData``, by type. Links of one type come as they are."""
    if not isinstance(batch, HeteroData) or key in batch._global_store:
        return batch[key]
    found = batch.collect(key, allow_empty=True)
    return found.popitem()[1] if 'edge_label' in key and len(found) == 1 else found


def _each(value: Any, change: Any) -> Any:
    return {k: change(v) for k, v in value.items()} if isinstance(value, dict) else change(value)


def _parameters(function: Any) -> dict[str, bool]:
    """The name of each, and whether it is required."""
    if hasattr(getattr(function, 'signature', None), 'param_dict'):  # PyG's Sequential.
        return dict.fromkeys(function.signature.param_dict, True)
    function = getattr(function, 'forward', function)
    if hasattr(function, 'schema'):  # Under TorchScript.
        return {each.name: not each.has_default_value() for each in function.schema.arguments[1:]}
    try:
        found = inspect.signature(function).parameters
    except ValueError:  # A built-in.
        return {}
    return {
        name: each.default is each.empty
        for name, each in found.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _for_width(labels: Tensor, width: Any) -> Tensor:
    """A matrix. One column of integers is made one-hot, if they fit the width that is wanted."""
    rows = as_rows(labels)
    is_column = rows.size(1) == 1 and not rows.is_floating_point()
    if is_column and isinstance(width, int) and width > 1 and ((rows >= 0) & (rows < width)).all():
        return one_hot(rows, [torch.arange(width)])
    return rows
