"""Labelled data sets in the layouts of TU, OGB, Planetoid and Platonov et al. (2023)."""

import itertools
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data
from torch_geometric.utils import to_undirected

from pyg_csc._graph.codes import edge_codes
from pyg_csc._graph.edges import to_edges
from pyg_csc._graph.one_hot import one_hot
from pyg_csc._utils.files import PathLike
from pyg_csc.io.graphs import read_graphs
from pyg_csc.io.numbers import read_numbers
from pyg_csc.io.report import report
from pyg_csc.io.tu import read_tu

# What OGB's master.csv says and its folders do not, by a word of the set's name.
_OGB_AP, _OGB_RMSE = {'pcba', 'muv'}, {'esol', 'freesolv', 'lipo', 'lipophilicity'}
_OGB_DIRECTED = {'arxiv', 'citation', 'citation2', 'code2', 'wikikg', 'wikikg2'}
_OGB_RANKS = {'collab': 'hits@50', 'ddi': 'hits@20', 'ppa': 'hits@100', 'citation2': 'mrr'}
_OGB_UNDIRECTED = {'collab', 'ddi', 'ppa', 'ppassoc', 'ppi', 'products', 'proteins'}


class Labelled(NamedTuple):
    """Graphs with what their files say besides: a split, as graph or node numbers, and a metric."""

    name: str
    graphs: list[Data]
    split: dict[str, Any] | None = None
    metric: str | None = None
    links: dict[str, Any] | None = None  # OGB's split of the edges.


def read_dataset(path: PathLike) -> Labelled:
    """Any other file of graphs comes without labels, for link prediction."""
    path, name = Path(path), Path(path).name.partition('.')[0]
    if not path.is_dir() and path.suffix.lower() != '.npz':
        return Labelled(name, read_graphs(path))
    found = _read_folder(path) if path.is_dir() else Labelled(name, [_read_npz(path)])
    report(path, 'a labelled data set', found.graphs)
    return found


def _read_folder(path: Path) -> Labelled:
    raw = path / 'raw' if (path / 'raw').is_dir() else path
    root = raw.resolve().parent if raw.resolve().name == 'raw' else raw.resolve()
    if any(raw.glob('*_A.txt')):
        return Labelled(root.name, _featured(read_tu(path, attributes=True)))
    if any(raw.glob('num-node-list.csv*')):
        return _read_ogb(root, raw)
    if len(found := list(raw.glob('ind.*.graph'))) == 1:
        try:
            return Labelled(root.name, [read_planetoid_data(str(raw), found[0].name[4:-6])])
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f'a file in {raw} is cut short or damaged: {error}') from None
    raise ValueError(
        f"{path} must hold one data set, itself or in raw/: TU's NAME_A.txt, OGB's "
        "num-node-list.csv.gz or Planetoid's ind.NAME.graph"
    )


def _featured(graphs: list[Data]) -> list[Data]:
    """As in ``TUDataset``: a row of features is the attributes, and then the labels, one-hot."""
    for key, name in (('x', 'node_attributes'), ('edge_attr', 'edge_attributes')):
        if key not in graphs[0] and name not in graphs[0]:
            continue
        parts = [torch.cat([graph.pop(name) for graph in graphs])] if name in graphs[0] else []
        if key in graphs[0]:
            parts.append(one_hot(torch.cat([graph[key] for graph in graphs])))
        sizes = [graph.num_nodes if key == 'x' else graph.num_edges for graph in graphs]
        for graph, rows in zip(graphs, torch.cat(parts, 1).float().split(sizes), strict=True):
            graph[key] = rows
    for graph in graphs:
        targets = graph.pop('graph_attributes', None)
        graph.y = targets if graph.y is None else graph.y
    return graphs


