"""Cytoscape's SIF and Pajek. networkx has no reader for the one, and misreads the other's lists
of neighbours, mixed sections and vertices without a line.
"""

import csv
import re
from typing import Any

import pandas as pd
import torch
from torch_geometric.data import Data

from pyg_csc._graph.names import distinct, named_data
from pyg_csc._utils.files import PathLike, read_string
from pyg_csc._utils.resources import check_nodes
from pyg_csc.io.conversion import weights_or_ones
from pyg_csc.io.edge_table import table_graph

# In a project, the values of partitions and vectors follow a *Vertices line of their own.
_VALUES = re.compile(
    r'^[ \t]*\*(partition|vector|permutation|cluster).*'
    r'((\s*\n[ \t]*%.*)*\s*\*vertices.*)?(\n(?![ \t]*\*).*)*',
    re.IGNORECASE | re.MULTILINE,
)


def read_sif(path: PathLike, directed: bool = False, encoding: str | None = None) -> list[Data]:
    """A line is a node alone, or a source, a type and targets. A repeated edge counts once."""
    text = read_string(path, encoding)
    mark, edges, nodes = '\t' if '\t' in text else None, [], []
    for number, line in enumerate(text.split('\n'), 1):
        if len(fields := list(filter(None, map(str.strip, line.split(mark))))) == 2:
            raise ValueError(f'{path}, line {number}: expected a type and a target, got {fields}')
        nodes += fields[:1]
        edges += [(fields[0], target, fields[1]) for target in fields[2:]]
    if not edges:
        raise ValueError(f'{path} is empty: it holds no edges')
    cells = pd.DataFrame(list(dict.fromkeys(edges)), columns=['source', 'target', 'type'])
    data = table_graph(dict(cells), lambda _, fault: ValueError(fault), directed)
    lone = pd.Index(nodes).unique().difference(data.node_names, sort=False)
    names = [*data.node_names, *lone]
    return [data.update({'node_names': names, 'num_nodes': len(names)})]


def read_pajek(path: PathLike, encoding: str | None = None) -> list[Data]:
    """Each network of a ``.net`` or ``.paj``. ``*Edges`` are undirected, and ``*Arcs`` not."""
    text = _VALUES.sub(lambda found: '\n' * found[0].count('\n'), read_string(path, encoding))
    networks: list[_Pajek] = []
    for number, line in enumerate(map(str.strip, text.replace('\t', ' ').split('\n')), 1):
        try:
            fields = next(csv.reader([line], delimiter=' ', skipinitialspace=True))
            if line.lower().startswith('*vertices'):
                networks.append(_Pajek(*map(int, fields[1:3])))
            elif line[:1] not in '%' and not line.lower().startswith('*network'):
                networks[-1].read(fields)
        except (ValueError, TypeError, IndexError, csv.Error) as error:
            raise ValueError(f'{path}, line {number}: {line[:40]!r} is no Pajek: {error}') from None
    if not networks:
        raise ValueError(f'{path} is empty: it has no line *Vertices')
    return [network.to_data() for network in networks]


class _Pajek:
    def __init__(self, size: int, first_mode: int = 0) -> None:
        check_nodes(size, 'its header')
        self.names, self.first_mode = [str(i + 1) for i in range(size)], first_mode
        self.section, self.row = '*vertices', 0
        self.edges: list[tuple[int, int, float | None]] = []

    def read(self, fields: list[str]) -> None:
        self.row += 1
        if fields[0][0] == '*':
            self.section, self.row = fields[0].lower(), 0
        elif self.section == '*vertices':
            self.names[self._node(fields[0])] = ''.join(fields[1:2]) or fields[0]
        elif self.section in ('*edges', '*arcs'):
            has_weight = fields[2:] and not fields[2][:1].isalpha()  # Or a colour or label follows.
            self._add(fields[0], fields[1], float(fields[2]) if has_weight else None)
        elif self.section in ('*edgeslist', '*arcslist'):
            for other in fields[1:]:
                self._add(fields[0], other, None)
        elif self.section == '*matrix' and len(fields) == len(self.names) - self.first_mode:
            for column, weight in enumerate(map(float, fields), self.first_mode + 1):
                if weight:
                    self._add(self.row, column, weight)
        else:
            raise ValueError(f'it does not fit {self.section}')

    def _node(self, number: Any) -> int:
        if not 1 <= int(number) <= len(self.names):
            raise ValueError(f'the vertices are 1 to {len(self.names):,}')
        return int(number) - 1

    def _add(self, source: Any, target: Any, weight: float | None) -> None:
        u, v = self._node(source), self._node(target)
        is_edge = 'edges' in self.section or (self.section == '*matrix' and self.first_mode)
        self.edges += [(u, v, weight), (v, u, weight)] if is_edge and u != v else [(u, v, weight)]

    def to_data(self) -> Data:
        size, ends = len(self.names), [edge[:2] for edge in self.edges]
        return named_data(
            edge_index=torch.tensor(ends, dtype=torch.long).view(-1, 2).T.contiguous(),
            edge_weight=weights_or_ones([edge[2] for edge in self.edges]),
            node_names=distinct(self.names, range(1, size + 1)),
            node_type=(torch.arange(size) >= self.first_mode).long() if self.first_mode else None,
            num_nodes=size,
        )
