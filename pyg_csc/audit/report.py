import html
import itertools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from torch_geometric.data import Data

from pyg_csc._checks import check_choice, check_int
from pyg_csc._files import PathLike, write_atomically
from pyg_csc._tables import Table, counted, printable
from pyg_csc.audit.verdicts import KINDS, Verdicts
from pyg_csc.wl.equivalence import node_classes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ('.json', '.csv', '.tex', '.html', '.png', '.svg', '.pdf')
_WITNESSES = 5
_MEANINGS = {
    'merged': 'only {test} tells them apart',
    'split': 'only the model tells them apart',
    'undecided': 'too close to call',
}


class Layer(NamedTuple):
    """The nodes after a layer against the test's colours after as many rounds, in pairs."""

    name: str
    num_nodes: int
    num_colors: int
    num_merged: int
    num_split: int
    num_undecided: int


class Report:
    """What :func:`compare` returns. It prints as a summary, in a terminal or a notebook.

    Graphs are numbered as given, and nodes as in a ``Batch`` of them.

    Attributes:
        name: The encoder's, for headings. Set it to what you like.
        num_pairs: The pairs that were compared.
        num_merged: Those that only the test tells apart.
        num_split: Those that only the encoder tells apart.
        num_undecided: Those whose outputs are too close to call, whatever the test says.
        num_separated: Those that the encoder tells apart.
        num_separated_by_test: Those that the test does.
        noise: The most that an output moves between relabelled copies, as a share of its length.
        is_invariant: Whether that is mere rounding: it leaves at least half the digits alone.
        ignores_edge_labels: Whether pairs are merged, and the output was found not to depend on
            the edge labels that the test sees.
        witnesses: The first five :meth:`pairs` of each kind.
        layers: For each message-passing layer, its ``name``, and its ``num_merged``, ``num_split``
            and ``num_undecided`` pairs of nodes against as many rounds of the test. They cover the
            witnesses and other graphs, up to about 2,000 nodes.
    """

    def __init__(
        self,
        name: str,
        graphs: list[Data],
        verdicts: Verdicts,
        test: str,
        num_rounds: int | None,
        level: str,
        labels: tuple[str | None, str | None],
    ) -> None:
        self._graphs, self._verdicts, self._labels = graphs, verdicts, labels
        self._start = np.r_[0, np.cumsum([graph.num_nodes for graph in graphs])]
        self.name, self.test, self.num_rounds, self.level = name, test, num_rounds, level
        self.num_pairs = verdicts.count('all')
        self.num_merged, self.num_split, self.num_undecided = map(verdicts.count, KINDS)
        self.num_separated = verdicts.count('apart')
        self.num_separated_by_test = self.num_pairs - verdicts.count('equal')
        self.noise, self.is_invariant = verdicts.balls.noise, verdicts.balls.is_invariant
        self.witnesses = {kind: self.pairs(kind, _WITNESSES) for kind in KINDS}
        self.layers: list[Layer] = []
        self.ignores_edge_labels = False

    @property
    def first_layer_behind(self) -> int | None:
        """The first layer, from 1, that merges nodes which the test's round tells apart."""
        return next((i for i, layer in enumerate(self.layers, 1) if layer.num_merged), None)

    def pairs(self, kind: str, limit: int | None = None) -> list[tuple[int, int]]:
        """The ``'merged'``, ``'split'`` or ``'undecided'`` pairs, those of small graphs first."""
        found = self._verdicts.pairs(check_choice('kind', kind, KINDS))
        return list(
            itertools.islice(found, None if limit is None else check_int('limit', limit, 0))
        )

    def draw(self, num_pairs: int = 2) -> 'Figure':
        """The smallest witnesses of each kind, side by side, in the test's colours of nodes."""
        from pyg_csc.plot.graphs import Panel, draw_pairs

        rows = []
        for kind in KINDS:
            for pair in self.pairs(kind, check_int('num_pairs', num_pairs)):
                places = [self._locate(item) for item in pair]
                graphs = [self._graphs[index] for index, _ in places]
                (color,) = node_classes(graphs, self.test, [self.num_rounds], *self._labels)
                colors = color.split([graph.num_nodes for graph in graphs])
                nodes = [node for _, node in places]
                panels = map(Panel, graphs, colors, map(self._describe, pair), nodes)
                rows.append((f'{kind}: {self._meaning(kind)}', list(panels)))
        notes = [] if self.is_invariant else ['The model is NOT invariant, so means are compared.']
        notes += ["Numbers are the test's colours." if rows else 'No pair is merged or split.']
        return draw_pairs(rows, '\n'.join([printable(self._heading()), *notes]))

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in the types that JSON has."""
        fields = {key: value for key, value in vars(self).items() if not key.startswith('_')}
        layers = [layer._asdict() for layer in self.layers]
        return fields | {'layers': layers, 'first_layer_behind': self.first_layer_behind}

    def to_json(self) -> str:
        """The same, as text."""
        return json.dumps(self.to_dict())

    def to_csv(self) -> str:
        """A row for the output, and one for each layer."""
        return self._table().csv()

    def to_latex(self) -> str:
        """The rows of :meth:`to_csv` as a ``tabular``, which needs no package."""
        return self._table().latex()

    def save(self, path: PathLike) -> None:
        """Writes .json, .csv, .tex or .html, or draws .png, .svg or .pdf, by the extension."""
        suffix = check_choice(f'the extension of {path}', Path(path).suffix.lower(), FORMATS)
        texts = dict(
            zip(FORMATS, (self.to_json, self.to_csv, self.to_latex, self._page), strict=False)
        )
        if suffix in texts:
            with write_atomically(path) as file:
                file.write(texts[suffix]().encode())
        else:
            from pyg_csc.plot.files import save_figure

            save_figure(self.draw(), path)

    def __repr__(self) -> str:
        return '\n\n'.join(
            part.text() if isinstance(part, Table) else '\n'.join(map(printable, part))
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return ''.join(
            part.html()
            if isinstance(part, Table)
            else f'<p>{"<br>".join(map(html.escape, part))}</p>'
            for part in self._parts()
        )

    def _page(self) -> str:
        return f'<!doctype html>\n<meta charset="utf-8">\n{self._repr_html_()}\n'

    def _parts(self) -> list[Table | list[str]]:
        invariance = (
            'mere rounding' if self.is_invariant else 'NOT invariant, so means are compared'
        )
        summary = [
            self._heading(),
            f'Of {counted(self.num_pairs, "pair")} of {self.level}s, the test tells apart '
            f'{self.num_separated_by_test:,} and the model {self.num_separated:,}.',
            f'Relabelling and rebatching move an output by up to {self.noise:.1e} of its length: '
            f'{invariance}.',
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
        parts: list[Table | list[str]] = [
            summary,
            Table(('', 'pairs', 'meaning', 'smallest'), rows),
        ]
        if self.layers:
            behind = self.first_layer_behind
            finding = f'it falls behind at layer {behind}' if behind else 'no layer merges a pair'
            header = ('layer', '', 'colours', *KINDS)
            lines = [(i, each.name, *each[2:]) for i, each in enumerate(self.layers, 1)]
            parts += [[f'Layer by round, on {self.layers[0].num_nodes:,} nodes: {finding}.']]
            parts += [Table(header, lines)]
        return parts

    def _table(self) -> Table:
        counts = (self.num_pairs, self.num_merged, self.num_split, self.num_undecided)
        shared = (self.name, self.test.upper())
        rows = [(*shared, 'output', self.level, *counts, 'yes' if self.is_invariant else 'NO')]
        for i, layer in enumerate(self.layers, 1):
            pairs = layer.num_nodes * (layer.num_nodes - 1) // 2
            rows.append((*shared, f'layer {i}', 'node', pairs, *layer[3:], ''))
        return Table(('model', 'test', 'at', 'level', 'pairs', *KINDS, 'invariant'), rows)

    def _heading(self) -> str:
        depth = 'stability' if self.num_rounds is None else f'depth {self.num_rounds}'
        graphs = counted(len(self._graphs), 'graph')
        return f'{self.name} against {self.test.upper()} at {depth}, on {graphs}'

    def _meaning(self, kind: str) -> str:
        return _MEANINGS[kind].format(test=self.test.upper())

    def _smallest(self, kind: str) -> str:
        return ' and '.join(self._describe(i) for pair in self.witnesses[kind][:1] for i in pair)

    def _describe(self, item: int) -> str:
        index, node = self._locate(item)
        return f'graph {index}' if node is None else f'node {node} of graph {index}'

    def _locate(self, item: int) -> tuple[int, int | None]:
        """An item's graph and, if it is a node, its number there."""
        if self.level == 'graph':
            return item, None
        index = int(np.searchsorted(self._start, item, side='right')) - 1
        return index, item - int(self._start[index])
