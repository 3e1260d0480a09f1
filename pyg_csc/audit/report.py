"""The result of comparing a model with a test."""

import itertools
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

from pandas import DataFrame
from torch_geometric.data import Data

from pyg_csc._study.items import Items
from pyg_csc._study.result import Parts, Result
from pyg_csc._study.tables import make_table
from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.text import counted, printable
from pyg_csc.audit.distributions import RATE
from pyg_csc.audit.verdicts import KINDS, Verdicts
from pyg_csc.wl.collection import collect
from pyg_csc.wl.equivalence import DIRECTIONAL, WLTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WITNESSES = 5
_MEANINGS = {
    'merged': 'only {test} tells them apart',
    'split': 'only the model tells them apart',
    'undecided': 'too close to call',
    'isomorphic': 'split, though isomorphic',
}
_CAUSES = {
    'chance': 'Its output is random: it varies even on one and the same batch.',
    'relabelling': 'Relabelling causes it: the output depends on the order of nodes or edges.',
    'rebatching': 'Rebatching causes it: the output depends on the other graphs in the batch, as '
    'through a norm without the batch vector. Mend that, or pass batch_size=1.',
    'rounding': 'It magnifies rounding, and is invariant in float64: audit model.double().',
}


class Causes(NamedTuple):
    varies_with: list[str]
    isomorphic: Verdicts | None  # Against the classes of isomorphism, if any of them is split.
    split_by: list[str]


class Layer(NamedTuple):
    """The nodes after a layer against the test's colours after as many rounds, in pairs."""

    name: str
    num_nodes: int
    num_colors: int
    num_merged: int
    num_split: int
    num_undecided: int


