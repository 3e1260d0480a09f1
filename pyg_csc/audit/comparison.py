import warnings
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from pyg_csc._checks import check_choice, check_int
from pyg_csc.audit.batches import Transform, as_list
from pyg_csc.audit.encoder import Encoder, watching
from pyg_csc.audit.report import Layer, Report
from pyg_csc.audit.study import Study
from pyg_csc.audit.verdicts import KINDS, Verdicts
from pyg_csc.sampler.seeds import seeded_torch
from pyg_csc.wl import classes
from pyg_csc.wl.equivalence import node_classes

_LAYER_NODES = 2048  # Layers are compared node by node, on about so many.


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
) -> Report:
    """Finds the pairs on which an encoder and a Weisfeiler-Leman test disagree.

    The tolerance comes from how much the encoder's outputs move on relabelled copies of each
    graph. Two outputs within it are alike, two beyond three times it are apart, and the rest are
    undecided. A random encoder is judged by its mean. It runs in eval mode, without gradients.

    Args:
        encoder: A function from a ``Batch`` to a row for each graph or node. A model that takes
            ``(x, edge_index)``, such as PyG's ``GIN``, works as it is: a graph's row is the sum of
            its nodes'. Graphs without features get ``x`` = 1.
        graphs: A sequence of ``Data``, a ``Dataset``, a ``DataLoader``, a ``Batch`` or one graph.
        test: ``'1-wl'``, ``'2-fwl'`` or ``'3-fwl'``, as in :func:`pyg_csc.wl.classes`.
        num_rounds: The test's depth; by default, until stable.
        level: ``'graph'`` compares graphs. ``'node'`` compares nodes, across graphs too.
        paired: Whether to count only graph 0 against 1, 2 against 3, and so on.
        node_attr: The node labels that the test sees, if any.
        edge_attr: The edge labels that it sees, likewise.
        transform: Applied to each graph after relabelling, and hidden from the test: the place
            for positional encodings, so that their noise is measured too.
        num_copies: The evaluations of a graph that a finding rests on. Others get two.
        batch_size: The most graphs in a batch.
        seed: Fixes the copies, and torch's generator while the encoder runs.
    """
    graphs, model = as_list(graphs), Encoder(encoder, edge_attr)
    check_choice('level', level, ('graph', 'node'))
    check_int('num_copies', num_copies, 8)
    if paired and (level == 'node' or len(graphs) % 2):
        raise ValueError(
            f"paired=True needs level='graph' and an even number of graphs, got {len(graphs)}"
        )
    labels = (node_attr, edge_attr)
    if level == 'graph':
        ids = classes(graphs, test, num_rounds, *labels).numpy(force=True)
    else:
        ids = node_classes(graphs, test, [num_rounds], *labels)[0].numpy(force=True)
    if len(ids) == 0:
        raise ValueError('the graphs have no node to compare')
    group = np.arange(len(ids)) // 2 if paired else np.zeros(len(ids), np.int64)

    generator = torch.Generator().manual_seed(check_int('seed', seed, 0))
    with watching(model) as watch, seeded_torch(seed):
        study = Study(model, watch, transform, check_int('batch_size', batch_size), generator)
        verdicts = study.outputs(graphs, level, ids, group, num_copies)
        report = Report(model.name, graphs, verdicts, test.lower(), num_rounds, level, labels)
        has_layers, sample = bool(watch.layers), _sample(graphs, report)
        if has_layers:
            report.layers = _layers(study, sample, test, labels)
        if report.num_merged and edge_attr and study.ignores(sample, edge_attr):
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
    """For a test suite: the encoder is permutation invariant, and as fine as the test.

    The arguments are those of :func:`compare`. A model that is finer than the test passes.

    Raises:
        AssertionError: With the report. A pair that the test tells apart fails it if it is merged
            or undecided.
    """
    __tracebackhide__ = True  # For pytest.
    report = compare(encoder, graphs, test, num_rounds, level, **kwargs)
    if not report.is_invariant:
        few = _sample(report._graphs, report)[:32]
        kwargs.update(batch_size=1, paired=False)
        if compare(encoder, few, '1-wl', 0, level, **kwargs).is_invariant:
            raise AssertionError(
                f"{report.name}'s output depends on the other graphs in the batch, as through a "
                f'norm without the batch vector: mend that, or pass batch_size=1\n\n{report}'
            )
        raise AssertionError(f'{report.name} is not permutation invariant\n\n{report}')
    if missed := report._verdicts.count('missed'):
        raise AssertionError(
            f'{report.name} does not tell apart {missed:,} of the pairs that {test.upper()} '
            f'does\n\n{report}'
        )
    if report.num_separated_by_test == 0:
        warnings.warn(
            f'{test.upper()} tells none of these apart, so only invariance was checked: use other '
            'graphs, or a stronger test',
            stacklevel=2,
        )
    return report


def _sample(graphs: list[Data], report: Report) -> list[Data]:
    """The graphs of the witnesses, so that the layers explain them, and then others at random."""
    pairs = (pair for kind in KINDS for pair in report.witnesses[kind][:2])
    first = [report._locate(item)[0] for pair in pairs for item in pair]
    chosen, size = [], 0
    for index in dict.fromkeys([*first, *np.random.default_rng(0).permutation(len(graphs))]):
        if size >= _LAYER_NODES and index not in first:
            break
        chosen.append(graphs[index])
        size += graphs[index].num_nodes
    return chosen


def _layers(
    study: Study,
    graphs: list[Data],
    test: str,
    labels: tuple[str | None, str | None],
) -> list[Layer]:
    found = study.layers(graphs)
    if not found:
        return []
    rounds = range(1, len(found) + 1)
    layers = []
    for (name, moments), colors in zip(
        found, node_classes(graphs, test, rounds, *labels), strict=True
    ):
        ids = colors.numpy(force=True)
        verdicts = Verdicts(moments.balls(), ids, 0 * ids, 0 * ids)
        layers.append(Layer(name, len(ids), int(ids.max()) + 1, *map(verdicts.count, KINDS)))
    return layers
