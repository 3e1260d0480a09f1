"""Files that are loaded without the data of their model."""

import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GIN, GCNConv, GINConv, SAGEConv

import pyg_csc as csc
from pyg_csc._store.container import restore, store
from pyg_csc.loader import Neighbors
from pyg_csc.nn import traits
from tests.helpers import corpus_of, path

STORED = Path(__file__).parents[1] / 'stored'
TEXT = corpus_of('red fox red hen')


@pytest.fixture
def file(tmp_path):
    return tmp_path / 'model'


def lgal(**parts):
    return csc.models.LGAL(Neighbors(path(4)), embedding_dim=4, **parts)


def test_a_file_of_format_2_still_loads():
    model = csc.load_model(STORED / 'model-2.safetensors')
    assert model.keys == ['red', 'fox', 'hen']
    assert model.encode('Red fox')[0][1].tolist() == pytest.approx(
        [-0.7411, -1.2314, 1.0427, 0.9144], abs=1e-4
    )
    assert len(csc.fit(model.extend(corpus_of('red owl'), freeze=True), 1)) == 4


def test_weights_alone_and_a_model_without_data_say_what_to_do(file):
    with pytest.raises(ValueError, match=r'fill it with csc\.load'):
        csc.load_model(STORED / 'model-1.safetensors')
    csc.save(csc.load(csc.presets.word2vec(TEXT, 2), STORED / 'model-1.safetensors'), file)
    model = csc.load_model(file)
    for train in (model.loader, lambda: csc.fit(model)):
        with pytest.raises(ValueError, match=r'train on model\.extend'):
            train()


class Scaled(csc.nn.DotSimilarity):
    def __init__(self, scale=1.0):
        super().__init__()
        self._factor = scale  # Under another name, so that no config has it.

    def forward(self, x, y):
        return self._factor * super().forward(x, y)


@pytest.mark.parametrize(
    ('slot', 'make'),
    [
        ('similarity', lambda: Scaled(3.0)),
        ('aggr', lambda: GINConv(torch.nn.Sequential(torch.nn.Linear(4, 4)))),
    ],
)
def test_a_part_that_its_class_cannot_build_is_asked_for(slot, make, file):
    model = lgal(**{slot: make()})
    csc.save(model, file)
    name = type(make()).__name__
    with pytest.raises(ValueError, match=rf'parts=\[{name}'):
        csc.load_model(file)
    with pytest.raises(ValueError, match=rf'parts=\[{name}\(\.\.\.\)\]'):
        csc.load_model(file, [type(make())])
    assert_close(csc.load_model(file, [make()]).state_dict(), model.state_dict())


def test_a_new_loss_needs_only_its_name_and_an_export(file, monkeypatch):
    monkeypatch.setattr(traits, '_NAMES', dict(traits._NAMES))

    @traits.named('hinge')
    class Hinge(csc.nn.Loss):
        def forward(self, positive, negative, log_rate=0.0):
            return (1 + negative - positive.unsqueeze(-1)).relu().sum(dim=-1)

    monkeypatch.setattr(csc.nn, 'Hinge', Hinge, raising=False)
    emb = csc.fit(lgal(loss='hinge'), 2, checkpoint=file)
    loaded = csc.load_model(file)
    assert type(loaded.loss) is Hinge
    assert torch.equal(loaded.embeddings().vectors, emb.vectors)


def test_arguments_that_a_layer_passes_on_are_kept(file):
    csc.save(lgal(aggr=GCNConv(4, 4, aggr='max', normalize=False)), file)
    layer = csc.load_model(file).aggr
    assert (layer.aggr, layer.normalize) == ('max', False)
    with pytest.raises(ValueError, match='parts has a Scaled'):
        csc.load_model(file, [Scaled])


@pytest.mark.parametrize('name', ['antigravity', 'antigravity.fly', 'Sequential', 7])
def test_a_file_names_no_code(name, file):
    csc.save(lgal(), file)
    tensors, fields = restore(file, 'model')
    store(
        file,
        'model',
        tensors,
        nodes=fields['nodes'],
        config=fields['config'] | {'loss.class': name},
    )
    with pytest.raises(ValueError, match=str(file)) as caught:
        csc.load_model(file)
    assert 'checksum' not in str(caught.value)
    assert 'antigravity' not in sys.modules


