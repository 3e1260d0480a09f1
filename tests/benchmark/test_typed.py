"""Typed graphs, and sampled batches of any graph."""

import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import HeteroData
from torch_geometric.nn import GAT, GCN, GraphSAGE, HGTConv, RGCNConv, to_hetero

from pyg_csc.audit import benchmark, bounds
from tests.benchmark.cases import QUICK, blocks, scores, without_times

LIKES, HATES = ('user', 'likes', 'item'), ('user', 'hates', 'item')
FOLD = {'train': range(60), 'validation': range(60, 80), 'test': range(80, 120)}
LONG = QUICK | {'epochs': 30, 'lr': 0.03, 'hidden_channels': 16, 'metric': 'accuracy'}


def tastes():
    """A user's label is the colour of the item that they like. They hate one of the other."""
    data, users = HeteroData(), torch.arange(120)
    data['item'].x, data['user'].y = torch.eye(2).repeat(10, 1), torch.randint(2, (120,))
    data['user'].num_nodes = 120
    for kind, colour in ((LIKES, data['user'].y), (HATES, 1 - data['user'].y)):
        data[kind].edge_index = torch.stack([users, 2 * torch.randint(10, (120,)) + colour])
    return T.ToUndirected()(data)


def converted(hidden_channels, metadata):
    return to_hetero(GraphSAGE(-1, hidden_channels, 2), metadata)


class Attention(torch.nn.Module):
    def __init__(self, in_channels, hidden_channels, metadata):
        super().__init__()
        self.conv = HGTConv(in_channels, hidden_channels, metadata)

    def forward(self, x_dict, edge_index_dict):
        return self.conv(x_dict, edge_index_dict)['user']


class Relational(torch.nn.Module):
    def __init__(self, in_channels, out_channels, num_relations):
        super().__init__()
        self.conv = RGCNConv(in_channels, out_channels, num_relations)

    def forward(self, x, edge_index, edge_type):
        return self.conv(x, edge_index, edge_type)


@pytest.mark.slow
@pytest.mark.parametrize('sampling', [{}, {'num_neighbors': [2, 2], 'batch_size': 30}])
def test_every_model_that_reads_edge_types_learns_them(sampling):
    models = [converted, Attention, Relational, GAT]
    found = scores(benchmark(models, tastes(), folds=FOLD, **LONG | sampling))
    assert found.pop('MLP, no edges') < 0.7
    assert min(found.values()) > 0.9, found


def test_typed_nodes_keep_their_masks_their_ceiling_and_their_labels():
    class Curious(torch.nn.Linear):
        def forward(self, data):
            assert 'y' not in data
            return super().forward(data['user'].x)

    data = tastes()
    data['item'].x, data['item'].y = torch.ones(20, 1), torch.arange(20) % 2
    data[HATES].edge_index[1] = data['item', 'rev_hates', 'user'].edge_index[0] = 0
    for part, own in FOLD.items():
        data['user'][f'{part}_mask'] = torch.isin(torch.arange(120), torch.tensor(own))
    with pytest.raises(ValueError, match=r"target= .*\['item', 'user'\]"):
        benchmark([], data)
    options = QUICK | {'target': 'user', 'metric': 'accuracy', 'baselines': ['gcn', 'wl']}
    result = benchmark([lambda: Curious(1, 2), Relational], data, **options)
    del data['item'].y
    assert not result.errors
    assert (
        result.runs[0]['ceiling']
        == bounds(data, level='node', test_index=FOLD['test']).accuracy
        < 1
    )
    assert result.predictions()['degree'].eq(2).all()


def test_the_scale_of_one_types_features_does_not_matter():
    data, logits = tastes(), []
    for _ in range(2):
        result = benchmark(GCN, data, folds=FOLD, baselines=['sage'], **QUICK)
        logits.append(result.predictions()['logit'].tolist())
        data['item'].x = data['item'].x / 1024
    assert logits[0] == pytest.approx(logits[1])


