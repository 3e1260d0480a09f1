import functools
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from pyg_csc._benchmark.ranks import best_hits
from pyg_csc._benchmark.targets import Target
from pyg_csc.audit import benchmark
from tests.benchmark.cases import QUICK, blocks, stored

SCORES = st.lists(st.integers(0, 4), min_size=1, max_size=8)


def scored(metric, positive, negative, owner=None):
    y = torch.tensor([1.0] * len(positive) + [0.0] * len(negative))
    logit, target = torch.tensor([*positive, *negative]).float(), Target(y, 'link', metric)
    return target.score(torch.stack([0 * logit, logit], dim=1), target.y, owner)


def middle_rank(score, others):
    return 1 + (sum(each > score for each in others) + sum(each >= score for each in others)) / 2


@given(SCORES, SCORES, st.integers(1, 9))
def test_ranks_among_shared_negatives(positive, negative, count):
    bar = sorted(negative)[-count] if count <= len(negative) else -1
    assert scored(f'hits@{count}', positive, negative) == np.mean([each > bar for each in positive])
    expected = np.mean([1 / middle_rank(each, negative) for each in positive])
    assert scored('mrr', positive, negative) == pytest.approx(expected)


@given(st.lists(SCORES.filter(lambda row: len(row) > 1), min_size=1, max_size=4))
def test_ranks_among_a_positives_own_negatives(rows):
    ranks = np.array([middle_rank(row[0], row[1:]) for row in rows])
    owner = np.r_[range(len(rows)), [i for i, row in enumerate(rows) for _ in row[1:]]]
    arguments = [row[0] for row in rows], [each for row in rows for each in row[1:]], owner
    assert scored('mrr', *arguments) == pytest.approx((1 / ranks).mean())
    assert scored('hits@2', *arguments) == (ranks <= 2).mean()


@given(SCORES, SCORES, st.integers(1, 4))
def test_the_ceiling_of_hits_is_that_of_the_best_order_of_the_classes(positive, negative, count):
    is_positive = np.arange(len(positive + negative)) < len(positive)
    best = 0
    for order in itertools.permutations(range(5)):
        bar = sorted(order[c] for c in negative)[-count] if count <= len(negative) else -1
        best = max(best, np.mean([order[c] > bar for c in positive]))
    assert best_hits(np.array(positive + negative), is_positive, count) == pytest.approx(best)


TWO, THREE = np.arange(60) % 2, np.tile([2, 5, 7], 20)
TASKS = (np.arange(180).reshape(60, 3) % 7 < 3) * 1.0
MICRO = functools.partial(metrics.f1_score, average='micro')
MACRO = functools.partial(metrics.f1_score, average='macro')
FORMS = {
    'classes': lambda y, out: np.unique(y)[out.argmax(axis=1)],
    'signs': lambda y, out: out > 0,
    'logits': lambda y, out: out[:, 1] - out[:, 0],
    'probabilities': lambda y, out: softmax(out, axis=1),
    'values': lambda y, out: out[:, 0],
}


@pytest.mark.parametrize(
    ('y', 'metric', 'peer', 'form', 'sign'),
    [
        (TWO, 'f1', metrics.f1_score, 'classes', 1),
        (THREE, 'f1', MACRO, 'classes', 1),
        (TASKS, 'f1', MACRO, 'signs', 1),
        (TASKS, MICRO, None, 'signs', 1),
        (TWO, metrics.matthews_corrcoef, None, 'classes', 1),
        (TWO, metrics.roc_auc_score, None, 'logits', 1),
        (TWO, metrics.log_loss, None, 'probabilities', -1),
        (THREE, metrics.log_loss, None, 'probabilities', -1),
        (THREE, lambda y, p: (y == p).mean(), None, 'classes', 1),
        (TWO, lambda y, p: (y == p).float().mean(), metrics.accuracy_score, 'classes', 1),
        (TWO, lambda y, p: (y == (p > 0.5)).mean(), None, 'classes', 1),
        (TWO, lambda y, p: (p.argmax(-1) == y).mean(), None, 'probabilities', 1),
        (TWO, lambda pred, y: metrics.recall_score(y, pred), metrics.recall_score, 'classes', 1),
        (THREE, metrics.r2_score, None, 'values', 1),
        (THREE / 2, metrics.max_error, None, 'values', -1),
    ],
)
def test_f1_and_functions(y, metric, peer, form, sign):
    target = Target(torch.from_numpy(y), 'graph', metric)
    out = torch.randn(60, target.width).double() * (100 if form == 'logits' else 1)
    expected = (peer or metric)(y, FORMS[form](y, out.numpy()))
    assert (target.score(out, target.y), target.sign) == (pytest.approx(expected), sign)


