import itertools
import math
from collections import Counter
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.transforms import Compose, RemoveSelfLoops

import pyg_csc as csc
from pyg_csc.transforms import TextToGraph
from tests.helpers import corpus_of, numbered, topic_purity, topic_sentences

TEXTS = st.lists(st.lists(st.sampled_from('abcde'), max_size=8), min_size=1, max_size=4).filter(
    lambda lines: max(map(len, lines)) > 1
)


def cells(graph):
    labels = (
        [()] * graph.num_edges
        if graph.edge_attr is None
        else [(d,) for d in graph.edge_attr.tolist()]
    )
    edges = zip(*graph.edge_index.tolist(), labels, graph.edge_weight.tolist(), strict=True)
    found = {(graph.node_names[u], graph.node_names[v], *d): w for u, v, d, w in edges}
    assert len(found) == graph.num_edges
    return found


def naive(lines, window, by_distance=False, directed=False):
    counts = Counter()
    for line in lines:
        for i, j in itertools.permutations(range(len(line)), 2):
            if abs(i - j) <= (window or math.inf) and (i < j or not directed):
                counts[line[i], line[j], *[j - i] * directed] += (
                    1 / abs(i - j) if by_distance else 1
                )
    return dict(counts)


@given(TEXTS, st.sampled_from([1, 2, 5, None]), st.booleans(), st.booleans())
def test_counts_are_the_naive_ones(lines, window, by_distance, directed):
    transform = TextToGraph(window, distance_weighting=by_distance, directed=directed)
    expected = pytest.approx(naive(lines, window, by_distance, directed))
    assert cells(transform(lines)) == expected
    assert cells(transform('\n'.join(map(' '.join, lines)))) == expected
    assert cells(transform(csc.data.Corpus.from_sentences(lines, 1))) == expected


