"""A model's place among the tests, as one picture."""

from collections.abc import Collection, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from pandas import DataFrame

from pyg_csc.plot.graphs import Panel, draw_side_by_side

_LOST, _UNSURE, _BEYOND, _OPEN = '#d55e00', '0.7', '#0072b2', '0.45'
_COLUMNS = 16

Shapes = dict[str, list[tuple[int, int]]]  # Each pattern's edges.


def draw_placement(
    title: str,
    tests: DataFrame,
    witnesses: Sequence[tuple[str, list[Panel]]],
    subgraphs: Shapes,
    patterns: Shapes,
    lost: Collection[str],
) -> Figure:
    figure = Figure(figsize=(12, 13), layout='constrained')
    figure.suptitle(title, parse_math=False)
    strips: Any = figure.subfigures(3, height_ratios=[5.2, 1.1, 6])
    left, right = strips[0].subfigures(1, 2)
    _ladder(tests, left.subplots())
    for strip, row in zip(right.subfigures(2), witnesses, strict=False):
        draw_side_by_side(strip, *row)
    for strip, shapes, kind in zip(
        strips[1:], (subgraphs, patterns), ('subgraphs', 'homomorphisms'), strict=True
    ):
        count = sum(name in lost for name in shapes)
        heading = f'As {kind}: shown not to count {count} of these {len(shapes)}, in bold'
        _shapes(shapes, lost, strip.subplots(), heading)
    return figure


def _ladder(tests: DataFrame, ax: Axes) -> None:
    """The pairs on which the model and each test differ: none to the left means that it matches."""
    names = [name.upper() for name in tests['test']]
    keys = ('merged', 'undecided', 'beyond', 'maybe_beyond')
    merged, unsure, beyond, maybe = (tests[key].to_numpy(int) for key in keys)
    ax.barh(names, -merged, color=_LOST, label='only the test tells apart')
    ax.barh(names, -unsure, left=-merged, color=_UNSURE, label='too close to call')
    ax.barh(names, beyond, color=_BEYOND, label='only the model tells apart')
    ax.barh(names, maybe, left=beyond, color=_UNSURE)
    most = max((merged + unsure).max(), (beyond + maybe).max(), 1)
    for sign, sure, open_, word in ((-1, merged, unsure, 'matches'), (1, beyond, maybe, 'within')):
        for y, (count, more) in enumerate(zip(sure, open_, strict=True)):
            text = f'{count:,}' if count else 'undecided' if more else word
            side = 'right' if sign < 0 else 'left'
            ax.text(sign * (count + more + 0.02 * most), y, text, ha=side, va='center')
    ax.axvline(0, color='black', lw=0.8)
    ends = (-(merged + unsure).max() - 0.5 * most, (beyond + maybe).max() + 0.5 * most)
    ax.set(xlim=ends, xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set_title('Pairs on which the model and a test differ', fontweight='bold', fontsize=10)
    ax.legend(loc='upper center', bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=9)


def _shapes(shapes: Shapes, lost: Collection[str], ax: Axes, heading: str) -> None:
    for index, (name, edges) in enumerate(shapes.items()):
        graph, centre = nx.Graph(edges), np.array([index % _COLUMNS, -1.1 * (index // _COLUMNS)])
        # On a circle no edge hides another, and in the order of a search few cross.
        order = nx.dfs_preorder_nodes(graph, min(graph, key=graph.degree))
        point = {v: centre + 0.33 * at for v, at in nx.circular_layout(list(order)).items()}
        color, width = (_LOST, 1.6) if name in lost else (_OPEN, 0.6)
        ax.add_collection(
            LineCollection([(point[u], point[v]) for u, v in edges], colors=color, lw=width)
        )
        x, y = np.array(list(point.values())).T
        ax.scatter(x, y, s=7, color=color)
        ax.text(centre[0], centre[1] - 0.38, name, ha='center', va='top', fontsize=7, color=color)
    ax.set(xlim=(-0.5, _COLUMNS - 0.5), ylim=(centre[1] - 0.65, 0.45), aspect='equal')
    ax.set_title(heading, fontweight='bold', fontsize=10)
    ax.set_axis_off()
