"""AWE, BERT and ViT."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pyg_csc as csc
from pyg_csc import presets
from pyg_csc.data import Corpus
from pyg_csc.nn.contexts import attend
from tests.helpers import corpus_of, edge_index_of, topic_purity, topic_sentences

V = 12


def uniform_text(seed):
    ids = np.random.default_rng(seed).integers(V, size=8000)
    return Corpus(ids, np.arange(0, 8001, 8), range(V))


def uniform_images(seed):
    return torch.randint(V, (600, 1, 3, 3), generator=torch.Generator().manual_seed(seed)) / V


@torch.no_grad()
def held_out_loss(model, samples):
    """The cross-entropy of a softmax over all tokens, whatever the model was trained with."""
    model.negatives, model.loss = csc.sampler.AllNegatives(V), csc.nn.SoftmaxLoss()
    return float(model.eval()(next(iter(samples.loader(10**6, seed=0)))))


CODES = csc.data.Codebook(torch.arange(V).view(V, 1, 1, 1) / V)
PRESETS = {
    'cbow': lambda seed: presets.word2vec(uniform_text(seed), 16, subsample=0),
    'skipgram': lambda seed: presets.word2vec(
        uniform_text(seed), 16, subsample=0, model='skipgram'
    ),
    'awe': lambda seed: presets.awe(uniform_text(seed), 16, key_dim=16, subsample=0),
    'bert': lambda seed: presets.bert(uniform_text(seed), 16),
    'linear bert': lambda seed: presets.bert(uniform_text(seed), 16, linear=True),
    'vit': lambda seed: presets.vit(uniform_images(seed), 16, codebook=CODES),
}


@pytest.mark.parametrize('name', PRESETS)
def test_no_preset_predicts_independent_tokens(name):
    model = PRESETS[name](0)
    csc.fit(model, 3, seed=0)
    assert held_out_loss(model, PRESETS[name](1).samples) > math.log(V) - 0.01


def test_the_literal_awe_does():
    model, fresh = (
        presets.awe(uniform_text(s), 16, key_dim=16, subsample=0, literal=True) for s in (0, 1)
    )
    assert csc.fit(model, 6, seed=0, lr=0.05).backend == 'torch'
    assert held_out_loss(model, fresh.samples) < math.log(V) - 0.2


@pytest.mark.parametrize('flow', ['source_to_target', 'target_to_source'])
def test_awe_is_its_formula(flow, device):
    layer, x, ids = (
        csc.nn.AWEAggregator(9, 3, flow=flow).to(device),
        torch.randn(3, 4).to(device),
        torch.tensor([7, 2, 5]).to(device),
    )
    edge_index = edge_index_of((1, 0), (2, 0), (0, 1)).to(device)
    edge_index = edge_index if flow == 'source_to_target' else edge_index.flip(0)

    def mean(c, rows):
        return sum(
            (layer.key.weight[c] @ layer.query.weight[ids[j]]).exp() * x[j] for j in rows
        ) / len(rows)

    assert_close(layer(x, edge_index, ids), torch.stack([mean(7, [1, 2]), mean(2, [0]), 0 * x[0]]))
    candidate = torch.tensor([[0, 8], [3, 3]], device=device)
    assert_close(
        layer(x, edge_index, ids, candidate)[0], torch.stack([mean(c, [1, 2]) for c in (0, 8)])
    )


@pytest.mark.parametrize('backend', ['numba', 'torch'])
def test_awe_finds_topics(backend):
    model = presets.awe(Corpus.from_sentences(topic_sentences()), 16, key_dim=16, subsample=0)
    assert topic_purity(csc.fit(model, 3, seed=0, backend=backend)) > 0.95


def test_theorem_6_2_the_linear_stack_is_a_sum_over_paths():
    stack = csc.nn.TransformerAggregator(4, [4], 3, linear=True).double()
    attention, inputs, eye = [], [], torch.eye(4, dtype=torch.float64)
    for layer in stack.layers:
        layer.register_forward_pre_hook(
            lambda layer, given: attention.append(layer.attend(given[0], eye[None], *given[1:])[0])
        )
    stack.layers[0].register_forward_pre_hook(lambda _, given: inputs.append(given[0][0]))
    everyone = torch.ones(1, 4, dtype=torch.bool)
    out = stack(torch.randn(1, 4, 4).double(), torch.arange(4).view(1, 4, 1), everyone, ~everyone)

    expected = torch.zeros(4, 4, dtype=torch.float64)
    for path in itertools.product(range(4), repeat=4):
        term = inputs[0][path[0]]
        for layer, a, (p, q) in zip(stack.layers, attention, itertools.pairwise(path), strict=True):
            term = term @ ((p == q) * eye + a[q, p] * layer.value.weight.T)
        expected[path[-1]] += term
    assert_close(out[0], expected)


@pytest.mark.parametrize('linear', [False, True])
def test_a_target_sees_its_sequence_but_no_hidden_token(linear):
    model = presets.bert(corpus_of('a b c d e', 'f g', 'b a d'), 8, num_layers=3, linear=linear)
    batch = next(iter(model.loader(seed=0)))
    before, hidden, seen = attend(model.aggr, model.embedding, batch), batch.clone(), batch.clone()
    hidden.n_id[: batch.batch_size] = 6
    assert torch.equal(attend(model.aggr, model.embedding, hidden), before)
    seen.n_id[-1] = 6
    moved = (attend(model.aggr, model.embedding, seen) != before).any(dim=1)
    assert torch.equal(moved, batch.batch == 2)


def test_the_quick_softmax_is_the_general_one():
    model = PRESETS['bert'](0)
    batch = next(iter(model.loader(16, seed=0)))
    assert_close(model(batch), model(batch, torch.arange(V)))


def test_every_token_is_in_one_sequence_an_epoch():
    corpus = corpus_of(' '.join(map(str, range(1000))), 'x')
    loader = csc.loader.Sentences(corpus, 30, mask_rate=0.2).loader(7, True, seed=0)
    first, second = list(loader), list(loader)
    assert sorted(torch.cat([b.n_id for b in first]).tolist()) == list(range(1001))
    assert max(b.pos.max() for b in first) == 29
    assert sum(b.batch_size for b in first) == pytest.approx(200, abs=10)
    assert set(first[0].n_id.tolist()) != set(second[0].n_id.tolist())


def test_bert_learns_order_and_gives_contextual_vectors(device):
    lines = [[str((start + i) % V) for i in range(6)] for start in range(V)] * 60
    model = presets.bert(Corpus.from_sentences(lines), 32).to(device)
    assert csc.fit(model, 8, seed=0).losses[-1] < 0.3
    texts = ['3 4 unknown 6 7 8', '', '4', '1 ' * 100]
    vectors = model.encode(texts, batch_size=2)
    assert [len(each) for each in vectors] == [6, 0, 1, 100]
    assert model.samples.keys[(model.embedding.weight @ vectors[0][2]).argmax()] == '5'
    assert not torch.allclose(vectors[0][1], vectors[2][0], atol=0.01)
    assert_close(model.encode(texts[2:3])[0], vectors[2], atol=1e-4, rtol=0)


def test_vit_completes_stripes_of_any_size():
    def stripes(start, rows, columns):
        return ((start + torch.arange(rows)) % V / V)[:, None].expand(rows, columns)

    model = presets.vit([stripes(i, 3, 4 + i % 2) for i in range(480)], 32, codebook=CODES)
    assert csc.fit(model, 10, seed=0).losses[-1] < 0.8
    large = stripes(0, 20, 3)
    whole, top = model.encode([large, large[:10]])
    assert whole.shape == (20, 3, 32)
    assert_close(whole[:10], top, atol=1e-4, rtol=0)


@pytest.mark.parametrize('family', ['Bert', 'Roberta', 'DistilBert'])
def test_the_loss_of_a_hugging_face_model_is_its_own(family, write, tmp_path):
    hf = pytest.importorskip('transformers')
    words = ['[UNK]', '[PAD]', '[CLS]', '[SEP]', '[MASK]', *'abcdef']
    write('\n'.join(words), 'vocab.txt')
    tokenizer = hf.BertTokenizer.from_pretrained(tmp_path)
    sizes = {'hidden_size': 16, 'num_hidden_layers': 2, 'num_attention_heads': 2}
    config = getattr(hf, f'{family}Config')(
        vocab_size=13, pad_token_id=1, initializer_range=0.3, **sizes
    )
    pretrained = getattr(hf, f'{family}ForMaskedLM')(config)
    torch.nn.init.normal_(pretrained.get_output_embeddings().bias)
    lines = ['f a b c d e a b', 'c d', 'e e f a']
    corpus = csc.io.read_text(write('\n'.join(lines)), 1, tokenizer=tokenizer)
    model = presets.bert(corpus, pretrained=pretrained, tokenizer=tokenizer, mask_rate=0.3).eval()
    batch = next(iter(model.loader(seed=0)))

    given = tokenizer(lines, padding=True, return_tensors='pt', return_token_type_ids=False)
    place = (batch.batch[: batch.batch_size], batch.pos[: batch.batch_size, 0] + 1)
    labels = torch.full_like(given.input_ids, -100).index_put(place, given.input_ids[place])
    given.input_ids[place] = tokenizer.mask_token_id
    assert_close(model(batch), pretrained(**given, labels=labels).loss)

    before = copy.deepcopy(pretrained.state_dict())
    assert csc.fit(model, 1, seed=0).keys[5] == 'a'
    assert any(
        not torch.equal(value, before[key]) for key, value in pretrained.state_dict().items()
    )
    assert model.encode('a b')[0].shape == (2, 16)
    with pytest.raises(ValueError, match="no token 'zebra'"):
        presets.bert(corpus_of('zebra a'), pretrained=pretrained, tokenizer=tokenizer)


def test_parts_that_do_not_fit():
    corpus = corpus_of('a b c')
    with pytest.raises(ValueError, match='go with a SequenceAggregator'):
        csc.models.LGAL(csc.loader.Sentences(corpus))
    with pytest.raises(ValueError, match='built for 7 nodes'):
        csc.models.LGAL(csc.loader.Windows(corpus), aggr=csc.nn.AWEAggregator(7))
    with pytest.raises(TypeError, match='contextual'):
        presets.word2vec(corpus).encode(['a'])


def test_awe_keeps_the_layer_contract():
    layer, x = csc.nn.AWEAggregator(601, 4, bias=False), torch.ones(601, 4)
    star = torch.stack([torch.arange(1, 601), torch.zeros(600, dtype=torch.long)])
    expected = layer(x, star)
    torch.testing.assert_close(torch.jit.script(layer)(x, star), expected)
    with torch.autocast('cpu', torch.bfloat16):
        torch.testing.assert_close(layer(x.bfloat16(), star), expected.bfloat16())
    for third in ((601, 601), torch.ones(600), torch.ones(600, 2)):
        with pytest.raises(TypeError, match='no size, edge_weight or edge_attr'):
            layer(x, star, third)


@pytest.mark.parametrize('kind', ['bert', 'vit'])
def test_a_model_is_fine_tuned_through_encode(kind):
    if kind == 'bert':  # Only the order tells the classes apart.
        inputs = ['a b c', 'c b a', 'a c', 'c a', 'b a c b', 'b c a b']
        corpus = csc.data.Corpus.from_sentences(map(str.split, inputs), 1)
        model = csc.presets.bert(corpus, 16, num_layers=1)
    else:
        inputs = torch.rand(6, 1, 8, 8)
        model = csc.presets.vit(inputs, 16, num_codes=8, num_layers=1)
    fixed, y = model.encode(inputs, 4), torch.tensor([0, 1] * 3)
    torch.testing.assert_close(model.encode(inputs, 2, grad=True), fixed)
    assert not fixed[0].requires_grad
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(80):
        out = torch.stack([z.flatten(0, -2).mean(0)[:2] for z in model.encode(inputs, grad=True)])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(out, y).backward()
        optimizer.step()
    assert torch.equal(out.argmax(dim=1), y)


@pytest.mark.parametrize('blockwise', [False, True])
def test_masked_patches_lie_together(blockwise):
    model = csc.presets.vit(
        torch.rand(30, 1, 16, 16),
        8,
        patch_size=1,
        num_codes=2,
        mask_rate=0.125,
        blockwise=blockwise,
    )
    batch = next(iter(model.loader(30)))
    places = batch.pos[: batch.batch_size].view(30, 32, 2).float()
    assert (torch.cdist(places, places).amax(dim=(1, 2)) < 12).tolist() == [blockwise] * 30
