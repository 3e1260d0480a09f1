"""A model against one test: ``compare``, and ``assert_expressive`` for test suites."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from pyg_csc._graph.encoder import Encoder
from pyg_csc._study.items import Items
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.audit import causes
from pyg_csc.audit.attributes import without_rounding
from pyg_csc.audit.balls import Balls
from pyg_csc.audit.copies import Transform
from pyg_csc.audit.evaluator import Evaluator
from pyg_csc.audit.hooks import watching
from pyg_csc.audit.layer_states import named_layers
from pyg_csc.audit.report import Causes, Layer, Report
from pyg_csc.audit.verdicts import KINDS, Verdicts
from pyg_csc.wl.equivalence import WLTest

_LAYER_NODES = 2048  # The approximate number of nodes on which layers are compared.
_EDGE_LABELS = {'edge_attr', 'edge_weight', 'edge_type'}


def compare(
    encoder: Any,
    graphs: Any,
    test: str = '1-wl',
    num_rounds: int | None = None,
    level: str = 'graph',
    *,
    paired: bool = False,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    transform: Transform | None = None,
    num_copies: int = 16,
    batch_size: int = 256,
    seed: int = 0,
    direction: str = 'both',
    atol: float | None = None,
    ordered: bool | None = None,
    layers: Any = None,
) -> Report:
    """Measures a GNN's expressiveness: the pairs on which it and a Weisfeiler-Leman test disagree.

    The tolerance comes from how much the encoder's outputs move on relabelled copies of each
    graph. Two outputs within it are alike, two beyond three times it are apart, and the rest are
    undecided. A random encoder is judged by the distribution of its outputs, with a chance of at
    most 0.1% of any false split. It runs in eval mode, without gradients, TF32 or compilation.
    If it is not invariant, or splits isomorphic graphs, the report names the cause.

    Args:
        encoder: A function from a ``Batch`` to a row for each graph, node or link. A model that
            takes ``(x, edge_index)``, such as PyG's ``GIN`` or one from ``to_hetero``, works as it
            is: a graph's row is the sum of its nodes', and a link's is the pair of its nodes'.
            Graphs without features get ``x`` = 1.
        graphs: A sequence of ``Data`` or ``HeteroData``, a ``Dataset``, a ``DataLoader``, a
            ``Batch`` or one graph.
        test: From ``'1-wl'`` to ``'isomorphism'``, as in :func:`pyg_csc.wl.classes`.
        num_rounds: The test's depth; by default, until stable.
        level: ``'graph'`` compares graphs. ``'node'`` compares nodes, across graphs too, and
            ``'link'`` the columns of ``edge_label_index``.
        paired: Whether to count only graph 0 against 1, 2 against 3, and so on.
        node_attr: The node labels that the test sees, if any.
        edge_attr: The edge labels that it sees, likewise. The default takes in weights and types.
        transform: Applied to each graph after relabelling, and hidden from the test: the place
            for positional encodings, so that their noise is measured too.
        num_copies: The evaluations of a graph that a finding rests on. Others get two, and a
            random encoder's close pairs up to 16 times as many.
        batch_size: The most graphs in a batch.
        seed: Fixes the copies, and torch's generator while the encoder runs.
        direction: As in :func:`pyg_csc.wl.classes`. Message passing sees ``'in'``.
        atol: Likewise.
        ordered: Whether (u, v) and (v, u) are two links; by default, if the graph is directed.
        layers: The modules, or their names, whose k-th call gives the nodes after k rounds. By
            default the message-passing layers are read, with their skip connections.

    Notes:
        **The tolerance.** Each graph is run again with its nodes, its edges and its place in the
        batch shuffled. Its output is then a ball: the mean, and a radius of 2.5 standard errors, or
        of 4 units of float32's rounding if that is more (1 unit in half precision). Each column is
        measured against its own noise. In bfloat16, outputs within about 2% are alike. Time grows
        with the graphs, plus the pairs whose outputs lie near the tolerance.

        **Random models.** Pairs that the balls do not settle get 64 new copies, and if need be 256.
        A quarter of those fit three scores, and the rest test them, by Efron's bound with
        Bonferroni's correction. Samples cannot show that two distributions are equal, so such a
        pair is never merged: unless it is isomorphic, it is undecided. So are all beyond 100,000
        pairs, 2,048 items or 65,536 nodes.

        **Layers.** Layers side by side count as one, and so does a layer that holds others. They
        are not read in a model of ``HeteroData``, or from a random one on.

    Example:
        >>> from torch_geometric.nn import GraphSAGE
        >>> import pyg_csc as csc
        >>> model = GraphSAGE(1, 16, num_layers=2)  # Its mean aggregation cannot count neighbours.
        >>> report = csc.audit.compare(model, csc.datasets.Atlas(max_nodes=3))
        >>> report.num_pairs, report.num_merged
        (21, 1)
    """
    items, spec = Items(graphs, level, ordered), WLTest(test, node_attr, edge_attr, direction, atol)
    check_int('num_copies', num_copies, 8)
    group = items.pairing() if paired else np.zeros(len(items), np.int64)
    options = (transform, num_copies, batch_size, seed, layers)
    return examine(
        encoder, items, spec, num_rounds, items.classes(spec, num_rounds), group, *options
    )


def examine(
    encoder: Any,
    items: Items,
    test: WLTest,
    num_rounds: int | None,
    ids: np.ndarray,
    group: np.ndarray,
    transform: Transform | None,
    num_copies: int,
    batch_size: int,
    seed: int,
    layers: Any = None,
) -> Report:
    """:func:`compare`, given the test's classes. Only two items of one group form a pair."""
    # Edge labels that the test does not see would pass for a strength of the model.
    model = Encoder(encoder, test.edge_attr, _EDGE_LABELS - test.labels)
    if (named := named_layers(model.module, layers)) and items.is_typed:
        raise ValueError('the layers of a model of HeteroData are not read: leave out layers=')
    generator = torch.Generator().manual_seed(check_int('seed', seed, 0))
    with watching(model) as watch, seeded_torch(seed):
        evaluator = Evaluator(
            model, items, watch, transform, check_int('batch_size', batch_size), generator
        )
        evaluator = evaluator.with_graphs(without_rounding(items.graphs, test))
        verdicts = evaluator.verdicts(ids, group, num_copies)
        varies = (
            [] if verdicts.balls.is_invariant else causes.varies_with(evaluator, verdicts.balls)
        )
        found = Causes(varies, *causes.isomorphic_splits(evaluator, verdicts, test, num_copies))
        report = Report(model.name, items, verdicts, test, num_rounds, found)
        few = evaluator.on(_sample(report))
        if test.has_rounds and (named or (named is None and watch.modes and not items.is_typed)):
            report.layers = _layers(few.layers(named), few.items.graphs, test)
        if report.num_merged and few.ignores(replace(test, node_attr=None).labels):
            report.ignores_edge_labels = True
    return report


