import colorsys
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.edges import edges_of

MAX_NODES = 500
_MAX_LABELLED = 100


class Panel(NamedTuple):
    data: Data
    color: Tensor
    title: str
    marked: Sequence[int] = ()  # The nodes to ring.


def draw_coloring(
    data: Data, color: Tensor, *, title: str | None = None, ax: Axes | None = None
) -> Figure:
    """Draws a graph of up to 500 nodes with a hue for each colour.

    Up to 100 nodes, each also shows its colour's number, and its name from ``node_names``. An edge
    without its reverse is an arrow, and parallel edges are one thicker line.

    Args:
        data: The graph.
        color: An integer for each node, such as ``refine(data).color``.
        title: Text above the picture.
        ax: Where to draw; by default in a new figure.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> color = csc.wl.refine(data.edge_index, num_rounds=1).color
        >>> csc.plot.draw_coloring(data, color).savefig('colors.png')
    """
    return _draw(Panel(data, color, title or ''), ax)


def draw_pairs(rows: Sequence[tuple[str, list[Panel]]], title: str) -> Figure:
    """A row for each heading, with its two graphs side by side."""
    if not rows:
        figure = Figure(figsize=(6, 1))
        figure.text(0.5, 0.5, title, ha='center', va='center', parse_math=False)
        return figure
    size = max(panel.data.num_nodes for _, panels in rows for panel in panels)
    side = min(1.6 + 0.55 * size**0.5, 8)
    figure = Figure(figsize=(max(2 * side, 6), side * len(rows) + 0.8), layout='constrained')
    figure.suptitle(title, fontsize=11, parse_math=False)
    strips: Any = figure.subfigures(len(rows), squeeze=False)
    for (strip,), row in zip(strips, rows, strict=True):
        draw_side_by_side(strip, *row)
    return figure


def draw_side_by_side(strip: Any, heading: str, panels: list[Panel]) -> None:
    strip.suptitle(heading, fontweight='bold', fontsize=10, parse_math=False)
    for ax, panel in zip(strip.subplots(1, 2), panels, strict=True):
        _draw(panel, ax)
        ax.title.set_fontsize(9)
        ax.margins(0.15)
        ax.set_axis_on()
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_color('0.8')


def _draw(panel: Panel, ax: Axes | None) -> Figure:
    data, color, title, marked = panel
    source, target, _, size = edges_of(data)
    if size > MAX_NODES:
        raise ValueError(f'a picture shows at most {MAX_NODES} nodes, and this graph has {size:,}')
    if color.shape != (size,):
        raise ValueError(f'color must have shape [{size}], got {list(color.shape)}')
    if ax is None:
        side = min(4 + 0.7 * size**0.5, 12)
        ax = Figure(figsize=(side, 0.85 * side), layout='constrained').subplots()
    count = Counter(zip(source.tolist(), target.tolist(), strict=True))
    graph = nx.DiGraph()
    graph.add_nodes_from(range(size))
    graph.add_edges_from(count)
    position = _layout(graph.to_undirected())
    area = 260 if size <= _MAX_LABELLED else 50

    lines = [(u, v) for u, v in count if u < v and count[v, u]]
    arrows = [(u, v) for u, v in count if not count[v, u]]
    for edges, has_heads in ((lines, False), (arrows, True)):
        widths = [min(count[edge], 5) for edge in edges]
        nx.draw_networkx_edges(
            graph, position, edges, widths, '0.7', arrows=has_heads, node_size=area, ax=ax
        )
    for v in (u for u, v in count if u == v):
        ring = MarkerStyle('o', transform=Affine2D().translate(0.5, 0.5))
        ax.scatter(
            position[v][0],
            position[v][1],
            area,
            'none',
            marker=ring,
            edgecolors='0.7',
            lw=min(count[v, v], 5),
        )
    numbers = color.tolist()
    points = np.array([position[v] for v in range(size)]).reshape(-1, 2)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=area,
        c=[_hue(c) for c in numbers] or None,
        edgecolors='white',
        zorder=2,
    )
    for x, y in points[list(marked)]:
        ax.scatter(x, y, s=2 * area, c='none', edgecolors='black', zorder=3)
    if size <= _MAX_LABELLED:
        names = getattr(data, 'node_names', [''] * size)
        for point, number, name in zip(points.tolist(), numbers, names, strict=True):
            ax.text(point[0], point[1], str(number), ha='center', va='center_baseline', fontsize=8)
            below: dict[str, Any] = {'xytext': (0, -9), 'textcoords': 'offset points', 'va': 'top'}
            ax.annotate(str(name), point, ha='center', fontsize=7, parse_math=False, **below)
    ax.set_title(title, parse_math=False)
    ax.margins(0.06)
    ax.autoscale_view()  # Or the layout would place the labels by the old limits.
    ax.set_axis_off()
    return ax.get_figure(root=True)  # type: ignore[return-value]


def _layout(graph: nx.Graph) -> dict[int, np.ndarray]:
    """Each component by itself, with room in proportion to its size, packed in rows."""
    position: dict[int, np.ndarray] = {}
    parts = sorted(nx.connected_components(graph), key=len, reverse=True)
    width = math.sqrt(sum((len(part) ** 0.5 + 0.5) ** 2 for part in parts)) * 1.3
    x = y = height = 0.0
    for part in parts:
        side = len(part) ** 0.5 + 0.5
        if x and x + side > width:
            x, y, height = 0.0, y - height, 0.0
        centre = (x + side / 2, y - side / 2)
        points = centre + (side - 1) / 2 * _component_layout(graph.subgraph(part))
        position |= dict(zip(graph.subgraph(part), points, strict=True))
        x, height = x + side, max(height, side)
    return position


def _component_layout(graph: nx.Graph) -> np.ndarray:
    """Points in [-1, 1]² by Kamada and Kawai's method, then pushed apart where they crowd."""
    start = nx.spring_layout(graph, seed=0) if len(graph) < MAX_NODES else None
    points = np.array(list(nx.kamada_kawai_layout(graph, pos=start).values()), float)
    for _ in range(100):
        offset = points[:, None] - points[None]
        distance = np.linalg.norm(offset, axis=-1, keepdims=True) + 1e-9
        overlap = np.maximum(1.1 / len(graph) ** 0.5 - distance, 0)
        points += 0.25 * (offset / distance * overlap).sum(axis=1)
    return nx.rescale_layout(points)


def _hue(number: int) -> tuple[float, ...]:
    """Light enough for black digits. Past the palette, hues step round by the golden ratio."""
    palette = [*matplotlib.colormaps['Set2'](range(7)), *matplotlib.colormaps['Set3']([1, 4, 9])]
    if 0 <= number < len(palette):
        return tuple(palette[number][:3])
    return colorsys.hls_to_rgb(number * 0.618034 % 1, 0.62 + 0.1 * (number % 3), 0.7)
