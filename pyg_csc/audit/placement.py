"""A model's place among the tests from 1-WL to isomorphism."""

import copy
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pandas import DataFrame
from torch_geometric.data import Data

from pyg_csc._study.items import Items
from pyg_csc._study.result import Parts, Result
from pyg_csc._study.tables import make_table
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.text import counted, printable
from pyg_csc.audit.comparison import examine
from pyg_csc.audit.copies import Transform
from pyg_csc.audit.ladder import LADDER, SUBGRAPHS, first_that_differs, ladder
from pyg_csc.audit.report import Report
from pyg_csc.wl.equivalence import WLTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CAVEAT = 'This speaks of these weights on these graphs, and not of the architecture.'
_NO_EDGE_FEATURES = (
    'If it reads edge features, give these graphs some: '
    "transform=lambda g: g.update({'edge_attr': torch.ones(g.num_edges, width)})"
)


class Placement(Result):
    """What :func:`place` returns. Its table has a row for each test.

    Attributes:
        name: The encoder's, for headings.
        matches: The strongest test all of whose pairs the model tells apart, or ``None``.
        falls_short_of: The weakest test above that of which it merges a pair, or ``None``.
        within: The weakest test that tells apart every pair that the model does not merge.
        undecided: The tests that it may or may not match, as some pairs are too close to call.
        witnesses: Pairs of ``Data``. That of ``'matches'`` is told apart by ``falls_short_of``,
            and merged by the model. That of ``'within'`` is told apart by the model, and not by the
            strongest test that it goes beyond. Each name in ``cannot_count`` has one that the model
            merges, and whose counts differ. An undecided pair is no witness.
        cannot_count: The cycles of 3 to 8 nodes and the cliques of 4 and 5 whose subgraphs it
            cannot count, as ``'cycle3'``; and the connected patterns of six nodes whose
            homomorphisms it cannot, as ``'G105'`` for ``networkx.graph_atlas(105)``. That it can
            count any other is not proved.
        is_invariant: Whether a relabelling changes its output by no more than rounding.

    Example:
        >>> import pyg_csc as csc
        >>> found = csc.audit.place(csc.models.CSCNet(1, 16, num_layers=5).double())
        >>> [graph.num_nodes for graph in found.witnesses['cycle3']]
        [6, 6]
    """

    def __init__(self, report: Report) -> None:
        suite, self.name, self.is_invariant = ladder(), report.name, report.is_invariant
        size, self._invariance_notes = len(suite.graphs), report._invariance_notes()
        self._merged, self._undecided = (
            np.isin(suite.pairs @ [size, 1], [min(p) * size + max(p) for p in report.pairs(kind)])
            for kind in ('merged', 'undecided')
        )
        self._apart = apart = ~(self._merged | self._undecided)
        own = suite.separated
        self.matches = next((t for t in reversed(LADDER) if apart[own[t]].all()), None)
        self.within = next(t for t in LADDER if self._merged[~own[t]].all())
        above = LADDER[LADDER.index(self.matches) + 1 :] if self.matches else LADDER
        self.falls_short_of = next((t for t in above if self._merged[own[t]].any()), None)
        self.undecided = [t for t in above if not self._merged[own[t]].any()]
        below = LADDER[: LADDER.index(self.within)]
        self._beyond = next((t for t in reversed(below) if apart[~own[t]].any()), None)
        self._may_be_within = next((t for t in below if not apart[~own[t]].any()), None)

        found: dict[str, int | None] = {}
        if self.falls_short_of:
            found['matches'] = int((own[self.falls_short_of] & self._merged).argmax())
        if self._beyond:
            found['within'] = int((~own[self._beyond] & apart).argmax())
        found |= {k: first_that_differs(k, np.flatnonzero(self._merged)) for k in SUBGRAPHS}
        found |= {name: pair for name, pair in suite.own_pair.items() if self._merged[pair]}
        self._pairs = {key: pair for key, pair in found.items() if pair is not None}
        self.cannot_count = [key for key in self._pairs if key not in ('matches', 'within')]
        self.witnesses: dict[str, tuple[Data, ...]] = {
            key: tuple(suite.graphs[i].clone() for i in suite.pairs[pair])
            for key, pair in self._pairs.items()
        }

    def draw(self) -> 'Figure':
        """The ladder, the two witnesses, and each pattern, in one picture."""
        from pyg_csc.plot.graphs import Panel
        from pyg_csc.plot.placement import draw_placement
        from pyg_csc.wl.patterns.pattern import Pattern

        rows = []
        for key, heading in self._reasons().items():
            graphs = self.witnesses[key]
            colors = WLTest().of_nodes(graphs, [None])[0].split([g.num_nodes for g in graphs])
            rows.append((heading, list(map(Panel, graphs, colors, self._names(key)))))
        shapes = (
            {name: list(Pattern(name).edges) for name in SUBGRAPHS},
            {name: list(graph.edges) for name, graph in ladder().patterns.items()},
        )
        title = '\n'.join(textwrap.fill(printable(line), 120) for line in self._heading())
        return draw_placement(title, self._table(), rows, *shapes, self.cannot_count)

    def to_dict(self) -> dict[str, Any]:
        """The attributes and the table. A witness is two graphs, each with its name and edges."""
        keys = ['name', 'matches', 'falls_short_of', 'within', 'undecided']
        keys += ['is_invariant', 'cannot_count']
        witnesses = {
            key: [
                {
                    'name': name,
                    'num_nodes': g.num_nodes,
                    'edges': [e for e in g.edge_index.T.tolist() if e[0] < e[1]],
                }
                for name, g in zip(self._names(key), graphs, strict=True)
            ]
            for key, graphs in self.witnesses.items()
        }
        rest = {'tests': self._table().to_dict('records'), 'witnesses': witnesses, 'note': _CAVEAT}
        return {key: getattr(self, key) for key in keys} | rest

    def _table(self) -> DataFrame:
        rows = []
        for test, own in ladder().separated.items():
            masks = {
                'separates': own,
                'merged': own & self._merged,
                'undecided': own & self._undecided,
                'beyond': ~own & self._apart,
                'maybe_beyond': ~own & self._undecided,
            }
            rows.append({'test': test} | {key: int(mask.sum()) for key, mask in masks.items()})
        return make_table(rows)

    def _parts(self) -> Parts:
        legend = [
            'merged: pairs that only the test tells apart; beyond: that only the model does.',
            'undecided and maybe_beyond: those of each kind that are too close to call.',
        ]
        reasons = [
            f'{why}: {" and ".join(self._names(key))}.' for key, why in self._reasons().items()
        ]
        lost = [name for name in self.cannot_count if name in SUBGRAPHS]
        counts = [
            f'Subgraphs that it cannot count: {", ".join(lost) or "none found"}.',
            f'Patterns of six nodes whose homomorphisms it is shown not to count: '
            f'{len(self.cannot_count) - len(lost)} of {len(ladder().patterns)}.',
        ]
        return [self._heading(), self._table(), legend, reasons + counts]

    def _heading(self) -> list[str]:
        claims = [f'matches {self.matches.upper()}'] if self.matches else []
        if self.falls_short_of and (self.undecided or not self.matches):
            claims += [f'falls short of {self.falls_short_of.upper()}']
        if self.within != LADDER[-1] or not self._may_be_within:
            claims += [f'stays within {self.within.upper()}']
        open_claims = [f'matches {self.undecided[0].upper()}'] if self.undecided else []
        if self._may_be_within:
            open_claims += [f'stays within {self._may_be_within.upper()}']
        lines = [f'{self.name} {", and ".join(claims)}.'] if claims else []
        if open_claims:
            lines += [
                f'It is undecided whether {self.name} {", and whether it ".join(open_claims)}: '
                f'{counted(int(self._undecided.sum()), "pair")} too close to call.'
            ]
        return [*lines, _CAVEAT, *self._invariance_notes]

    def _reasons(self) -> dict[str, str]:
        reasons = {}
        if test := self.falls_short_of:
            reasons['matches'] = f'{test.upper()} tells this pair apart, and the model merges it'
        if test := self._beyond:
            reasons['within'] = f'The model tells this pair apart, and {test.upper()} does not'
        return reasons

    def _names(self, key: str) -> list[str]:
        return [ladder().names[i] for i in ladder().pairs[self._pairs[key]]]


