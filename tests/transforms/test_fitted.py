"""Fitted transforms give later data the ids of the first, also after a round trip to a file."""

import pickle

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.nn import HypergraphConv

import pyg_csc as csc
from pyg_csc.data import Codebook, Corpus, Embeddings
from pyg_csc.transforms import DocumentsToGraph, ImagesToGraph, Phrases, TextToGraph
from tests.transforms.test_text_to_graph import cells

TRAIN, TEST = ['red fox red hen', 'red fox ran'], ['a hen or fox', '', 'ran red fox']
VECTORS = Embeddings(['fox', 'or', 'red'], [[1, 0], [0, 2], [3, 3]])
IMAGES = torch.arange(640).view(10, 8, 8) % 7 / 7
pytestmark = pytest.mark.filterwarnings('error::UserWarning')


def plain(result):
    if isinstance(result, Data):
        return {k: v.tolist() if torch.is_tensor(v) else v for k, v in result}
    return [plain(each) for each in result] if isinstance(result, list) else result


@pytest.mark.parametrize(
    'form', [list, iter, pd.Series, lambda texts: [Data(text=text) for text in texts]]
)
def test_later_documents_keep_the_ids(form):
    transform = TextToGraph(1, per_document=True).fit(form(TRAIN))
    assert transform.vocab == ['red', 'fox', 'hen', 'ran', '<unk>']
    graphs = transform(TEST)
    assert [g.x.tolist() for g in graphs] == [[1, 2, 4], [], [0, 1, 3]]
    assert cells(graphs[0])['hen', '<unk>'] == 2
    assert plain(transform(TEST[0])) == plain(graphs[0])
    assert plain(transform(Data(text=TEST[2], y=1))) == plain(graphs[2]) | {'y': 1}
    assert Batch.from_data_list(graphs).ptr.tolist() == [0, 3, 3, 6]


def test_rare_words_are_unknown_and_a_second_fit_starts_anew():
    transform = TextToGraph(min_count=2).fit(['x y'] * 2).fit(TRAIN)
    assert transform.vocab == ['red', 'fox', '<unk>']
    assert transform(TEST).count.tolist() == [1, 2, 4]
    assert TextToGraph(vocab=['hen']).fit(TRAIN).fit(TEST).vocab == ['hen', '<unk>']


@given(st.lists(st.sampled_from(['', '?', 'a a', 'b a', 'rare ', ' ']), min_size=1), st.booleans())
def test_every_line_of_a_corpus_has_its_graph(tmp_path, lines, is_ended):
    lines = ['a a', *lines]
    (tmp_path / 'text').write_text('\n'.join(lines) + '\n' * (is_ended or not lines[-1]))
    kept = {word for word in ('a', 'b', 'rare') if ' '.join(lines).split().count(word) >= 2}
    tokens = [line.replace('?', '').split() for line in lines]
    csc.io.read_text(tmp_path / 'text', 2).save(tmp_path / 'corpus')
    for corpus in (Corpus.load(tmp_path / 'corpus'), Corpus.from_sentences(tokens, 2)):
        graphs = TextToGraph(per_document=True)(corpus)
        assert [set(g.node_names) for g in graphs] == [kept & set(line) for line in tokens]
        assert int((DocumentsToGraph()(corpus).node_type == 0).sum()) == len(lines)


@pytest.mark.parametrize(
    'make', [TextToGraph, lambda: TextToGraph(per_document=True), DocumentsToGraph]
)
def test_an_id_means_one_word(make):
    transform, good, bad = make(), ['good film'], ['bad film']
    assert plain(transform(good)) == plain(pickle.loads(pickle.dumps(transform))(good))
    with pytest.raises(ValueError, match='call fit on the training data first'):
        transform(bad)
    ids = {}
    for graph in map(transform.fit(good + bad), (good, bad)):
        graph = graph[0] if isinstance(graph, list) else graph
        own = range(graph.num_nodes) if graph.x is None else graph.x.tolist()
        assert all(ids.setdefault(i, w) == w for i, w in zip(own, graph.node_names, strict=True))
    assert {'good', 'bad'} <= {*ids.values()}


def test_an_id_means_one_gram():
    text = TextToGraph(1, gram_depth=2, vocab='abc')
    images = ImagesToGraph(codebook=Codebook.fit(IMAGES, 4, 2), gram_depth=2)
    for transform, first, second in ((text, ['a b'], ['b c']), (images, IMAGES, 0 * IMAGES)):
        names = transform(first).node_names
        with pytest.raises(ValueError, match='is not fitted'):
            transform(second)
        kept = transform.fit(first)(second).node_names
        assert kept == transform(first).node_names
        assert {*names} <= {*kept}


def test_a_codebook_that_was_given_is_kept_and_a_fitted_one_is_not():
    codebook = Codebook.fit(IMAGES, 3, 2)
    assert ImagesToGraph(codebook=codebook).fit(-IMAGES).codebook is codebook
    assert ImagesToGraph(2, 3).fit(IMAGES).fit(-IMAGES).codebook.patches.max() <= 0


def test_a_call_that_failed_fixes_no_ids():
    with pytest.raises(ValueError, match='no line has two words'):
        (transform := TextToGraph())(['red', 'fox'])
    assert transform(TRAIN).node_names[0] == 'red'


