from collections import Counter

import pytest
import torch

import pyg_csc as csc
from pyg_csc.loader import GramEdges, GramWindows, Windows
from tests.helpers import corpus_of, topic_purity, topic_sentences
from tests.transforms.test_text_to_graph import cells


def examples(samples, seed=0):
    target, ptr, context, _ = samples.draw_block(0, seed, shuffle=False)
    names = [samples.keys[i] for i in context]
    return [(tuple(names[ptr[i] : ptr[i + 1]]), samples.keys[t]) for i, t in enumerate(target)]


@pytest.mark.parametrize('depth', [1, 2, 3])
def test_the_grams_of_a_target_are_its_window_in_pieces(depth):
    corpus = corpus_of(' '.join(map(str, range(60))), 'a b')
    grams = examples(GramWindows(corpus, 4, gram_depth=depth, subsample=0))
    whole = examples(Windows(corpus, 4, subsample=0))
    assert [(w, t) for gram, t in grams for w in gram] == [(w, t) for c, t in whole for w in c]
    assert {len(gram) for gram, _ in grams} == set(range(1, depth + 1))


def test_edges_are_drawn_by_weight_and_grams_given_as_their_tokens():
    transform = csc.transforms.TextToGraph(gram_depth=2)
    graph = transform([['c++', 'b', 'a+']] * 30 + [['c++', 'b', 'x']] * 10)
    samples = GramEdges(graph)
    assert samples.keys == ['c++', 'b', 'a+', 'x']
    drawn = Counter(('+'.join(g), t) for seed in range(100) for g, t in examples(samples, seed))
    expected = {
        edge: 100 * weight for edge, weight in cells(graph).items() if edge[1] in samples.keys
    }
    assert drawn == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize('as_graph', [False, True])
def test_grams_learn_the_topics(as_graph):
    corpus = csc.data.Corpus.from_sentences(topic_sentences())
    data = csc.transforms.TextToGraph(3, gram_depth=2)(corpus) if as_graph else corpus
    emb = csc.fit(csc.presets.grams(data, 16, subsample=None if as_graph else 0), seed=0)
    assert (emb.backend, len(emb)) == ('numba', len(corpus.vocab))
    assert topic_purity(emb) > 0.95
    if as_graph:
        with pytest.raises(ValueError, match='leave out window'):
            csc.presets.grams(data, window=2)


def test_word2vec_of_table_1():
    corpus = corpus_of('a b c d e f g h i a', 'a b')
    model = csc.presets.word2vec(corpus, 4, model='table1')
    table, losses = model.embedding.weight, []
    for line in map(torch.tensor, ([0, 1, 2, 3, 4, 5, 6, 7, 8, 0], [0, 1])):
        z = table[line].sum(dim=0) - table[line]
        forks = model.target_embedding(model.loss.forks(line))
        losses.append(model.loss(torch.einsum('nd,nkd->nk', z, forks), line))
    torch.testing.assert_close(model(next(iter(model.loader()))), torch.cat(losses).mean())
    with pytest.raises(ValueError, match='whole sentences'):
        csc.presets.word2vec(corpus, model='table1', window=3)