def place(
    encoder: Any,
    *,
    transform: Transform | None = None,
    num_copies: int = 8,
    batch_size: int = 64,
    seed: int = 0,
) -> Placement:
    """Places a model among the tests from 1-WL to isomorphism, and finds what it cannot count.

    The graphs are built in and have no labels: all of up to six nodes, and 120 pairs of Fürer
    graphs of up to 96. A test tells a pattern's Fürer graph from the twisted one exactly when it
    counts the pattern's homomorphisms (`Zhang et al., 2024 <https://arxiv.org/abs/2401.08514>`_).
    The result speaks of these weights on these graphs: a deeper model may get further, and so may
    one in float64. The arguments are those of :func:`compare`.

    Example:
        >>> import pyg_csc as csc
        >>> found = csc.audit.place(csc.models.CSCNet(1, 16, num_layers=5).double())
        >>> found.matches, found.within, 'cycle3' in found.cannot_count
        ('1-wl', '1-wl', True)
    """
    suite = ladder()
    graphs = [copy.copy(graph) for graph in suite.graphs]
    widths = (getattr(each, 'edge_dim', None) for each in getattr(encoder, 'modules', tuple)())
    if (width := next(filter(None, widths), None)) and transform is None:
        for graph in graphs:
            graph.edge_attr = torch.ones(graph.num_edges, max(width, 1))
    options = (transform, check_int('num_copies', num_copies, 8), batch_size, seed)
    items, ids = Items(graphs, 'graph'), np.arange(len(graphs))
    items.names = [
        f'the {name}' if 'Fürer' in name else f'graph {name} of the atlas' for name in suite.names
    ]
    try:
        report = examine(encoder, items, WLTest('isomorphism'), None, ids, suite.group, *options)
    except (TypeError, ValueError) as error:
        if 'NoneType' not in str(error) and 'edge_attr' not in str(error):
            raise
        raise type(error)(f'{error}. {_NO_EDGE_FEATURES}') from error.__cause__
    return Placement(report)
