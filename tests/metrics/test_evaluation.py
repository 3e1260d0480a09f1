import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit

import pyg_csc as csc
from pyg_csc import metrics
from pyg_csc.data import Embeddings, Question
from tests.helpers import communities, edge_index_of

GRID = Embeddings(
    [f'{x}{y}' for x in 'abcde' for y in range(5)], torch.cartesian_prod(*[torch.arange(5)] * 2)
)


def test_analogies_and_similarity_are_gensims(write, monkeypatch):
    models = pytest.importorskip('gensim.models')
    monkeypatch.setattr('pyg_csc.metrics.reasoning._VALUES_AT_ONCE', 1)
    random, peer = np.random.default_rng(0), models.KeyedVectors(6)
    keys = [f'w{i}' for i in range(700)]
    keys[50:60] = [key.upper() for key in keys[:10]]
    peer.add_vectors(keys, random.normal(size=(700, 6)))
    lines = []
    for i, (a, b, c) in enumerate(random.choice(keys, (400, 3)).tolist()):
        lines += [f': part {i}'] * (i % 100 == 0)
        lines.append(f'{a} {b} {c} {peer.most_similar([b, c], [a])[i % 2][0]}')
    mixed = {'positive': [peer[b], c], 'negative': [peer[a]]}
    assert dict(Embeddings(keys, peer.vectors).most_similar(**mixed)) == pytest.approx(
        dict(peer.most_similar(**mixed)), abs=1e-5
    )
    nearest = Embeddings(keys, peer.vectors).most_similar([b, c], negative=[a])
    assert dict(nearest) == pytest.approx(dict(peer.most_similar([b, c], [a])), abs=1e-5)
    path = write('\n'.join(lines))
    ours, (score, sections) = (
        metrics.analogies(peer, path, restrict_vocab=600),
        peer.evaluate_word_analogies(str(path), 600),
    )
    assert 0.3 < ours.accuracy == score < 0.8
    assert [(s.num_correct, s.num_answered) for s in ours.sections.values()] == [
        (len(s['correct']), len(s['correct'] + s['incorrect'])) for s in sections[:-1]
    ]
    path = write(
        ''.join(f'{a}\t{b}\t{random.integers(9)}\n' for a, b in random.choice(keys, (99, 2)))
    )
    ours, (pearson, spearman, unknown) = (
        metrics.word_similarity(peer, path, restrict_vocab=600),
        peer.evaluate_word_pairs(str(path), restrict_vocab=600),
    )
    assert (*ours[:2], ours.coverage) == pytest.approx(
        (spearman[0], pearson[0], 1 - unknown / 100), abs=1e-6
    )


@pytest.mark.parametrize(
    ('task', 'right', 'wrong'),
    [
        (metrics.analogies, 'a0 a2 c1 c3', 'a0 a2 c1 c4'),
        (metrics.analogies, 'a0 b2 | c1 d3 | c1 d1 | d3 c1', 'a0 b2 | d3 c1 | c1 d3'),
        (metrics.analogies, 'a0 a2 c1 | c4 | e0', 'a0 a2 c1 | c4 | c2'),
        (metrics.series, 'a0 b1 c2 d3', 'a0 b1 c2 e4'),
        (metrics.series, 'a0 c1 | e2 | d2', 'a0 c1 | d2 | e2'),
        (metrics.classification, 'a0 c0 b3 b1', 'a0 c0 b3 b2'),
    ],
)
def test_ideal_points(task, right, wrong, write):
    path = write(f': good\n{right.upper()}\n# note\n: bad\n{wrong}\n{right.replace("a0", "zz")}')
    score = task(GRID, path, distance='euclidean')
    assert (score.accuracy, score.coverage, score.sections['good'].accuracy) == (0.5, 2 / 3, 1)
    assert task(GRID, path, distance='euclidean', ignore_case=False).num_answered == 1


def test_centring_makes_the_cosine_blind_to_the_origin():
    vectors, questions = torch.randn(40, 3), torch.randint(40, (300, 3)).tolist()
    scores = [metrics.classification(vectors + shift, questions, center=True) for shift in (0, 50)]
    assert scores[0] == scores[1]
    assert scores[0].num_correct > 0


def test_constant_vectors_win_no_choice():
    same = Embeddings('abcd', torch.ones(4, 2))
    assert metrics.series(same, [Question('ab', 'c', ['d'])]).accuracy == 0
    assert math.isnan(metrics.word_similarity(same, [('a', 'b', 1), ('c', 'd', 2)]).spearman)