def shop():
    data = HeteroData()
    data['item'].x, data['user'].x = torch.randn(50, 3), torch.randn(80, 5)
    ends = torch.stack([torch.arange(4000) // 50, torch.arange(4000) % 50])[:, torch.randperm(4000)]
    data[LIKES].edge_index, data[HATES].edge_index = ends[:, :400], ends[:, 200:900]
    data[HATES].edge_attr = data[HATES].edge_index.T.float()
    return T.ToUndirected()(data)


def pairs(batch, kind, key='edge_index'):
    ends = [
        batch[t].n_id[i] if 'n_id' in batch else i
        for t, i in zip(kind[::2], batch[kind][key], strict=True)
    ]
    return set(map(tuple, torch.stack(ends[:: 1 if kind[0] == 'user' else -1]).T.tolist()))


@pytest.mark.parametrize('sampling', [{}, {'num_neighbors': [-1, -1], 'batch_size': 200}])
@pytest.mark.parametrize('split', [None, {}, {'rev_edge_types': ('item', 'rev_likes', 'user')}])
@pytest.mark.slow
def test_a_held_out_pair_has_no_edge_of_any_type(split, sampling):
    calls = []

    class Spy(torch.nn.Linear):
        def forward(self, data):
            assert data[HATES].edge_attr.size(0) == data[HATES].num_edges
            edges = set().union(*(pairs(data, kind) for kind in data.edge_types))
            calls.append((self.training, edges, pairs(data, LIKES, 'edge_label_index')))
            return {kind: super(Spy, self).forward(x[:, :3]) for kind, x in data.x_dict.items()}

    data = shop()
    given = data if split is None else T.RandomLinkSplit(edge_types=LIKES, **split)(data)
    options = (
        QUICK | sampling | {'level': 'link', 'target': 'likes', 'baselines': ['sage', 'link', 'ra']}
    )
    result = benchmark([lambda: Spy(3, 4), GCN], given, **options)
    assert not result.errors
    table = result.predictions().query('model == "GCN"')
    tested = set(zip(table['source'], table['target'], strict=True))
    assert calls[-1][2] == tested
    assert [
        pair in pairs(data, LIKES) for pair in zip(table['source'], table['target'], strict=True)
    ] == table['label'].tolist()
    assert not any(tested & (edges | links if is_on else edges) for is_on, edges, links in calls)
    if split is None:
        assert (
            scores(benchmark(GCN, data, folds=result.folds, **options))['GCN']
            == scores(result)['GCN']
        )


@pytest.mark.parametrize('kind', ['user', 'item'])
@pytest.mark.parametrize('leak', ['the degrees', 'the edges'])
def test_features_that_show_the_links_between_two_types_are_refused(kind, leak):
    data, matrix = shop(), torch.zeros(80, 50)
    matrix[tuple(data[LIKES].edge_index)] = 1
    rows = matrix if kind == 'user' else matrix.T
    data[kind].x = rows if leak == 'the edges' else rows.sum(dim=1, keepdim=True)
    with pytest.raises(ValueError, match=f'x holds {leak}'):
        benchmark([], data, target='likes')


def test_edges_that_only_leave_the_target_still_reach_it():
    data = T.AddMetaPaths([[LIKES, ('item', 'rev_likes', 'user')]])(tastes())
    for kind in data.edge_types[2:]:
        del data[kind]
    folds = {part: {'user': list(own)} for part, own in FOLD.items()}
    result = benchmark([], data, folds=folds, baselines=['wl'], metric='accuracy')
    assert (scores(result), 'got their reverses' in str(result)) == ({'WL kernel': 1}, True)


def test_the_type_of_the_links_is_found_or_asked_for():
    data = shop()
    with pytest.raises(
        ValueError, match=r"one of \[\('user', 'likes', 'item'\), \('user', 'hates', 'item'\)\]"
    ):
        benchmark([], data, level='link')
    del data[HATES], data['item', 'rev_hates', 'user']
    assert benchmark([], data, level='link', baselines=['wl']).settings['target'] == list(LIKES)
    with pytest.raises(ValueError, match='a Data has none'):
        benchmark([], blocks(), target='user')


@pytest.mark.parametrize('level', ['node', 'link'])
@pytest.mark.slow
def test_no_batch_is_larger_than_its_sample(level, tmp_path):
    sizes = []

    def make(in_channels, num_layers):
        model = GraphSAGE(in_channels, 8, num_layers)
        model.register_forward_hook(lambda _, inputs, __: sizes.append(len(inputs[0])))
        return model

    options = {'num_neighbors': [2], 'batch_size': 25, 'epochs': 1, 'seeds': 1, 'baselines': []}
    data = blocks()
    result = benchmark(make, data, level=level, **options)
    assert (max(sizes) <= 25 * 3 * (1 + (level == 'link')), result.runs[0]['num_layers']) == (
        True,
        1,
    )
    kept = benchmark(GraphSAGE, data, level=level, folder=tmp_path, **options)
    assert without_times(kept) == without_times(benchmark(GraphSAGE, data, level=level, **options))


@pytest.mark.parametrize('level', ['node', 'link'])
@pytest.mark.parametrize('jk', [None, 'cat'])
def test_batches_of_all_neighbours_predict_as_the_whole_graph_does(level, jk):
    data, options = blocks(), QUICK | {'level': level, 'lr': 1e-12, 'baselines': [], 'epochs': 1}
    model, is_trimmed = GraphSAGE(4, 8, 2, 4, jk=jk), set()
    model.register_forward_hook(
        lambda own, inputs, out: is_trimmed.add(len(out) < len(inputs[0])) if own.training else None
    )
    whole, sampled = (
        benchmark(model, data, **options | own).predictions()
        for own in ({}, {'num_neighbors': [-1, -1], 'batch_size': 40})
    )
    assert (True in is_trimmed) == (jk is None)
    assert sampled['error'].equals(whole['error'])


def test_sampled_batches_learn():
    options = LONG | {'epochs': 8, 'num_neighbors': [5, 5], 'batch_size': 32, 'baselines': ['sage']}
    assert scores(benchmark([], blocks(0.5), **options))['GraphSAGE'] > 0.9
