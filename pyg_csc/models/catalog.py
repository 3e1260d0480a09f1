"""The classes that a stored model may name."""

from collections.abc import Iterable
from typing import Any

import torch
import torch_geometric.nn
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation

from pyg_csc import loader, models, nn, sampler
from pyg_csc._store.descriptions import Configurable, Description, build, name_of
from pyg_csc._utils.checks import check_type
from pyg_csc._utils.files import PathLike
from pyg_csc.data import Codebook
from pyg_csc.loader.cells import Cells
from pyg_csc.models.model import Model


def build_model(description: Description, parts: Iterable[Any], path: PathLike) -> Model:
    check_type('parts', parts, (list, tuple, set), 'a list of classes or parts')
    given = {name_of(part): part for part in parts}
    named = [name for key, name in description.items() if key.split('.')[-1] == 'class']
    if unused := [name for name in given if name not in named]:
        raise ValueError(f'parts has a {unused[0]}, but {path} has none: its parts are {named}')
    if (name := description.get('encoder.class')) and isinstance(given.get(name, type), type):
        raise ValueError(f'{path} needs its encoder as it was built: give parts=[{name}(...)]')
    return build(description, _known() | given, path, 'model')


def _known() -> dict[str, type]:
    found = [Codebook, Cells, torch.nn.Embedding]
    for package in (torch_geometric.nn, loader, models, nn, sampler):
        classes = (each for each in vars(package).values() if isinstance(each, type))
        found += [c for c in classes if issubclass(c, (Configurable, MessagePassing, Aggregation))]
    return {each.__name__: each for each in found}