def test_purity_in_every_form_of_labels(write):
    points, labels = Embeddings('pqrs', [[0], [1], [3], [9]]), ['x', 'x', 'y', 'y']
    forms = [
        labels,
        torch.tensor([4, 4, 1, 1]),
        np.eye(2)[[0, 0, 1, 1]],
        dict(zip('pqrst', [*labels, 'z'], strict=True)),
    ]
    forms.append(write('node,label\np,x\nq,x\nr,y\ns,y'))
    assert [metrics.purity(points, form, 1) for form in forms] == [0.75] * 5
    assert metrics.purity(points, write('p x\nq x\nr y\nr x\ns y'), 1) == 1


def test_node_classification_tells_signal_from_noise():
    labels = torch.rand(400, 4) < 0.4
    assert metrics.node_classification(labels + 0.05 * torch.randn(400, 4), labels).macro == 1
    y = torch.arange(400) % 4
    assert metrics.node_classification(torch.randn(400, 4), y).micro == pytest.approx(
        0.25, abs=0.06
    )


def test_link_prediction():
    train, _, test = RandomLinkSplit(0, 0.2, is_undirected=True, split_labels=True)(communities())
    emb = csc.fit(csc.models.PMI(train, 4, walk_window=5))
    assert metrics.link_prediction(emb, test.pos_edge_label_index, train).auc > 0.72
    noise = metrics.link_prediction(torch.randn(200, 4), test.pos_edge_label_index, train)
    assert noise.auc == pytest.approx(0.5, abs=0.08)
    with pytest.raises(ValueError, match='in the training graph too'):
        metrics.link_prediction(emb, train.edge_index.flip(0)[:, :5], train)
    with pytest.raises(ValueError, match='in the training graph too'):  # Among its links alone.
        metrics.link_prediction(emb, test, test)


def test_links_by_name_against_the_only_non_edge():
    emb = Embeddings('abc', [[0], [1], [5]])
    held_out = Data(edge_index=edge_index_of((0, 1), (1, 0), (0, 2)), node_names=['b', 'a', 'new'])
    assert metrics.link_prediction(emb, held_out, edge_index_of((1, 2)), distance='euclidean') == (
        1,
        1,
        1,
        2,
    )


def test_questions_from_a_small_wordnet(write, tmp_path):
    words = [f'{family}{"x" * i}' for family in 'abcdef' for i in range(4)]
    index = [f'{word} n 1 1 @ 1 0 {i}' for i, word in enumerate(words)]
    data = [
        f'{i} 03 n 01 {word} 0 002 @ k{i // 4} n 0000'
        + f' #p {i - 1} n 0000' * (i % 4 > 0)
        + ' | gloss'
        for i, word in enumerate(words)
    ]
    write('  licence\n' + '\n'.join(index), 'index.noun')
    write('\n'.join(data), 'data.noun')
    series = csc.datasets.wordnet_questions('series', tmp_path)
    assert (len(series), *series[0][:2]) == (6, ('a', 'ax', 'axx'), 'axxx')
    for question in csc.datasets.wordnet_questions('classification', tmp_path):
        assert {word[0] for word in question.given} == {question.answer[0]}
        assert len({word[0] for word in (question.answer, *question.wrong)}) == 5
    assert len(csc.datasets.wordnet_questions('classification', tmp_path, keys=words[1:])) == 5


@pytest.mark.skipif(
    not Path('/usr/share/wordnet/data.noun').exists(), reason='WordNet is not installed'
)
def test_questions_from_wordnet():
    questions = csc.datasets.wordnet_questions('series')
    assert any(q.given[-2:] == ('arm', 'hand') and q.answer == 'finger' for q in questions)


def test_the_public_files_are_read(data_path):
    questions = csc.io.read_questions(data_path('word_eval/questions-words.txt'))
    assert (len(questions), len({q.section for q in questions})) == (19_544, 14)
    sizes = {'wordsim353.tsv': 353, 'simlex999.txt': 999, 'EN-MEN-TR-3k.txt': 3000}
    assert {
        n: metrics.word_similarity(GRID, data_path(f'word_eval/{n}')).num_items for n in sizes
    } == sizes


@pytest.mark.parametrize(
    ('task', 'content', 'message'),
    [
        (metrics.analogies, 'a0 a1 a2', 'question 0 has too many or too few'),
        (metrics.series, ': s\na0 a1', 'line 2'),
        (metrics.word_similarity, 'a0 a1 1\na0 a2 high', 'line 2'),
        (metrics.purity, 'x 1\ny 2', 'no key with a label'),
        (metrics.node_classification, 'a0 1\na1 1', 'nothing to learn'),
    ],
)
def test_mistakes(task, content, message, write):
    with pytest.raises(ValueError, match=message):
        task(GRID, write(content))


