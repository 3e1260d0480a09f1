"""The TU format. PyG's reader would drop loops and parallel edges, and mix attributes into x."""

from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._utils.files import PathLike
from pyg_csc.io.numbers import read_numbers


def read_tu(folder: PathLike, attributes: bool = False) -> list[Data]:
    """Labels are ``x``, ``edge_attr`` and ``y``. Continuous attributes have their files' names."""
    found = sorted([*Path(folder).glob('*_A.txt'), *Path(folder).glob('raw/*_A.txt')])
    if len(found) != 1:
        raise ValueError(
            f'{folder} must hold one TU data set, with a NAME_A.txt; it has {len(found)}'
        )
    prefix = str(found[0]).removesuffix('A.txt')
    owner = read_numbers(f'{prefix}graph_indicator.txt', columns=1)[:, 0] - 1
    ends = read_numbers(found[0], columns=2) - 1
    if len(owner) == 0 or not 0 <= owner.min() <= owner.max() < len(owner):
        raise ValueError(f'{prefix}graph_indicator.txt must give each node a graph, counted from 1')
    wrong = ((ends < 0) | (ends >= len(owner))).any(axis=1)
    wrong |= np.not_equal(*owner[ends.clip(0, len(owner) - 1)].T)
    if wrong.any():
        raise ValueError(
            f'{found[0]}, row {wrong.argmax() + 1}: these are not two nodes of one graph'
        )

    count = int(owner.max()) + 1
    nodes, edges = _groups(owner, count), _groups(owner[ends[:, 0]], count)
    local = np.empty_like(owner)
    for members in nodes:
        local[members] = np.arange(len(members))
    graphs = [
        Data(edge_index=torch.from_numpy(local[ends[own]].T.copy()), num_nodes=len(members))
        for members, own in zip(nodes, edges, strict=True)
    ]
    whole = list(np.arange(count)[:, None])
    for key, name, groups in (
        ('x', 'node', nodes),
        ('edge_attr', 'edge', edges),
        ('y', 'graph', whole),
    ):
        for kind in ('labels', 'attributes') if attributes else ('labels',):
            if not (path := Path(f'{prefix}{name}_{kind}.txt')).exists():
                continue
            rows = read_numbers(path, dtype=np.int64 if kind == 'labels' else np.float32)
            if len(rows) != (size := sum(map(len, groups))):
                raise ValueError(
                    f'{path} must have a row for each of {size} {name}s, got {len(rows)}'
                )
            for graph, own in zip(graphs, groups, strict=True):
                if kind == 'labels':
                    graph[key] = torch.from_numpy(rows[own]).squeeze(1)
                else:
                    graph[f'{name}_attributes'] = torch.from_numpy(rows[own])
    return graphs


def _groups(owner: ndarray, count: int) -> list[ndarray]:
    return np.split(owner.argsort(kind='stable'), np.bincount(owner, minlength=count).cumsum()[:-1])