class Report(Result):
    """What :func:`compare` returns. It prints as a summary, in a terminal or a notebook.

    Graphs are numbered as given, and nodes and links graph after graph, then type after type. Its
    table has a row for the output, and one for each layer.

    Attributes:
        name: The encoder's, for headings. Set it to what you like.
        num_pairs: The pairs that were compared.
        num_merged: Those that only the test tells apart.
        num_split: Those that only the encoder tells apart.
        num_undecided: Those whose outputs are too close to call, whatever the test says.
        num_separated: Those that the encoder tells apart.
        num_separated_by_test: Those that the test does.
        noise: The most that an output moves between relabelled copies, as a share of its length.
        is_invariant: Whether that is mere rounding, which leaves at least half the digits alone,
            and no isomorphic pair is split.
        varies_with: What causes more noise than that: ``'relabelling'``, ``'rebatching'`` or
            both; ``'chance'``; or ``'rounding'``, which the model magnifies.
        false_split_rate: With such noise, the most that the chance of any false split is.
        num_split_isomorphic: The split pairs that are isomorphic, with the test's labels.
        split_by: The attributes by which the encoder splits them, such as ``['pe']``.
        ignores_edge_labels: Whether pairs are merged, and the output was found not to depend on
            the edge labels that the test sees.
        witnesses: The first five :meth:`pairs` of each kind.
        layers: For each depth, the layers' ``name``, and the ``num_merged``, ``num_split``
            and ``num_undecided`` pairs of nodes against as many rounds of the test. They cover the
            witnesses and other graphs, up to about 2,000 nodes.

    Example:
        >>> from torch_geometric.nn import GIN
        >>> import pyg_csc as csc
        >>> report = csc.audit.compare(GIN(1, 16, 2), csc.datasets.CFI()[:2], test='2-fwl')
        >>> report.num_pairs, report.num_merged, report.num_split
        (1, 1, 0)
    """

    def __init__(
        self,
        name: str,
        items: Items,
        verdicts: Verdicts,
        test: WLTest,
        num_rounds: int | None,
        causes: Causes,
    ) -> None:
        self._items, self._verdicts, self._test = items, verdicts, test
        self.name, self.test, self.num_rounds = name, test.name.lower(), num_rounds
        self.level, self.direction = items.level, test.direction
        self.num_pairs = verdicts.count('all')
        self.num_merged, self.num_split, self.num_undecided = map(verdicts.count, KINDS)
        self.num_separated = verdicts.count('apart')
        self.num_separated_by_test = self.num_pairs - verdicts.count('equal')
        self.varies_with, self._isomorphic, self.split_by = causes
        self.num_split_isomorphic = self._isomorphic.count('split') if self._isomorphic else 0
        self.noise = float(verdicts.balls.noise.max())
        self.is_invariant = verdicts.balls.is_invariant and not self.num_split_isomorphic
        self.false_split_rate = None if verdicts.balls.is_invariant else RATE
        self.witnesses = {kind: self.pairs(kind, _WITNESSES) for kind in KINDS}
        self.layers: list[Layer] = []
        self.ignores_edge_labels = False

    @property
    def first_layer_behind(self) -> int | None:
        """The first layer, from 1, that merges nodes which the test's round tells apart."""
        return next((i for i, layer in enumerate(self.layers, 1) if layer.num_merged), None)

    def pairs(self, kind: str, limit: int | None = None) -> list[tuple[int, int]]:
        """The ``'merged'``, ``'split'`` or ``'undecided'`` pairs, those of small graphs first.

        ``'isomorphic'`` gives the split pairs that are.
        """
        if check_choice('kind', kind, tuple(_MEANINGS)) == 'isomorphic':
            found = self._isomorphic.pairs('split') if self._isomorphic else iter(())
        else:
            found = self._verdicts.pairs(kind)
        return list(
            itertools.islice(found, None if limit is None else check_int('limit', limit, 0))
        )

    def draw(self, num_pairs: int = 2) -> 'Figure':
        """The smallest witnesses of each kind, side by side, in the test's colours of nodes."""
        from pyg_csc.plot.graphs import Panel, draw_pairs

        rows = []
        for kind in KINDS:
            for pair in self.pairs(kind, check_int('num_pairs', num_pairs)):
                index, marked = zip(*map(self._items.locate, pair), strict=True)
                graphs = [self._items.graphs[i] for i in index]
                (color,) = self._test.of_nodes(graphs, [self.num_rounds])
                colors = color.split([graph.num_nodes for graph in graphs])
                titles = map(self._items.describe, pair)
                panels = map(Panel, map(_untyped, graphs), colors, titles, marked)
                rows.append((f'{kind}: {self._meaning(kind)}', list(panels)))
        notes = textwrap.wrap(printable(' '.join(self._invariance_notes())), 70)
        notes += ["Numbers are the test's colours." if rows else 'No pair is merged or split.']
        return draw_pairs(rows, '\n'.join([printable(self._heading()), *notes]))

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in the types that JSON has."""
        fields = {key: value for key, value in vars(self).items() if not key.startswith('_')}
        layers = [layer._asdict() for layer in self.layers]
        return fields | {'layers': layers, 'first_layer_behind': self.first_layer_behind}

    def _parts(self) -> Parts:
        summary = [
            self._heading(),
            f'Of {counted(self.num_pairs, "pair")} of {self.level}s, the test tells apart '
            f'{self.num_separated_by_test:,} and the model {self.num_separated:,}'
            + (f', with {self.num_undecided:,} undecided.' if self.num_undecided else '.'),
            f'Relabelling and rebatching move an output by up to {self.noise:.1e} of its length'
            + (': mere rounding.' if self.is_invariant else '.'),
            *self._invariance_notes(),
        ]
        if not self.num_pairs:
            summary += ["There is no pair to compare: give more graphs, or pass level='node'."]
        if self.false_split_rate:
            summary += [
                f'So distributions are compared, with a chance of at most {RATE:.1%} of any false '
                'split. More num_copies decide more pairs.'
            ]
        if self.num_merged and self._sees_more_edges():
            summary += [
                'The graphs are directed. The test sees edges out of a node too, and message '
                "passing does not: for the same view, pass direction='in' (--direction in)."
            ]
        if self.ignores_edge_labels:
            summary += [
                'The test sees edge labels, and the model ignores them. Let it take edge_attr, or '
                'hide them (edge_attr=None, --labels nodes).'
            ]
        rows = [
            (kind, self._verdicts.count(kind), self._meaning(kind), self._smallest(kind))
            for kind in KINDS
        ]
        parts: Parts = [summary, make_table(rows, ('', 'pairs', 'meaning', 'smallest'))]
        if self.layers:
            behind = self.first_layer_behind
            finding = (
                f'on pairs of nodes it falls behind at layer {behind}'
                if behind
                else 'no layer merges a pair'
            )
            if not behind and any(layer.num_undecided for layer in self.layers):
                finding = 'no layer is shown to merge a pair, but some pairs are undecided'
            elif self.num_merged and not behind:
                finding += ', so look at the readout and the depth'
            header = ('layer', '', 'colours', *KINDS)
            lines = [(i, each.name, *each[2:]) for i, each in enumerate(self.layers, 1)]
            parts += [[f'Layer by round, on {self.layers[0].num_nodes:,} nodes: {finding}.']]
            parts += [make_table(lines, header)]
        return parts

    def _table(self) -> DataFrame:
        counts = (self.num_pairs, self.num_merged, self.num_split, self.num_undecided)
        shared = (self.name, self.test.upper())
        rows = [(*shared, 'output', self.level, *counts, 'yes' if self.is_invariant else 'NO')]
        for i, layer in enumerate(self.layers, 1):
            pairs = layer.num_nodes * (layer.num_nodes - 1) // 2
            rows.append((*shared, f'layer {i}', 'node', pairs, *layer[3:], ''))
        return make_table(rows, ('model', 'test', 'at', 'level', 'pairs', *KINDS, 'invariant'))

    def _invariance_notes(self) -> list[str]:
        return [] if self.is_invariant else ['The model is NOT invariant.', *self._causes()]

    def _causes(self) -> list[str]:
        lines = [_CAUSES[cause] for cause in self.varies_with]
        for pair in self.pairs('isomorphic', 1):
            keys = ' and '.join(self.split_by)
            lines += [
                f'It splits {counted(self.num_split_isomorphic, "pair")} of isomorphic '
                f'{self.level}s, such as {" and ".join(map(self._items.describe, pair))}, by their '
                f'{keys}. Compute an encoding in transform=, and let the test see a label: '
                'put it in x or edge_attr, or name it in node_attr= or edge_attr=.'
            ]
        return lines

    def _heading(self) -> str:
        depth = 'stability' if self.num_rounds is None else f'depth {self.num_rounds}'
        graphs = counted(len(self._items.graphs), 'graph')
        return f'{self.name} against {self.test.upper()} at {depth}, on {graphs}'

    def _meaning(self, kind: str) -> str:
        return _MEANINGS[kind].format(test=self.test.upper())

    def _smallest(self, kind: str) -> str:
        pairs = self.witnesses[kind][:1]
        return ' and '.join(self._items.describe(item) for pair in pairs for item in pair)

    def _sees_more_edges(self) -> bool:
        graphs = (self._items.graphs[self._items.locate(i)[0]] for i in self.witnesses['merged'][0])
        is_two_way = self.test in DIRECTIONAL and self.direction == 'both'
        return is_two_way and any(_untyped(graph).is_directed() for graph in graphs)


def _untyped(graph: Any) -> Data:
    if isinstance(graph, Data):
        return graph
    return Data(edge_index=collect([graph], None, None).edge_index, num_nodes=graph.num_nodes)
