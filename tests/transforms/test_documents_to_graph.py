import itertools
import math
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch
from torch_geometric.nn import GCN
from torch_geometric.transforms import Compose, RemoveIsolatedNodes

import pyg_csc as csc
from pyg_csc.transforms import DocumentsToGraph
from tests.transforms.test_text_to_graph import cells

DOCUMENTS = st.lists(st.lists(st.sampled_from('abcde'), max_size=8), min_size=1).filter(any)
TRAIN = ['red fox ran', 'red hen sat', 'old fox', 'old old hen']


@given(DOCUMENTS, st.sampled_from([2, 3, 20]))
def test_the_weights_are_those_of_the_paper(monkeypatch, documents, width):
    monkeypatch.setattr('pyg_csc._cooccurrence.windows._STEPS_AT_ONCE', 7)
    windows = [
        set(d[i : i + width]) for d in documents if d for i in range(max(len(d) - width, 0) + 1)
    ]
    alone = Counter(word for window in windows for word in window)
    pairs = Counter(pair for window in windows for pair in itertools.permutations(window, 2))
    weights = {
        (u, v): math.log(n * len(windows) / alone[u] / alone[v]) for (u, v), n in pairs.items()
    }
    for i, document in enumerate(documents):
        for word, count in Counter(document).items():
            idf = math.log(len(documents) / sum(word in each for each in documents))
            weights[f'document:{i}', word] = weights[word, f'document:{i}'] = count * idf
    graph = DocumentsToGraph(width)(documents)
    assert cells(graph) == pytest.approx({k: w for k, w in weights.items() if w > 1e-9}, rel=1e-5)
    assert graph.node_type.tolist() == [0] * len(documents) + [1] * len(alone)


def test_a_fitted_transform_keeps_the_words_and_their_statistics():
    transform = DocumentsToGraph().fit(TRAIN)
    old, new = cells(transform(TRAIN)), cells(transform([*TRAIN, 'fox fox owl']))
    added = dict.fromkeys([('document:4', 'fox'), ('fox', 'document:4')], 2 * math.log(2))
    assert new == pytest.approx(old | added)


def test_attached_documents_change_no_old_output():
    transform = DocumentsToGraph().fit(TRAIN)
    graph = transform(TRAIN).update({'y': torch.arange(10), 'mask': torch.ones(10, dtype=bool)})
    grown = transform.attach(transform.attach(graph, ['old hen', '']), ['hen old'])
    table, model = torch.nn.Embedding(7, 4), GCN(4, 4, 2)
    before, after = (model(table(g.x), g.edge_index, g.edge_weight) for g in (graph, grown))
    torch.testing.assert_close(after[:10], before)
    torch.testing.assert_close(after[10], after[12])
    assert not torch.allclose(after[10], after[11])
    assert (grown.y[10:].tolist(), int(grown.mask.sum())) == ([-1] * 3, 10)
    assert grown.node_names[10:] == ['document:4', 'document:5', 'document:6']
    assert grown.validate()


def test_it_survives_pyg_and_is_a_typed_graph():
    graph = DocumentsToGraph()([*TRAIN, ''])
    assert 'document:4' not in RemoveIsolatedNodes()(graph).node_names
    assert Batch.from_data_list([graph, graph.subgraph(torch.arange(7))]).num_nodes == 18
    emb = csc.fit(csc.presets.node2vec(graph, 4, walk_length=5), 1)
    assert (len(emb.of_type('document')), emb.of_type('word').keys[0]) == (5, 'old')


def test_a_document_has_the_weighted_mean_of_its_word_vectors():
    vectors = csc.data.Embeddings(['old', 'hen'], [[3, 0], [0, 3]])
    assert DocumentsToGraph(vectors=vectors)(TRAIN).x[3].tolist() == pytest.approx([2, 1])


def test_mistakes():
    graph = DocumentsToGraph()(TRAIN)
    with pytest.raises(ValueError, match='call fit'):
        DocumentsToGraph().attach(graph, TRAIN)
    with pytest.raises(ValueError, match='other words'):
        DocumentsToGraph().fit(TRAIN[:2]).attach(graph, TRAIN)
    with pytest.raises(ValueError, match='x was replaced'):
        DocumentsToGraph().fit(TRAIN).attach(graph.update({'x': torch.eye(10)}), TRAIN)
    with pytest.raises(TypeError, match='one by one'):
        Compose([DocumentsToGraph()])(TRAIN)
    with pytest.raises(TypeError, match='got a dict'):
        DocumentsToGraph()({'text': TRAIN})
    with pytest.raises(ValueError, match='no word'):
        DocumentsToGraph()(['', '?'])


def test_a_window_with_too_many_pairs_is_refused(monkeypatch):
    for module in ('_utils.resources', 'transforms.documents_to_graph'):
        monkeypatch.setattr(f'pyg_csc.{module}.available_memory', lambda: 10**8)
    words = [list(map(str, range(30_000)))]
    with pytest.raises(ValueError, match='window=30,000, a graph of about 900,000,000 pairs'):
        DocumentsToGraph(30_000)(words)
    assert DocumentsToGraph(2)(words).num_edges == 2 * 29_999
    # Each word occurs often enough to meet all others, but meets only ten.
    repeats = [[str(i + k % 10) for k in range(100)] for i in range(0, 3000, 10)] * 3
    assert DocumentsToGraph(80)(repeats).num_edges == 3000 * 9 + 2 * 900 * 10
