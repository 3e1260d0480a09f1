"""The TU format. PyG's reader would drop loops and parallel edges, and mix attributes into x."""

import warnings
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._files import PathLike, read_chars


def read_tu(folder: PathLike) -> list[Data]:
    found = sorted([*Path(folder).glob('*_A.txt'), *Path(folder).glob('raw/*_A.txt')])
    if len(found) != 1:
        raise ValueError(
            f'{folder} must hold one TU data set, with a NAME_A.txt; it has {len(found)}'
        )
    prefix = str(found[0]).removesuffix('A.txt')
    owner = _read(f'{prefix}graph_indicator.txt', columns=1)[:, 0] - 1
    arcs = _read(found[0], columns=2) - 1
    if len(owner) == 0 or not 0 <= owner.min() <= owner.max() < len(owner):
        raise ValueError(f'{prefix}graph_indicator.txt must give each node a graph, counted from 1')
    wrong = ((arcs < 0) | (arcs >= len(owner))).any(axis=1)
    wrong |= np.not_equal(*owner[arcs.clip(0, len(owner) - 1)].T)
    if wrong.any():
        raise ValueError(
            f'{found[0]}, row {wrong.argmax() + 1}: these are not two nodes of one graph'
        )

    count = int(owner.max()) + 1
    nodes, edges = _groups(owner, count), _groups(owner[arcs[:, 0]], count)
    local = np.empty_like(owner)
    for members in nodes:
        local[members] = np.arange(len(members))
    graphs = [
        Data(edge_index=torch.from_numpy(local[arcs[own]].T.copy()), num_nodes=len(members))
        for members, own in zip(nodes, edges, strict=True)
    ]
    whole = list(np.arange(count)[:, None])
    for key, name, groups in (
        ('x', 'node', nodes),
        ('edge_attr', 'edge', edges),
        ('y', 'graph', whole),
    ):
        path = Path(f'{prefix}{name}_labels.txt')
        if path.exists():
            labels, size = _read(path), sum(map(len, groups))
            if len(labels) != size:
                raise ValueError(
                    f'{path} must have a row for each of {size} {name}s, got {len(labels)}'
                )
            for graph, own in zip(graphs, groups, strict=True):
                graph[key] = torch.from_numpy(labels[own]).squeeze(1)
    return graphs


def _groups(owner: ndarray, count: int) -> list[ndarray]:
    return np.split(owner.argsort(kind='stable'), np.bincount(owner, minlength=count).cumsum()[:-1])


def _read(path: PathLike, columns: int | None = None) -> ndarray:
    with read_chars(path) as file:
        lines = file.read().replace(',', ' ').splitlines()
    # NumPy's integer parser reads some characters past ASCII as digits, and crashes on others.
    for number, line in enumerate(lines, 1):
        if not line.isascii() and not ''.join(row := line.partition('#')[0].split()).isascii():
            raise ValueError(f'{path}, line {number}: expected whole numbers, got {row!r:.60}')
    try:
        with warnings.catch_warnings(action='ignore'):  # About an empty file.
            table = np.loadtxt(lines, np.int64, ndmin=2)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    if len(table) and columns not in (None, table.shape[1]):
        raise ValueError(f'{path} must have {columns} numbers a row, got {table.shape[1]}')
    return table.reshape(len(table), columns or table.shape[1])
