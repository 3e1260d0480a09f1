from collections import Counter

import networkx as nx
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

import pyg_csc as csc


def family(count, first=0):
    """Trees by preferential attachment, and uniform ones."""
    makers = (
        lambda s: nx.barabasi_albert_graph(40, 1, s),
        lambda s: nx.gnm_random_graph(40, 39, s),
    )
    return [from_networkx(makers[i % 2](i)) for i in range(first, first + count)]


def test_an_epoch_has_each_node_of_each_round_once_as_networkx_colours_them():
    graphs = [nx.gnm_random_graph(9, 11, seed) for seed in range(30)]
    expected = {}
    for i, graph in enumerate(graphs):
        nx.set_node_attributes(graph, {v: v % 2 for v in graph}, 'x')
        found = nx.weisfeiler_lehman_subgraph_hashes(graph, node_attr='x', iterations=2)
        for name in (name for v, own in found.items() for name in enumerate([v % 2, *own])):
            expected.setdefault(name, Counter())[i] += 1
    samples = csc.loader.GraphColors(list(map(from_networkx, graphs)), 2, subsample=0)
    drawn = {}
    for batch in samples.loader(shuffle=True):
        for graph, color in batch.n_id[batch.edge_index].T.tolist():
            drawn.setdefault(color, Counter())[graph] += 1
    shared = [sorted(each.items()) for each in expected.values() if len(each) > 1]
    assert sorted(sorted(each.items()) for each in drawn.values()) == sorted(shared)


@pytest.mark.parametrize('backend', ['numba', 'torch'])
def test_new_graphs_land_among_their_kind_from_a_stored_model(backend, tmp_path):
    model = csc.presets.graph2vec(family(100), 16)
    options = {'seed': 0, 'backend': backend, 'epochs': 10 if backend == 'numba' else 60}
    old = csc.fit(model, **options, checkpoint=tmp_path / 'm.safetensors')
    grown = csc.load_model(tmp_path / 'm.safetensors').extend(family(20, 100), freeze=True)
    new = csc.fit(grown, **options)
    assert list(new.keys) == list(map(str, range(120)))
    assert torch.equal(new.vectors[:100], old.vectors)
    judge = KNeighborsClassifier(metric='cosine').fit(old.vectors, [0, 1] * 50)
    assert judge.score(new.vectors[100:], [0, 1] * 10) >= 0.9


def test_one_new_graph_is_nearest_to_its_copy():
    model = csc.presets.graph2vec(graphs := family(60), 32)
    csc.fit(model, seed=0, epochs=20)
    new = csc.fit(model.extend([graphs[7]], freeze=True), seed=0, epochs=20)
    assert new.most_similar('60', topn=1)[0][0] == '7'


@pytest.mark.parametrize('min_count', [1, 2])
def test_graphs_that_share_no_colour_are_refused(min_count):
    graphs = [each.update({'x': torch.randn(40, 2)}) for each in family(4)]
    for given, count in ((graphs, '4 of 4'), ([*graphs, graphs[0]], '3 of 5')):
        with pytest.raises(ValueError, match=f'{count} graphs share no colour.*node_attr=None'):
            csc.presets.graph2vec(given, min_count=min_count)
    model = csc.presets.graph2vec(given, 16, min_count=min_count, node_attr=None)
    assert csc.fit(model, 50, seed=0).most_similar(4, 1)[0][0] == '0'


def test_one_graph_unlike_all_others_is_kept_only_on_request():
    graphs = [*family(20), from_networkx(nx.complete_graph(50))]
    with pytest.raises(ValueError, match=r'1 of 21 .* graph 20: .*min_count=1'):
        csc.presets.graph2vec(graphs)
    model = csc.presets.graph2vec(graphs, 16, min_count=1)
    assert 20 in {i for batch in model.loader() for i in batch.n_id.tolist()}
    with pytest.raises(ValueError, match='graph 20: it has no node'):
        csc.presets.graph2vec([*graphs[:20], Data(num_nodes=0)], min_count=1)
    with pytest.raises(ValueError, match='2 of 2 graphs share no colour'):
        csc.presets.graph2vec(graphs[:20]).extend([graphs[20]] * 2)
