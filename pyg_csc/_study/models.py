"""Models by name, or the user's own as ``module:callable``, for sweeps, benchmarks and commands."""

import functools
import importlib
import inspect
import operator
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE
from torch_geometric.utils import to_dense_adj, to_dense_batch

from pyg_csc.models import CSCNet, PairNet, StableNet

_STEPS = 16
# What else a constructor may call each size. These are given only where they have no default.
_ALIASES = {
    'in_channels': (
        'num_features',
        'num_node_features',
        'in_dim',
        'input_dim',
        'in_features',
        'nfeat',
    ),
    'hidden_channels': ('hidden', 'hidden_dim', 'hidden_size', 'hid_dim', 'nhid'),
    'num_layers': ('n_layers', 'nlayers'),
    'out_channels': ('num_classes', 'out_dim', 'output_dim', 'out_features', 'nclass'),
    'edge_dim': ('num_edge_features',),
}


class RandomWalkGIN(torch.nn.Module):
    """GIN on the features and each node's chances to be back home after 1 to 16 steps."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.gin = GIN(in_channels + _STEPS, hidden_channels, num_layers, out_channels, **kwargs)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        is_node = to_dense_batch(x, batch)[1]
        step = to_dense_adj(edge_index, batch, max_num_nodes=is_node.size(1)).to(x.dtype)
        power = step = step / step.sum(dim=-1, keepdim=True).clamp(min=1)
        returns = []
        for _ in range(_STEPS):
            returns.append(power.diagonal(dim1=1, dim2=2)[is_node])
            power = power @ step
        return self.gin(torch.cat([x, torch.stack(returns, dim=1)], dim=1), edge_index)


STOCK = {
    'gcn': GCN,
    'sage': GraphSAGE,
    'gat': GAT,
    'gin': GIN,
    'csc': CSCNet,
    'gin-rw': RandomWalkGIN,
    'stable': StableNet,
    'pair': PairNet,
}


def named_models(models: Any, others: Collection[str] = ()) -> dict[str, Any]:
    """A model, a list or a dictionary of them, by name. Each ``module:callable`` is imported.

    Only the stock names and ``others`` stay names, in lower case.
    """
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {name_of(model): model for model in listed}
        if len(models) < len(listed):
            raise ValueError(f'two models have one name, among {list(models)}: name each one once')
    result = {}
    for name, model in models.items():
        if isinstance(model, str):
            model = model.lower() if model.lower() in (*STOCK, *others) else load_callable(model)
        elif not callable(model):
            raise TypeError(f'the model {name} must be a class or a function, got {model!r}')
        result[str(name)] = model
    return result


def make_model(model: Any, edge_dim: int | None = None, **sizes: Any) -> Any:
    """Takes a stock name, ``module:callable``, or the callable itself.

    A class, or a function that needs no argument but ``sizes``, is called with those it names:
    ``in_channels``, ``hidden_channels``, ``num_layers``, ``out_channels`` and any ``edge_dim``.
    """
    found = (STOCK.get(model.lower()) or load_callable(model)) if isinstance(model, str) else model
    if isinstance(found, torch.nn.Module):
        return found
    sizes['edge_dim'], parameters = edge_dim or None, inspect.signature(found).parameters
    fixed = found.keywords if isinstance(found, functools.partial) else {}
    given = {key: size for key, size in sizes.items() if key in parameters and size}
    if edge_dim and takes_edge_features(getattr(found, 'func', found)):
        given['edge_dim'] = edge_dim
    aliases = {alias: key for key in sizes for alias in (key, *_ALIASES.get(key, ()))}
    for name, each in parameters.items():
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            if name in aliases:
                given[name] = sizes[aliases[name]]
            elif isinstance(getattr(found, 'func', found), type):
                raise ValueError(
                    f'{name_of(model)} needs the argument {name}: name a function that builds it '
                    'from any of in_channels, hidden_channels, num_layers and out_channels'
                )
            else:
                return found
    return found(**given | fixed)


def takes_argument(model: Any, name: str) -> bool:
    """Whether what builds a model names this argument, or must be given it under an alias."""
    if isinstance(model, torch.nn.Module):
        return False
    parameters = inspect.signature(model).parameters
    aliases = [parameters[alias] for alias in _ALIASES.get(name, ()) if alias in parameters]
    return name in parameters or any(each.default is each.empty for each in aliases)


def takes_edge_features(kind: Any) -> bool:
    """Whether it is a class like PyG's ``GAT``, which hands an ``edge_dim`` on to its layers."""
    if not isinstance(kind, type) or getattr(kind, 'supports_edge_attr', None) is not True:
        return False
    return any(p.kind == p.VAR_KEYWORD for p in inspect.signature(kind).parameters.values())


def name_of(model: Any) -> str:
    model = getattr(model, 'func', model)
    return model if isinstance(model, str) else getattr(model, '__name__', type(model).__name__)


def load_callable(name: str) -> Any:
    """Takes ``module:callable``, where the module may be the path of a file."""
    module, _, attribute = name.rpartition(':')
    if not module or not attribute:
        raise ValueError(f'the model must be {", ".join(STOCK)} or module:callable, got {name!r}')
    folder = Path.cwd()
    if module.endswith('.py'):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    imported = importlib.import_module(module)
    try:
        found = operator.attrgetter(attribute)(imported)
    except AttributeError:
        raise ValueError(f'the module {module} has no {attribute!r}') from None
    if not callable(found):
        raise ValueError(f'{name} must be callable, and is a {type(found).__name__}')
    return found
