"""Suites that are read from under ``root``, or else downloaded to it from their makers."""

from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from pyg_csc._graph.from_networkx import to_data
from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.files import PathLike, read_chars
from pyg_csc.datasets.download import fetch, find
from pyg_csc.datasets.generated import rook_and_shrikhande
from pyg_csc.datasets.suite import Suite, Transform
from pyg_csc.io.networkx_formats import read_graph6

_MCKAY = 'https://users.cecs.anu.edu.au/~bdm/data'
# Each category of BREC, in the official order, with its file and its number of pairs.
_CATEGORIES = {
    'basic': ('basic', 60),
    'regular': ('regular', 50),
    'strongly_regular': ('str', 50),
    'extension': ('extension', 100),
    'cfi': ('cfi', 100),
    '4_vertex_condition': ('4vtx', 20),
    'distance_regular': ('dr', 20),
}


class BREC(Suite):
    """BREC's 400 pairs: graphs 2p and 2p + 1, each with its ``category``.

    Reference: `Wang and Zhang, 2024 <https://arxiv.org/abs/2304.07702>`_.

    Args:
        root: A folder with the makers' seven ``.npy`` files, or with all 800 graphs in
            ``brec_pairs.g6``.
        category: Only ``'basic'``, ``'regular'``, ``'strongly_regular'``, ``'extension'``,
            ``'cfi'``, ``'4_vertex_condition'`` or ``'distance_regular'``.

    Example:
        >>> import pyg_csc as csc
        >>> len(csc.datasets.BREC('data', category='basic'))  # doctest: +SKIP
        120
    """

    url = 'https://github.com/GraphPKU/BREC/raw/refs/heads/Release/customize/Data/raw'

    def __init__(
        self,
        root: PathLike,
        category: str | None = None,
        *,
        transform: Transform = None,
        pre_transform: Transform = None,
    ) -> None:
        wanted = (
            list(_CATEGORIES)
            if category is None
            else [check_choice('category', category, _CATEGORIES)]
        )
        joined = find(root, 'brec_pairs.g6')
        rest = _counted(read_graph6(joined), 800, joined) if joined else []
        graphs = []
        for name, (file, pairs) in _CATEGORIES.items():
            own, rest = rest[: 2 * pairs], rest[2 * pairs :]
            if name in wanted:
                own = own or _read_npy(fetch(root, f'{self.url}/{file}.npy'), 2 * pairs)
                graphs += [graph.update({'category': name}) for graph in own]
        super().__init__(graphs, transform, pre_transform)


class EXP(Suite):
    """EXP's 600 pairs: formulas as graphs, with ``y`` = 1 if satisfiable.

    ``x`` is one-hot, for literals and clauses. The file is ``GRAPHSAT.txt``.

    Reference: `Abboud et al., 2021 <https://arxiv.org/abs/2010.01179>`_.

    Example:
        >>> import pyg_csc as csc
        >>> len(csc.datasets.EXP('data'))  # doctest: +SKIP
        1200
    """

    url = 'https://github.com/ralphabb/GNN-RNI/raw/main/Data/EXP'

    def __init__(
        self, root: PathLike, *, transform: Transform = None, pre_transform: Transform = None
    ) -> None:
        path = fetch(root, f'{self.url}/GRAPHSAT.txt')
        with read_chars(path, 'utf-8') as file:
            lines = [line.split() for line in file if line.strip()]
        try:
            graphs = _parse_exp(list(map(int, fields)) for fields in lines)
        except (ValueError, StopIteration):
            raise ValueError(
                f'{path} is cut short or damaged: delete it, to download it again'
            ) from None
        super().__init__(graphs, transform, pre_transform)


class Graph8c(Suite):
    """All 11,117 connected graphs of 8 nodes, from Brendan McKay's ``graph8c.g6``.

    Example:
        >>> import pyg_csc as csc
        >>> len(csc.datasets.Graph8c('data'))  # doctest: +SKIP
        11117
    """

    url = _MCKAY

    def __init__(
        self, root: PathLike, *, transform: Transform = None, pre_transform: Transform = None
    ) -> None:
        path = fetch(root, f'{self.url}/graph8c.g6')
        super().__init__(_counted(read_graph6(path), 11_117, path), transform, pre_transform)


class StronglyRegular(Suite):
    """All strongly regular graphs of some parameters, from Brendan McKay's collection.

    2-FWL tells none of them apart. ``y`` numbers them.

    Args:
        root: A folder with ``NAME.g6``. Without one, the two graphs of 16 nodes are generated.
        name: The parameters in a row: ``'sr251256'``, which is SR25 and the default with a
            ``root``, has (25, 12, 5, 6). Others are ``'sr16622'``, ``'sr261034'``,
            ``'sr281264'``, ``'sr291467'``, ``'sr351899'`` and ``'sr361446'``.

    Example:
        >>> import pyg_csc as csc
        >>> first, second = csc.datasets.StronglyRegular()
        >>> [csc.wl.distinguishes(first, second, test) for test in ('2-fwl', '3-fwl')]
        [False, True]
    """

    url = _MCKAY

    def __init__(
        self,
        root: PathLike | None = None,
        name: str | None = None,
        *,
        transform: Transform = None,
        pre_transform: Transform = None,
    ) -> None:
        counts = {'sr16622': 2, 'sr251256': 15, 'sr261034': 10, 'sr281264': 4, 'sr291467': 41}
        counts |= {'sr351899': 227, 'sr361446': 180}
        name = check_choice('name', name or ('sr16622' if root is None else 'sr251256'), counts)
        if name == 'sr16622':
            graphs = rook_and_shrikhande()
        elif root is None:
            raise ValueError(f'{name} is read or downloaded: give a folder as root')
        else:
            path = fetch(root, f'{self.url}/{name}.g6')
            graphs = _counted(read_graph6(path), counts[name], path)
        for index, graph in enumerate(graphs):
            graph.y = torch.tensor([index])
        super().__init__(graphs, transform, pre_transform)


def _counted(graphs: list[Data], count: int, path: Path) -> list[Data]:
    if len(graphs) != count:
        raise ValueError(
            f'{path} holds {len(graphs):,} graphs, not {count:,}: delete it, to download it again'
        )
    return graphs


def _read_npy(path: Path, count: int) -> list[Data]:
    """The files hold graph6 as text or as bytes, in one column or two."""
    try:
        codes = np.load(path, allow_pickle=False).astype(bytes).ravel().tolist()
        graphs = [to_data(nx.from_graph6_bytes(code.strip())) for code in codes]
    except (ValueError, EOFError, IndexError, nx.NetworkXError):
        graphs = []
    return _counted(graphs, count, path)


def _parse_exp(rows: Iterator[list[int]]) -> list[Data]:
    """A count; then for each graph its size and label, and a row ``label degree neighbours``."""
    (count,), graphs = next(rows), []
    for _ in range(count):
        size, label = next(rows)
        nodes = [next(rows) for _ in range(size)]
        edges = [(u, v) for u, row in enumerate(nodes) for v in row[2:]]
        if any(row[0] not in (0, 1) or row[1:2] != [len(row) - 2] for row in nodes) or not all(
            0 <= v < size for _, v in edges
        ):
            raise ValueError
        edge_index = torch.tensor(edges, dtype=torch.long).view(-1, 2).T.contiguous()
        x = torch.eye(2)[[row[0] for row in nodes]]
        graphs.append(Data(x=x, edge_index=edge_index, y=torch.tensor([label])))
    return graphs
