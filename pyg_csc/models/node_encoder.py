"""Running a user's encoder on views of a graph, for rows of its nodes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.nn import Embedding, Module
from torch_geometric.data import HeteroData
from torch_geometric.nn import HANConv, HeteroConv, HGTConv, MessagePassing

from pyg_csc._graph.encoder import Encoder
from pyg_csc._graph.featured import UNTYPED
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.loader.views import BATCH_SIZE, View, Views
from pyg_csc.nn.modes import in_mode

_NEED_FEATURES = (GraphModule, HANConv, HGTConv)  # For every type.
_INCIDENTAL = ('_', 'cached', 'dropout', 'fuse', 'in_channels', 'training')


def run(encoder: Module, view: View) -> dict[str, Tensor]:
    """The rows of the view's targets, for each type that the encoder gives any for."""
    is_typed, call = isinstance(view.graph, HeteroData), Encoder(encoder)
    _check_call(encoder, call, view)
    graph = view.as_given()
    if is_typed and isinstance(encoder, _NEED_FEATURES) and not call.has_table:
        for store in graph.node_stores:
            store.x = store.get('x', torch.ones(store.num_nodes, 1))
    with _without_caches(encoder):
        out = call(graph)
    if is_typed and not isinstance(out, Mapping):
        raise TypeError(f'the encoder must return a dictionary by type, got {type(out).__name__}')
    found = {}
    for kind, z in (out if is_typed else {UNTYPED: out}).items():
        if z is not None and kind in view.targets:
            size = (view.graph[kind] if is_typed else view.graph).num_nodes
            if not isinstance(z, Tensor) or z.dim() != 2 or len(z) != size:
                shape = list(z.shape) if isinstance(z, Tensor) else type(z).__name__
                raise ValueError(
                    f'the encoder must return a matrix with a row for each of {size} nodes, got '
                    f'{shape}: leave out any pooling and further outputs'
                )
            found[kind] = z[: len(view.targets[kind])]
    return found


@torch.no_grad()
def infer(encoder: Module, views: Views, width: int) -> dict[str, Tensor]:
    """All nodes' rows, in eval mode and on the CPU. A large graph is sampled, with one seed."""
    with in_mode(encoder, training=False), seeded_torch(0):
        batches = views.all(width, next(encoder.parameters()).device)
        parts: dict[str, list[Tensor]] = {}
        for view in batches:
            for kind, z in run(encoder, view).items():
                parts.setdefault(kind, []).append(z.to('cpu', torch.float32, copy=True))
    return {kind: torch.cat(each) for kind, each in parts.items()}


@torch.no_grad()
def output_widths(encoder: Module, views: Views, width: int) -> dict[str, int]:
    """By one call for each type, which also gives a lazy encoder its sizes."""
    with in_mode(encoder, training=False), seeded_torch(0):
        batches = views.all(width, next(encoder.parameters()).device, limit=BATCH_SIZE)
        return {kind: z.size(1) for view in batches for kind, z in run(encoder, view).items()}


def layer_settings(encoder: Module) -> dict[str, Any]:
    """What decides the output of its PyG layers beside their weights, such as ``aggr``."""
    return {
        f'{name}.{key}'.lstrip('.'): value
        for name, layer in encoder.named_modules()
        if isinstance(layer, MessagePassing)
        for key, value in vars(layer).items()
        if isinstance(value, int | float | str) and not key.startswith(_INCIDENTAL)
    }


def _check_call(encoder: Module, call: Encoder, view: View) -> None:
    if not call.takes_edges and (call.takes('x') or isinstance(encoder, HeteroConv)):
        raise TypeError(
            f'a {call.name} has no argument edge_index: wrap it in a module whose forward takes '
            '(x, edge_index), (x_dict, edge_index_dict) or (data)'
        )
    if isinstance(view.graph, HeteroData) and not call.knows_types():
        raise TypeError(
            f'a {call.name} takes no HeteroData: give to_hetero(encoder, data.metadata()), or '
            'leave out the encoder'
        )
    if call.takes_edges and not call.takes('n_id') and 'input_id' in view.graph:
        sizes = [part.num_embeddings for part in encoder.modules() if isinstance(part, Embedding)]
        if set(sizes) & set(view.source.sizes.values()):
            raise ValueError(
                'the encoder has a table with a row for each node, and a sampled batch numbers its '
                'nodes anew: let forward take n_id or n_id_dict, and look those up'
            )


@contextmanager
def _without_caches(encoder: Module) -> Iterator[None]:
    """A layer with ``cached=True`` would take every view, and every new graph, for its first."""
    kept = [
        (layer, key, value)
        for layer in encoder.modules()
        if getattr(layer, 'cached', False) is True
        for key, value in vars(layer).items()
        if key == 'cached' or key.startswith('_cached_')
    ]
    try:
        for layer, key, _ in kept:
            setattr(layer, key, False if key == 'cached' else None)
        yield
    finally:
        for layer, key, value in kept:
            setattr(layer, key, value)