def assert_expressive(
    encoder: Any,
    graphs: Any,
    test: str = '1-wl',
    num_rounds: int | None = None,
    level: str = 'graph',
    **kwargs: Any,
) -> Report:
    """For a test suite: the encoder is permutation invariant, and as expressive as the test.

    The arguments are those of :func:`compare`. A model that is finer than the test passes.

    Raises:
        AssertionError: With the report. A pair that the test tells apart fails it if it is merged
            or undecided, and so do isomorphic graphs that the model splits.

    Example:
        >>> import pyg_csc as csc
        >>> model = csc.models.StableNet(1, 32, num_layers=4).double()
        >>> report = csc.audit.assert_expressive(model, csc.datasets.Atlas(max_nodes=4))
        >>> report.num_separated, report.num_pairs
        (153, 153)
    """
    __tracebackhide__ = True  # For pytest.
    report = compare(encoder, graphs, test, num_rounds, level, **kwargs)
    if not report.is_invariant:
        is_labelling = report.split_by or 'relabelling' in report.varies_with
        fault = 'permutation invariant' if is_labelling else 'invariant'
        raise AssertionError(
            f'{report.name} is not {fault}. {" ".join(report._causes())}\n\n{report}'
        )
    if missed := report._verdicts.count('missed'):
        merged, pairs = report.num_merged, f'of the pairs that {test.upper()} tells apart'
        faults = [f'does not tell apart {merged:,}'] * (merged > 0)
        faults += [f'is undecided on {missed - merged:,}'] * (missed > merged)
        remedy = '' if merged else ': model.double() decides more'
        raise AssertionError(f'{report.name} {" and ".join(faults)} {pairs}{remedy}\n\n{report}')
    if report.num_separated_by_test == 0:
        warnings.warn(
            f'{test.upper()} tells none of these apart, so only invariance was checked: use other '
            'graphs, or a stronger test',
            stacklevel=2,
        )
    return report


def _sample(report: Report) -> list[int]:
    """The graphs of the witnesses, so that the layers explain them, and then others at random."""
    pairs = (pair for kind in KINDS for pair in report.witnesses[kind][:2])
    first = [report._items.locate(item)[0] for pair in pairs for item in pair]
    graphs, chosen, size = report._items.graphs, [], 0
    for index in dict.fromkeys([*first, *np.random.default_rng(0).permutation(len(graphs))]):
        if size >= _LAYER_NODES and index not in first:
            break
        chosen.append(index)
        size += graphs[index].num_nodes
    return chosen


def _layers(states: list[tuple[str, Balls]], graphs: list[Data], test: WLTest) -> list[Layer]:
    layers = []
    colors = test.of_nodes(graphs, range(1, len(states) + 1)) if states else []
    for (name, balls), color in zip(states, colors, strict=True):
        ids = color.numpy(force=True)
        verdicts = Verdicts(balls, ids, 0 * ids, 0 * ids)
        layers.append(Layer(name, len(ids), int(ids.max()) + 1, *map(verdicts.count, KINDS)))
    return layers