@pytest.mark.parametrize('options', [{}, {'directed': True}, {'gram_depth': 2}])
def test_a_document_has_the_pmi_of_the_fitted_collection(options):
    whole = cells(TextToGraph(2, pmi=True, **options)(TRAIN))
    own = cells(TextToGraph(2, vocab=['red', 'fox', 'ran'], **options)('ran red fox'))
    graph = TextToGraph(2, pmi=True, per_document=True, **options).fit(TRAIN)('ran red fox')
    assert cells(graph) == {pair: whole[pair] for pair in own if pair in whole} != {}


def test_fitted_grams_have_ids_of_their_own():
    transform = TextToGraph(1, gram_depth=2, min_count=2, per_document=True).fit(TRAIN)
    graph = transform('fox red hen')
    assert [transform.vocab[i] for i in graph.x] == graph.node_names
    assert graph.node_names == ['red', 'fox', '<unk>', 'red+fox']
    whole = TextToGraph(2, gram_depth=2).fit(TRAIN)
    assert whole(TEST).node_names == whole.vocab
    assert cells(whole(TRAIN)) == cells(TextToGraph(2, gram_depth=2)(TRAIN))


def test_word_vectors_as_features():
    graph = TextToGraph(per_document=True, vectors=VECTORS).fit(TRAIN)(TEST)[0]
    rows = dict(zip(graph.node_names, graph.x.tolist(), strict=True))
    assert rows == {'fox': [1, 0], 'hen': [0, 0], 'or': [0, 2], '<unk>': [0, 0]}
    assert TextToGraph(gram_depth=2, vectors=VECTORS)('red fox').x[2].tolist() == [2, 1.5]
    with pytest.raises(ValueError, match="none of the tokens, such as 'RED'"):
        TextToGraph(vectors=VECTORS, tokenizer='whitespace')(['RED FOX'])
    assert TextToGraph(vectors=VECTORS)(['RED FOX']).x.tolist() == [[3, 3], [1, 0]]


def test_sentences_as_hyperedges():
    texts = ['a b a\nb c', 'x\nx\nx', 'p\nq', '']  # More lines than words, and as many.
    graphs = TextToGraph(per_document=True, hyperedges=True)(texts)
    pairs = [(graphs[0].node_names[w], line) for w, line in graphs[0].edge_index.T.tolist()]
    assert pairs == [('a', 0), ('b', 0), ('b', 1), ('c', 1)]
    table, conv = torch.nn.Embedding(6, 4), HypergraphConv(4, 3)
    batch = Batch.from_data_list(graphs[::-1])
    alone = torch.cat([conv(table(g.x), g.edge_index) for g in graphs[2::-1]])
    torch.testing.assert_close(conv(table(batch.x), batch.edge_index), alone)
    assert TextToGraph(hyperedges=True)(Data(text='a b\nb', y=1)).num_edges == 2


FITTED = {
    'words': lambda: TextToGraph(per_document=True, vocab=['red', 'hen']).fit(TRAIN),
    'pmi': lambda: TextToGraph(per_document=True, pmi=True, directed=True).fit(TRAIN),
    'grams': lambda: TextToGraph(gram_depth=2, vectors=VECTORS, tokenizer='whitespace').fit(TRAIN),
    'documents': lambda: DocumentsToGraph(2, vectors=VECTORS).fit(TRAIN),
    'phrases': lambda: Phrases(2, 0.1, num_passes=2).fit(TRAIN),
    'no phrases': lambda: Phrases().fit(TRAIN),
    'patches': lambda: ImagesToGraph(2, 4, per_image=True).fit(IMAGES),
    'patch grams': lambda: ImagesToGraph(2, 4, gram_depth=2, min_count=9).fit(IMAGES),
}


@pytest.mark.parametrize('name', FITTED)
def test_a_round_trip(name, tmp_path):
    transform, later = FITTED[name](), 1 - IMAGES if 'patch' in name else TEST
    transform.save(tmp_path / 'transform')
    loaded = type(transform).load(tmp_path / 'transform')
    assert (plain(loaded(later)), repr(loaded)) == (plain(transform(later)), repr(transform))


def letters(line):
    return list(line)


def test_loading_names_what_is_missing(tmp_path):
    TextToGraph(tokenizer=letters).fit(['ab']).save(path := tmp_path / 'transform')
    with pytest.raises(ValueError, match=r'use TextToGraph\.load'):
        Phrases.load(path)
    with pytest.raises(ValueError, match=r'parts=\[letters\]'):
        TextToGraph.load(path)
    assert TextToGraph.load(path, parts=[letters])('bc').count.tolist() == [0, 1, 1]


def test_the_repr_tells_a_stale_data_set_and_no_other():
    assert repr(TextToGraph()) == (
        'TextToGraph(window=5, distance_weighting=False, pmi=False, directed=False, min_count=1, '
        "min_weight=0.0, gram_depth=1, per_document=False, vocab=None, tokenizer='words')"
    )
    assert repr(TextToGraph().fit(['a b c d e f'])) != repr(TextToGraph().fit(['a b c d e g']))


def test_code_vectors_as_features():
    codebook, vectors = Codebook.fit(IMAGES, 3, 2), torch.rand(3, 5)
    graph = ImagesToGraph(codebook=codebook, vectors=vectors, per_image=True).fit(-IMAGES)(
        IMAGES[0]
    )
    assert torch.equal(graph.x, vectors[codebook.encode(IMAGES[0])[0].flatten()])
    with pytest.raises(ValueError, match='codebook='):
        ImagesToGraph(vectors=vectors)