@pytest.mark.parametrize('split_labels', [False, True])
def test_a_split_of_pyg_is_scored_on_its_held_out_edges(split_labels):
    train, _, test = RandomLinkSplit(0, 0.2, is_undirected=True, split_labels=split_labels)(
        communities()
    )
    held_out = (
        test.pos_edge_label_index
        if split_labels
        else test.edge_label_index[:, test.edge_label == 1]
    )
    vectors = torch.randn(200, 4)
    assert metrics.link_prediction(vectors, test) == metrics.link_prediction(
        vectors, held_out, train
    )


def test_keys_that_are_ids_in_another_order_are_followed():
    graph, order = communities(), torch.randperm(200)
    shuffled = Embeddings(order.tolist(), torch.eye(4)[graph.y[order]])
    assert metrics.purity(shuffled, graph.y) == 1
    assert metrics.link_prediction(shuffled, graph).auc > 0.75


def test_a_number_that_may_be_a_row_or_a_key_is_asked_about():
    graph, order = communities(), torch.randperm(200)
    named = graph.clone().update({'node_names': order.tolist()})  # As networkx may order them.
    emb = csc.fit(csc.models.PMI(named, 4, walk_window=3))
    from_one = Embeddings((order + 1).tolist(), emb.vectors)  # As gensim orders ids from 1.
    by_key = graph.y[order.argsort()]
    for each in (emb, from_one):
        with pytest.raises(ValueError, match='may be row i or a key'):
            metrics.node_classification(each, graph.y)
        assert metrics.purity(each.vectors, graph.y) > 0.9
        assert metrics.purity(each[sorted(each.keys, key=int)], by_key) > 0.9
    named.node_names = (3 * order).tolist()
    assert metrics.purity(csc.fit(csc.models.PMI(named, 4, walk_window=3)), graph.y) > 0.9


@pytest.mark.parametrize('mark', [-1, -100, math.nan, None])
def test_a_node_without_a_label_is_in_no_class(mark):
    y = [mark if i % 3 == 0 else 1 + i % 4 for i in range(120)]
    vectors = 10 * torch.eye(4).repeat(30, 1)
    forms = [y, dict(enumerate(y)), pd.Series(y), np.array(y)[:, None]]
    for labels in forms + ([] if mark is None else [torch.tensor(y)]):
        assert metrics.node_classification(vectors, labels, num_splits=2) == (1, 1, 0, 80, 80)


def test_minus_one_is_a_class_among_signs_and_is_asked_about_beside_0_and_1():
    vectors, y = 10 * torch.eye(3).repeat(20, 1), torch.arange(60) % 3 - 1
    for labels in (y.where(y != 0, 1), y - 1, y + 1):
        assert metrics.node_classification(vectors, labels).num_items == 60
    with pytest.raises(ValueError, match=r'add 1 to all.*NaN'):
        metrics.node_classification(vectors, y)
    assert metrics.node_classification(vectors, y.where(y >= 0, torch.nan)).num_items == 40


def test_a_matrix_of_labels_holds_only_0_and_1():
    vectors = 10 * torch.eye(3).repeat(20, 1)
    for labels in (vectors.sign() * 2 - 1, vectors.sign().where(vectors > 0, torch.nan)):
        with pytest.raises(ValueError, match='labels > 0'):
            metrics.purity(vectors, labels)
        assert metrics.purity(vectors, labels > 0) == 1
    assert metrics.purity(vectors, dict(enumerate(vectors.sign()))) == 1


def test_one_split_has_no_deviation():
    score = metrics.node_classification(torch.randn(40, 2), torch.arange(40) % 2, num_splits=1)
    assert math.isnan(score.macro_std)


def test_the_order_of_the_labels_breaks_no_tie():
    y = (torch.arange(400) >= 40).long()  # The small class comes first.
    group = torch.arange(400)[:, None] % 4 * 1.0  # It tells nothing of the class.
    assert metrics.purity(group, y, 9) == pytest.approx(0.1**2 + 0.9**2, abs=0.12)


def test_indicator_rows_are_not_the_labels_0_and_1(write):
    vectors, rows = torch.randn(40, 4), torch.eye(4).long().repeat(10, 1)
    path = write(''.join(f'{i},{a},{b},{c},{d}\n' for i, (a, b, c, d) in enumerate(rows.tolist())))
    assert (
        metrics.purity(vectors, rows.tolist())
        == metrics.purity(vectors, path)
        == metrics.purity(vectors, rows)
        < 0.5
    )


@pytest.mark.parametrize('length', [2, 3, 4, 5])
def test_a_series_takes_one_mean_step(length):
    line = Embeddings(range(40), torch.arange(40.0)[:, None])
    assert metrics.series(line, [tuple(range(3, 5 + 2 * length, 2))], distance='euclidean').accuracy


def test_purity_needs_more_points_than_neighbours():
    with pytest.raises(ValueError, match=r'k must be .*2'):
        metrics.purity(torch.eye(3), [0, 0, 1], k=3)