@pytest.mark.parametrize(
    ('metric', 'message'),
    [
        ('hits@0', "as in 'hits@50'"),
        ('mrr', 'does not suit'),
        (lambda y, p: 1, 'the same score'),
        (lambda y: 1, 'TypeError'),
        (torch.nn.functional.cross_entropy, 'log_loss'),
    ],
)
def test_mistakes(metric, message):
    with pytest.raises(ValueError, match=message):
        Target(torch.from_numpy(THREE), 'node', metric)


def test_no_labels_make_a_function_get_the_wrong_form():
    for size in range(10, 200, 10):
        y = (torch.randperm(size) < 0.3 * size).long()
        by_argmax = Target(y, 'node', lambda y, p: (p.argmax(-1) == y).mean()).own
        by_threshold = Target(y, 'node', lambda y, p: ((p > 0.5) == y).mean()).own
        assert (by_argmax.form, by_threshold.form) == ('all probabilities', 'probabilities')


class Ends(torch.nn.Linear):
    """Whatever it learns, a link's logit is the number of its target."""

    def forward(self, x, edge_index, edge_label_index):
        return edge_label_index[1, :, None] + 0 * self.bias


def ogb_like(own_negatives):
    """A path, whose held-out links jump over two nodes."""
    data, source = blocks(), torch.arange(3)
    data.edge_index, data.y = torch.stack([torch.arange(199), torch.arange(1, 200)]), None
    split = {'train': {'edge': data.edge_index.T}}
    for part, first in (('valid', 10), ('test', 50)):
        ends = source + first, source + first + 3
        others = torch.tensor([[0, 1], [2, 190], [191, 192]])
        split[part] = {'source_node': ends[0], 'target_node': ends[1], 'target_node_neg': others}
        if not own_negatives:
            negative = torch.stack([ends[0].repeat_interleave(2), others.flatten()], dim=1)
            split[part] = {'edge': torch.stack(ends, dim=1), 'edge_neg': negative.numpy()}
    return data, split


@pytest.mark.parametrize(('own', 'expected'), [(True, (1 + 1 / 2 + 1 / 3) / 3), (False, 1 / 4)])
def test_a_sets_own_negatives_and_metric_are_used(own, expected):
    data, split = ogb_like(own)
    dataset = stored([data], eval_metric='mrr', get_edge_split=lambda _: split)
    result = benchmark(lambda: Ends(1, 1), dataset, baselines=['wl'], **QUICK)
    assert (result.errors, result.folds, result.settings['metric']) == ({}, None, 'mrr')
    assert result.runs[0]['test'] == pytest.approx(expected)
    assert result.breakdown()['error'][0] == pytest.approx(1 - expected)


def test_the_split_of_an_ogb_folder_of_links(tmp_path):
    (data, split), root = ogb_like(False), tmp_path / 'ogbl_ddi'
    for folder in ('raw', 'split/target'):
        (root / folder).mkdir(parents=True)
    tables = {'edge': data.edge_index.T, 'num-node-list': [200], 'num-edge-list': [199]}
    for name, table in tables.items():
        np.savetxt(root / f'raw/{name}.csv.gz', table, '%d', ',')
    for name, part in split.items():
        torch.save(
            {key: np.asarray(own) for key, own in part.items()}, root / f'split/target/{name}.pt'
        )
    result = benchmark([], root, baselines=['wl'])
    assert (result.settings['metric'], result.runs[0]['num_test']) == ('hits@20', 9)
    torch.save({'edge': functools.partial(print)}, root / 'split/target/test.pt')
    with pytest.raises(ValueError, match=r'test\.pt must hold a dictionary of arrays'):
        benchmark([], root)