def test_a_tokenizer_is_stored_or_asked_for(file, write, tmp_path):
    def letters(text):
        return list(text)

    csc.save(csc.presets.bert(corpus_of('a b c'), 8, tokenizer=letters), file)
    with pytest.raises(ValueError, match=r'parts=\[letters\]'):
        csc.load_model(file)
    assert len(csc.load_model(file, [letters]).encode('abc')[0]) == 3

    hf = pytest.importorskip('transformers')
    write('\n'.join(['[UNK]', '[PAD]', '[CLS]', '[SEP]', '[MASK]', 'fox', '##es']), 'vocab.txt')
    tokenizer = hf.BertTokenizer.from_pretrained(tmp_path)
    corpus = csc.io.read_text(write('foxes fox'), 1, tokenizer=tokenizer)
    csc.save(csc.presets.bert(corpus, 8), file)
    assert len(csc.load_model(file).encode('Foxes')[0]) == 2

    sizes = {'hidden_size': 8, 'num_hidden_layers': 1, 'num_attention_heads': 2}
    nets = [hf.BertForMaskedLM(hf.BertConfig(vocab_size=7, **sizes)) for _ in range(2)]
    with pytest.raises(ValueError, match='has its own shape'):
        csc.presets.bert(corpus, 16, pretrained=nets[0], tokenizer=tokenizer)
    model = csc.presets.bert(corpus, pretrained=nets[0], tokenizer=tokenizer)
    csc.save(model, file)
    loaded = csc.load_model(file, nets[1:])
    assert_close(loaded.encode('foxes'), model.encode('foxes'))
    assert len(csc.fit(loaded.extend(corpus), 1)) == 7
    with pytest.raises(ValueError, match="no token 'hen'"):
        loaded.extend(corpus_of('fox hen'))


def test_a_model_of_images_takes_over_the_codebook(file):
    first, second = torch.rand(2, 9, 8, 8)
    model, other = (csc.presets.vit(each, 8, num_codes=4) for each in (first, second))
    csc.fit(model, 1)
    csc.save(model, file)
    assert_close(csc.load(other, file).encode(second), model.encode(second))
    same = csc.presets.vit(second, 8, codebook=model.samples.codebook)
    assert torch.equal(*(next(iter(each.loader(seed=0))).n_id for each in (other, same)))


def test_a_used_table_of_colours_and_lazy_layers(file):
    def make():
        lazy = [SAGEConv(-1, 3), torch.nn.LazyLinear(2), GIN(-1, 3, 1)]
        return torch.nn.ModuleList([csc.nn.WLConv(), *lazy])

    model, data = make(), path(5, x=torch.ones(5, 1))
    colors = model[0](data.x, data.edge_index)
    out = model[2](model[1](data.x, data.edge_index))
    model[0].freeze()
    csc.save(model, file)
    other = csc.load(make(), file)
    assert other[0].frozen
    assert torch.equal(other[0](data.x, data.edge_index), colors)
    assert torch.equal(other[2](other[1](data.x, data.edge_index)), out)


@pytest.mark.parametrize('shape', [(), (1,)])
def test_a_temperature_that_is_learned(shape, file):
    def make():
        return lgal(similarity=csc.nn.CosineSimilarity(torch.nn.Parameter(torch.full(shape, 0.5))))

    csc.fit(model := make(), 2, checkpoint=file)
    for other in (csc.load(make(), file), csc.load_model(file)):
        assert other.similarity.temperature.item() == model.similarity.temperature.item() != 0.5


def test_double_precision_is_kept(file):
    csc.save(lgal().double(), file)
    assert csc.load_model(file).embedding.weight.dtype == torch.float64


@pytest.mark.parametrize(
    ('make', 'values', 'message'),
    [
        (lambda x: lgal(aggr=x), ('max', 'min'), 'aggr'),
        (lambda x: lgal(aggr=x), ('mean', 'sum'), 'aggr'),
        (lambda x: lgal(aggr=x, bias=True), ('mean', 'max'), 'aggr'),
        (lambda x: lgal(aggr=SAGEConv(4, 4, x)), ('mean', 'max'), 'aggr'),
        (lambda x: lgal(similarity=Scaled(x)), (1.0, 2.0), 'factor'),
        (lambda x: csc.presets.bert(TEXT, 8, num_heads=x), (1, 2), 'num_heads'),
        (lambda x: csc.presets.node2vec(path(4), 16, q=x), (1, 2), 'q='),
    ],
)
def test_a_run_with_other_parts_is_not_resumed(make, values, message, file):
    csc.fit(make(values[0]), 1, checkpoint=file)
    with pytest.raises(ValueError, match=f'cannot resume.*{message}'):
        csc.fit(make(values[1]), 1, checkpoint=file, resume=True)
    if message == 'num_heads':
        with pytest.raises(ValueError, match='aggr has num_heads=1'):
            csc.load(make(values[1]), file)
        assert csc.load(make(values[0]), file).aggr.num_heads == 1