def _read_ogb(root: Path, raw: Path) -> Labelled:
    """The files hold each edge once. Its reverse is added, unless the set is a directed one."""
    words = {word.removeprefix('mol') for word in re.findall('[a-z]+2?', root.name.lower())}

    def read(name: str, rows: int | None = None, folder: Path = raw, **options: Any) -> Any:
        if not (found := sorted(folder.glob(f'{name}.csv*'))):
            if name.endswith(('feat', 'label')):
                return None
            raise ValueError(f'{folder} has no {name}.csv.gz')
        table = torch.from_numpy(read_numbers(found[0], **options))
        if rows not in (None, len(table)):
            raise ValueError(f'{found[0]} must have {rows:,} rows, got {len(table):,}')
        return table

    nodes = read('num-node-list', columns=1).flatten()
    edges = read('num-edge-list', len(nodes), columns=1).flatten()
    if len(nodes) == 0 or min(nodes.min(), edges.min()) < 0:
        raise ValueError(f'{raw} must give each of its graphs a number of nodes and of edges')
    num_nodes, num_edges = int(nodes.sum()), int(edges.sum())
    ends = read('edge', num_edges, columns=2).split(edges.tolist())
    x = _parts(_narrowed(read('node-feat', num_nodes, dtype=np.float64)), nodes)
    attr = _parts(_narrowed(read('edge-feat', num_edges, dtype=np.float64)), edges)
    y = read('graph-label', len(nodes), dtype=np.float64, gaps=True)
    sizes = torch.ones_like(nodes)
    if y is None:
        y, sizes = read('node-label', num_nodes, dtype=np.float64, gaps=True), nodes
    if y is not None and y.size(1) == 1 and y.max() > 1 and not words & _OGB_RMSE:
        y = _narrowed(y)
    graphs = [
        Data(x, e.T.contiguous(), a, y, num_nodes=n)
        for x, e, a, y, n in zip(x, ends, attr, _parts(y, sizes), nodes.tolist(), strict=False)
    ]
    # Whatever the folder is called, only citation graphs date their nodes.
    is_directed = words & _OGB_DIRECTED or any(raw.glob('node_year.csv*'))
    if words & _OGB_UNDIRECTED or not (is_directed or _has_reverse(torch.cat(ends), nodes, edges)):
        for graph in graphs:
            graph.edge_index = torch.cat([graph.edge_index, graph.edge_index.flip(0)], dim=1)
            graph.edge_attr = None if graph.edge_attr is None else graph.edge_attr.repeat(2, 1)

    split, folders = None, sorted({each.parent for each in root.glob('split/*/train.*')})
    if len(folders) > 1:
        raise ValueError(f'{root / "split"} holds {len(folders)} splits: leave only the one to use')
    parts = ('train', 'valid', 'test')
    if folders and (folders[0] / 'train.pt').exists():
        links = {part: _read_arrays(folders[0] / f'{part}.pt') for part in parts}
        ranks = next((_OGB_RANKS[word] for word in words if word in _OGB_RANKS), None)
        return Labelled(root.name, graphs, None, ranks, links)
    if folders:
        split = {part: read(part, folder=folders[0], columns=1).flatten() for part in parts}
    # MUV has 17 tasks and PCBA 128, and an atom has 9 features.
    shape = None if y is None else (y.size(1), graphs[0].num_node_features)
    metric = 'ap' if words & _OGB_AP or shape in ((17, 9), (128, 9)) else None
    if y is not None and y.is_floating_point() and not ((y == 0) | (y == 1) | y.isnan()).all():
        metric = 'rmse'
    return Labelled(root.name, graphs, split, metric)


def _read_arrays(path: Path) -> Any:
    """OGB saved dictionaries of NumPy 1's arrays with ``torch.save``. No other code is run."""
    build = np.empty(0).__reduce__()[0]
    dtypes = [getattr(np.dtypes, name) for name in np.dtypes.__all__]
    arrays = [build, (build, 'numpy.core.multiarray._reconstruct'), np.ndarray, np.dtype, *dtypes]
    try:
        with torch.serialization.safe_globals(arrays):  # type: ignore[arg-type]
            return torch.load(path, weights_only=True)
    except (pickle.UnpicklingError, EOFError, RuntimeError):
        raise ValueError(f'{path} must hold a dictionary of arrays, or is damaged') from None


def _has_reverse(ends: Tensor, nodes: Tensor, edges: Tensor) -> bool:
    """Whether some edge is listed in both directions, which shows that the files give those."""
    ends = ends.T + (nodes.cumsum(0) - nodes).repeat_interleave(edges)
    is_mutual = torch.isin(edge_codes(ends), edge_codes(ends.flip(0)))
    return bool((is_mutual & (ends[0] != ends[1])).any())


def _narrowed(table: Tensor | None) -> Tensor | None:
    """Whole numbers are categories."""
    return table if table is None else table.long() if (table.frac() == 0).all() else table.float()


def _parts(table: Tensor | None, sizes: Tensor) -> Any:
    return itertools.repeat(None) if table is None else table.split(sizes.tolist())


def _read_npz(path: Path) -> Data:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: torch.from_numpy(file[key]) for key in file if key in _NPZ}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f'{path} is no .npz of numbers, or is damaged: {error}') from None
    if missing := [key for key in ('node_labels', 'edges') if key not in arrays]:
        raise ValueError(f'{path} has no array {missing[0]!r}: it may hold {", ".join(_NPZ)}')
    if arrays['edges'].dim() != 2 or arrays['edges'].size(1) != 2:
        raise ValueError(f'edges in {path} must have shape [E, 2], got {[*arrays["edges"].shape]}')
    size = len(arrays['node_labels'])
    edge_index = torch.stack(to_edges(arrays['edges'].T, size)[:2]).long()
    if not re.search('(?<!un)(?<!bi)directed', path.name.lower()):  # As Platonov et al. tell.
        edge_index = to_undirected(edge_index, num_nodes=size)
    data = Data(edge_index=edge_index, y=arrays['node_labels'])
    data.x, data.num_nodes = arrays.get('node_features'), size
    for part in ('train', 'val', 'test'):
        if f'{part}_masks' in arrays:
            data[f'{part}_mask'] = torch.atleast_2d(arrays[f'{part}_masks']).T.bool()
    return data


_NPZ = ('node_features', 'node_labels', 'edges', 'train_masks', 'val_masks', 'test_masks')
