import copy

import pytest
import torch

import pyg_csc as csc
from pyg_csc.nn.cannot_link import cannot_link_loss
from pyg_csc.train.compiled import padded
from pyg_csc.train.fused import FusedSGD
from tests.helpers import topic_purity, topic_sentences

CORPUS = csc.data.Corpus.from_sentences(topic_sentences())


def word2vec(dim=16, **options):
    return csc.presets.word2vec(CORPUS, dim, subsample=0, **options)


@pytest.mark.parametrize('backend', ['numba', 'torch'])
def test_two_words_of_one_topic_are_kept_apart(backend):
    cosines = []
    for pairs in (None, [('t0w0', 't0w1')]):
        emb = csc.fit(word2vec(cannot_link=pairs), 3, seed=0, backend=backend)
        cosines.append(torch.cosine_similarity(emb['t0w0'], emb['t0w1'], dim=0))
        assert topic_purity(emb) > 0.85
    assert cosines[0] > 0.8
    assert cosines[1] < 0


@pytest.mark.parametrize('dim', [16, 130])
def test_one_step_of_both_backends_agrees(dim):
    model = word2vec(dim, cannot_link=torch.tensor([[2], [5]]), cannot_link_weight=0.25)
    torch.nn.init.normal_(model.embedding.weight, std=dim**-0.25)
    twin = copy.deepcopy(model)
    with padded(model.tables()) as tables:
        loss = FusedSGD(model).repel(
            tables[0], model.cannot_link.numpy(), num_examples=3, lr=0.1, seed=0
        )
    expected = (
        3 * 0.25 * cannot_link_loss(twin.embedding, twin.cannot_link, twin.similarity, twin.loss)
    )
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    torch.testing.assert_close(
        model.embedding.weight, twin.embedding.weight - 0.1 * twin.embedding.weight.grad
    )


def test_no_pairs_change_nothing():
    assert torch.equal(
        *(csc.fit(word2vec(cannot_link=pairs), 1, seed=0).vectors for pairs in (None, []))
    )


@pytest.mark.parametrize(
    ('pairs', 'message'),
    [
        ([('t0w0', 'nike')], "'nike'.* not a pair of known keys"),
        (torch.tensor([[0], [40]]), 'nodes of 40'),
        (torch.zeros(3, 2), 'shape'),
    ],
)
def test_bad_pairs(pairs, message):
    with pytest.raises(ValueError, match=message):
        word2vec(cannot_link=pairs)
