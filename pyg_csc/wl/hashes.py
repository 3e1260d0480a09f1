"""Hashes of graphs and nodes that mean the same in every process and release."""

import hashlib

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._numba.names import rename_all, stable_names
from pyg_csc.wl.collection import Collection, collect
from pyg_csc.wl.labels import label_hashes
from pyg_csc.wl.refinement import run_rounds


def fingerprint(
    graph: Data, node_attr: str | None = 'x', edge_attr: str | None = 'edge_attr'
) -> str:
    """64 hexadecimal digits that are equal for graphs that 1-WL cannot tell apart.

    They are a SHA-256 of the stable colouring: how many nodes each colour has, and how many arcs
    of each label run between two colours. Colours and labels enter as 64-bit hashes. Labels count
    by value, so 1, 1.0 and ``True`` are one label.

    Args:
        graph: The graph.
        node_attr: The attribute with the node labels. It is not used if ``None`` or absent.
        edge_attr: The attribute with the edge labels, likewise.
    """
    collection = collect([graph], node_attr, edge_attr)
    color, parent, counts = run_rounds(collection.graph(), None, backend='numba')
    name, source, target, label = _hashed(collection)
    lineage = (color.numpy(force=True), parent.numpy(force=True), np.array(counts))
    ends = np.stack([target, source])  # What a node sees: its arcs inward, then outward.
    order = ends.argsort(axis=1)
    ptr = np.stack([np.r_[0, np.bincount(end, minlength=len(name)).cumsum()] for end in ends])
    others = np.take_along_axis(ends[::-1], order, axis=1)
    final = stable_names(name, lineage, ptr, others, label[order])[lineage[0]]

    digest = hashlib.sha256(f'pyg_csc 1-wl {len(name)} {len(label)}\n'.encode())
    for columns in ((final, name), (final[source], final[target], label)):
        rows = np.stack(columns, axis=1)[np.lexsort(columns[::-1])]
        digest.update(rows.astype('<u8').tobytes())
    return digest.hexdigest()


def node_hashes(graph: Data, num_rounds: int, direction: str) -> Tensor:
    """An int64 for each node that stands for its colour after so many rounds, in any graph."""
    collection = collect([graph], 'x', 'edge_attr')
    name, source, target, label = _hashed(collection)
    for _ in range(num_rounds):
        name = rename_all(name, source, target, label, (direction != 'out', direction != 'in'))
    return torch.from_numpy(name.view(np.int64)).to(collection.edge_index.device)


def _hashed(collection: Collection) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    source, target = collection.edge_index.contiguous().numpy(force=True)
    name = label_hashes('node_attr', collection.x, int(collection.num_nodes.sum()))
    return name, source, target, label_hashes('edge_attr', collection.edge_attr, len(source))