@pytest.mark.parametrize(('window', 'words', 'length'), [(3, 30_000, 8), (None, 50, 150)])
def test_many_words_or_long_lines_on_two_threads(window, words, length, monkeypatch):
    monkeypatch.setattr('pyg_csc._cooccurrence.windows._STEPS_AT_ONCE', 1000)
    torch.set_num_threads(2)
    lines = [list(map(str, row)) for row in torch.randint(words, (words // 10, length)).tolist()]
    graph = TextToGraph(window)(line for line in lines)
    assert cells(graph) == naive(lines, window)
    assert graph.is_coalesced()


@given(TEXTS, st.sampled_from([0, 2, 3]))
def test_pmi_and_pruning(lines, least):
    counts, totals = naive(lines, 2), Counter()
    for (u, _), count in counts.items():
        totals[u] += count
    pmi = {
        (u, v): math.log(n * totals.total() / totals[u] / totals[v])
        for (u, v), n in counts.items()
        if n >= least
    }
    expected = {pair: value for pair, value in pmi.items() if value > 1e-9}
    assert cells(TextToGraph(2, pmi=True, min_weight=least)(lines)) == pytest.approx(
        expected, abs=1e-5
    )


def test_rare_and_unknown_words_go_before_windows_are_laid():
    expected = {('a', 'b'): 2, ('b', 'a'): 2}
    assert cells(TextToGraph(1, min_count=2)(['a x b', 'y', 'b a z'])) == expected
    graph = TextToGraph(1, vocab='cba')(corpus_of('a x b', 'y', 'b a z'))
    assert (cells(graph), graph.count.tolist()) == (expected, [0, 2, 2])


def test_three_words_at_depth_three():
    graph = TextToGraph(None, gram_depth=3)('The tree fell')
    assert (graph.num_nodes, graph.num_edges) == (7, 2 * 6)
    assert cells(graph)['the+fell', 'tree'] == 1


@given(TEXTS, st.sampled_from([1, 3, None]), st.integers(2, 3))
def test_grams_are_the_naive_ones(lines, window, depth):
    counts, occurrences = Counter(), Counter()
    for line in lines:
        sets = [c for k in range(1, depth + 1) for c in itertools.combinations(range(len(line)), k)]

        def fits(places, line=line):
            is_distinct = len({line[i] for i in places}) == len(places)
            return is_distinct and max(places) - min(places) <= (window or math.inf)

        gram = {places: frozenset(line[i] for i in places) for places in sets if fits(places)}
        occurrences.update(gram.values())
        counts.update((gram[a], gram[b]) for a in gram for b in gram if fits(a + b))
    graph = TextToGraph(window, gram_depth=depth)(lines)
    graph.node_names = [frozenset(name.split('+')) for name in graph.node_names]
    assert cells(graph) == counts
    assert dict(zip(graph.node_names, graph.count.tolist(), strict=True)) == occurrences


def test_grams_are_refused_before_they_are_made():
    with pytest.raises(ValueError, match='lower gram_depth'):
        TextToGraph(None, gram_depth=6)([list(map(str, range(500)))])


def test_a_graph_for_each_document():
    graphs = TextToGraph(per_document=True)(['red fox\nred hen', '?', 'Ἑλλάς 狐 fox'])
    assert [g.node_names for g in graphs] == [['red', 'fox', 'hen'], [], ['fox', 'ἑλλάς', '狐']]
    assert ('fox', 'hen') not in cells(graphs[0])
    batch = Batch.from_data_list(graphs)
    assert batch.x.tolist() == [0, 1, 2, 1, 3, 4]
    x = torch.nn.Embedding(5, 4)(batch.x)
    assert csc.nn.CSCConv(4, 8)(x, batch.edge_index, batch.edge_weight).shape == (6, 8)


def test_as_a_pre_transform_in_a_compose(tmp_path):
    class Reviews(InMemoryDataset):
        processed_file_names = 'data.pt'

        def process(self):
            raw = [Data(text=text, y=torch.tensor([i])) for i, text in enumerate(['a b a', 'c b'])]
            self.save(list(map(self.pre_transform, raw)), self.processed_paths[0])

    data = Reviews(
        str(tmp_path),
        pre_transform=Compose([TextToGraph(vocab='abc'), RemoveSelfLoops()]),
        log=False,
    )
    data.load(data.processed_paths[0])
    assert [(g.x.tolist(), g.num_edges, g.y.item()) for g in data] == [
        ([0, 1], 2, 0),
        ([1, 2], 2, 1),
    ]


def test_a_hugging_face_tokenizer_is_not_truncated(write):
    tokenizers = pytest.importorskip('tokenizers')
    pieces = tokenizers.Tokenizer(tokenizers.models.WordPiece({'fox': 0, '##es': 1, '[UNK]': 2}))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    pieces.enable_truncation(1)
    assert cells(TextToGraph(tokenizer=pieces)(['foxes'])) == {
        ('fox', '##es'): 1,
        ('##es', 'fox'): 1,
    }
    assert csc.io.read_text(write('foxes'), 1, tokenizer=pieces)[0] == ['fox', '##es']


def test_the_graph_trains_vectors():
    samples = csc.loader.Neighbors(TextToGraph()(topic_sentences()), contexts_per_node=500)
    assert topic_purity(csc.fit(csc.models.LGAL(samples, embedding_dim=16), seed=0)) > 0.95


@given(TEXTS, st.booleans())
def test_theorem_4_1_equal_rows_and_columns_are_a_stable_colouring(lines, directed):
    twins = [[word.replace('a', 'z') for word in line] for line in lines if line.count('a') == 1]
    graph = TextToGraph(1, directed=directed)(lines + twins)
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes).index_put(
        tuple(graph.edge_index), graph.edge_weight
    )
    color = numbered(map(tuple, torch.cat([matrix, matrix.T], dim=1).tolist()))
    assert csc.wl.is_equitable(graph.edge_index, color, graph.edge_weight)
    assert csc.wl.is_weak(graph.edge_index, color, graph.edge_weight)


@pytest.mark.parametrize(
    ('text', 'error', 'message'),
    [
        ([], ValueError, 'no word'),
        (['a', None], TypeError, 'document 1'),
        (Data(), ValueError, "'text'"),
    ],
)
def test_mistakes(text, error, message):
    with pytest.raises(error, match=message):
        TextToGraph()(text)


@pytest.mark.parametrize('text', [Path('text.txt'), 7])
def test_a_path_or_a_number_is_no_text(text):
    with pytest.raises(TypeError, match=r'call io\.read_text first'):
        TextToGraph()(text)
