import copy
import signal

import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy
from torch.testing import assert_close
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn import GAT, GCN, MLP, GCNConv, GraphSAGE, to_hetero
from torch_geometric.transforms import ToSparseTensor, ToUndirected

import pyg_csc as csc
from pyg_csc.loader import views
from pyg_csc.models import node_encoder
from pyg_csc.presets import self_supervised
from tests.helpers import noisy_communities, purity

DATA = noisy_communities()


def gcn(**options):
    torch.manual_seed(0)
    return GCN(16, 32, 2, **options)


def typed():
    member = torch.stack([torch.arange(200), torch.arange(200) // 5])
    return HeteroData(
        {
            'member': {'x': DATA.x, 'y': DATA.y},
            'club': {'num_nodes': 40},
            ('member', 'in', 'club'): {'edge_index': member},
            ('member', 'wed', 'member'): {'edge_index': torch.tensor([[0, 1], [1, 0]])},
            ('member', 'knows', 'member'): {'edge_index': DATA.edge_index},
        }
    )


@pytest.fixture(params=['whole', 'sampled', 'large'])
def options(request, monkeypatch):
    if request.param == 'large':
        monkeypatch.setattr(views, '_LARGE', 0)
        monkeypatch.setattr(views, 'BATCH_SIZE', 64)
        monkeypatch.setattr(csc.models.self_supervised, '_BLOCK_SIZE', 80)
    return {'batch_size': 64} if request.param == 'sampled' else {}


def test_the_encoder_itself_learns_the_communities(options, device):
    encoder = GraphSAGE(16, 32, 2).to(device)
    before = purity(encoder(DATA.x.to(device), DATA.edge_index.to(device)).cpu(), DATA.y)
    emb = csc.fit(self_supervised(DATA, encoder), seed=0, lr=0.01, **options)
    after = purity(encoder.cpu()(DATA.x, DATA.edge_index), DATA.y)
    assert min(after, purity(emb.vectors, DATA.y)) > max(0.93, before + 0.05)
    assert emb.losses[-1] < emb.losses[0]
    assert emb.vectors.mean(dim=0).norm() < 0.2 * emb.vectors.norm(dim=1).mean()


def test_a_long_run_is_no_worse():
    scores = [purity(csc.fit(self_supervised(DATA, gcn()), n).vectors, DATA.y) for n in (16, 160)]
    assert scores[1] > scores[0] - 0.01


def test_no_label_is_read_and_the_graph_stays_as_it_is():
    class Peeking(GCN):
        def forward(self, data):
            assert not {'y', 'train_mask'} & set(data.keys())
            seen.append(data.num_edges)
            return super().forward(data.x, data.edge_index)

    data, seen = DATA.clone().update({'train_mask': DATA.y > 0}), []
    before = copy.deepcopy(data.to_dict())
    csc.fit(self_supervised(data, Peeking(16, 8, 1)), 5)
    assert_close(data.to_dict(), before)
    assert seen[0] == seen[-1] == data.num_edges
    assert all(0.4 < each / data.num_edges < 0.6 for each in seen[1:-1])


def test_the_seed_alone_decides_and_torchs_generator_is_left_alone(options):
    def vectors(start, seed):
        state = torch.manual_seed(start).get_state()
        found = csc.fit(self_supervised(DATA, embedding_dim=8), 2, seed=seed, **options).vectors
        assert torch.equal(state, torch.get_rng_state())
        return found

    assert torch.equal(vectors(1, 0), vectors(2, 0))
    assert not torch.equal(vectors(1, 0), vectors(1, 1))


@pytest.mark.parametrize('by_signal', [False, True])
def test_a_resumed_run_equals_an_unbroken_one(by_signal, options, tmp_path):
    def new():
        return self_supervised(DATA, gcn(dropout=0.5, norm='batch_norm'))

    options |= {'epochs': 3, 'seed': 0}
    whole, model, calls = csc.fit(new(), **options), new(), iter(range(1000))
    options |= {'checkpoint': tmp_path / 'run', 'resume': True}
    if by_signal:
        model.loss.register_forward_hook(
            lambda *_: signal.raise_signal(signal.SIGINT) if next(calls) == 2 else None
        )
        with pytest.raises(KeyboardInterrupt):
            csc.fit(model, **options)
    else:
        assert not csc.fit(model, callback=lambda *_: True, **options).vectors.equal(whole.vectors)
    assert torch.equal(csc.fit(new(), **options).vectors, whole.vectors)
    with pytest.raises(ValueError, match='data_checksum'):
        csc.fit(self_supervised(Data(-DATA.x, DATA.edge_index), new().encoder), **options)


@pytest.mark.parametrize('kind', ['default', 'own', 'double', 'typed'])
def test_its_file_stands_alone_and_gives_new_nodes_vectors(kind, tmp_path):
    def encoder():
        return {'own': gcn(), 'double': gcn().double()}.get(kind)

    data = typed() if kind == 'typed' else DATA.clone()
    (data['member'] if kind == 'typed' else data).node_names = torch.arange(200) + 1000
    old = data.subgraph({'member': DATA.y < 3} if kind == 'typed' else DATA.y < 3)
    model = self_supervised(old, encoder(), embedding_dim=32)
    emb = csc.fit(model, 2)
    csc.save(model, tmp_path / 'a')
    parts = [] if encoder() is None else [encoder()]
    csc.save(csc.load_model(tmp_path / 'a', parts), tmp_path / 'b')
    loaded = csc.load_model(tmp_path / 'b', parts)
    assert loaded.embeddings().keys == emb.keys
    assert torch.equal(loaded.embeddings().vectors, emb.vectors)
    assert_close(loaded.encode(data), model.encode(data), atol=0, rtol=0)
    with pytest.raises(ValueError, match='extend'):
        csc.fit(loaded)

    frozen, rows = csc.fit(loaded.extend(data, freeze=True)), model.encode(data)
    assert torch.equal(frozen.vectors, torch.cat([*rows.values()]) if kind == 'typed' else rows)
    grown = csc.fit(loaded.extend(data), 2)
    assert grown.keys == frozen.keys != emb.keys
    assert not torch.equal(grown.vectors, frozen.vectors)
    assert torch.equal(loaded.embeddings().vectors, emb.vectors)


def test_a_new_graph_lies_in_the_same_space_whatever_its_batch():
    model = self_supervised(DATA, gcn())
    emb, new = csc.fit(model), noisy_communities(seed=1)
    assert torch.equal(model.encode(DATA), emb.vectors)
    one_class = new.subgraph(new.y == 2)
    nearest = torch.cdist(rows := model.encode(one_class), emb.vectors).argmin(dim=1)
    assert (DATA.y[nearest] == 2).float().mean() > 0.95
    assert_close(model.encode(Batch.from_data_list([one_class, new]))[:50], rows)


def test_the_vectors_follow_the_weights_in_a_loop_of_ones_own():
    model = self_supervised(DATA, gcn())
    before = model.embeddings().vectors
    model().backward()
    torch.optim.SGD(model.parameters(), 1.0).step()
    assert not torch.equal(model.embeddings().vectors, before)


def test_a_caching_layer_sees_each_graph_and_keeps_its_cache():
    plain, caching, new = GCNConv(16, 8), GCNConv(16, 8, cached=True), noisy_communities(seed=1)
    caching.load_state_dict(plain.state_dict())
    caching(DATA.x, DATA.edge_index)
    kept, models = caching._cached_edge_index, [self_supervised(DATA, e) for e in (plain, caching)]
    assert_close(*(csc.fit(model, 2, seed=0).vectors for model in models))
    assert_close(*(model.encode(new) for model in models))
    assert caching.cached
    assert caching._cached_edge_index is kept


def test_edge_features_reach_a_lazy_encoder(options):
    data = DATA.clone().update({'edge_attr': torch.randn(DATA.num_edges, 3)})
    model = self_supervised(data, GAT(-1, 8, 2, edge_dim=3))
    before = model.encoder.convs[0].lin_edge.weight.clone()
    csc.fit(model, 1, **options)
    assert not torch.equal(model.encoder.convs[0].lin_edge.weight, before)


@pytest.mark.parametrize('is_own', [False, True])
def test_typed_graphs(is_own, options):
    data = ToUndirected()(typed()) if is_own else typed()
    encoder = to_hetero(GraphSAGE(-1, 32, 2), data.metadata()) if is_own else None
    model = self_supervised(data, encoder, embedding_dim=32)
    emb = csc.fit(model, 8, **options)
    assert purity(emb.of_type('member').vectors, DATA.y) > 0.93
    assert purity(emb.of_type('club').vectors, DATA.y[::5]) > 0.95
    reordered = HeteroData(
        {key: data.to_dict()[key] for key in reversed(data.to_dict()) if key != '_global_store'}
    )
    if not options and not model.views().is_large(32):
        assert_close(model.encode(reordered)['club'], emb.of_type('club').vectors)


def test_an_encoder_of_matrices_gets_them_with_their_weights(options):
    class Product(torch.nn.Linear):
        def forward(self, x, adj_t):
            return adj_t @ super().forward(x)

    weighted = DATA.clone().update({'edge_weight': torch.rand(DATA.num_edges)})
    data, encoder = ToSparseTensor(layout=torch.sparse_csr)(weighted), Product(16, 4)
    model = self_supervised(data, encoder, num_neighbors=[-1])
    csc.fit(model, 1, **options)
    (found,) = node_encoder.infer(encoder, model.views(), 4).values()
    assert_close(found, encoder(data.x, data.adj_t))


def test_a_table_of_nodes_is_read_by_their_ids(options):
    class ById(torch.nn.Embedding):
        def forward(self, x, edge_index, n_id):
            return super().forward(n_id) + x.mul_(0).sum()

    class ByPlace(torch.nn.Embedding):
        def forward(self, x, edge_index):
            return self.weight[: len(x)]

    model = self_supervised(data := DATA.clone(), ById(200, 8))
    csc.fit(model, 40, lr=0.1, **options)
    assert purity(model.encoder.weight, DATA.y) > 0.9
    assert torch.equal(data.x, DATA.x)
    with pytest.raises(ValueError, match='n_id'):
        csc.fit(self_supervised(DATA, ByPlace(200, 8)), batch_size=64)


def test_other_weights_leave_nothing_stale(tmp_path):
    first, second = (self_supervised(noisy_communities(seed), gcn()) for seed in (0, 1))
    for name, model in {'first': first, 'second': second}.items():
        csc.fit(model, 2)
        csc.save(model, tmp_path / name)
    loaded = csc.load(csc.load_model(tmp_path / 'first', [gcn()]), tmp_path / 'second')
    assert torch.equal(loaded.embeddings().vectors, second.embeddings().vectors)
    first.load_state_dict(second.state_dict())
    assert torch.equal(first.embeddings().vectors, first.encode(DATA))
    loaded.encoder.reset_parameters()
    with pytest.raises(ValueError, match='changed since loading'):
        loaded.embeddings()
    for parts in ([], [GCN]):
        with pytest.raises(ValueError, match=r'parts=\[GCN\(...\)\]'):
            csc.load_model(tmp_path / 'first', parts)
    with pytest.raises(ValueError, match='=True, not False'):
        csc.load_model(tmp_path / 'first', [gcn(normalize=False, add_self_loops=False)])


class Pooled(GCN):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).mean(dim=0, keepdim=True)


@pytest.mark.parametrize(
    ('call', 'message'),
    [
        (lambda: self_supervised(DATA, GCN), 'a torch.nn.Module'),
        (lambda: self_supervised(DATA, Pooled(16, 4, 1)), 'a row for each of 200 nodes'),
        (lambda: self_supervised(DATA, MLP([16, 4])), 'no argument edge_index'),
        (lambda: self_supervised(DATA, GCN(5, 4, 1)), 'in_channels=5'),
        (lambda: self_supervised(DATA, gcn().requires_grad_(False)), 'no parameter'),
        (lambda: self_supervised(DATA, gcn(), embedding_dim=5), 'the encoder gives 32'),
        (lambda: self_supervised(DATA, num_neighbors=5), 'a number a hop'),
        (lambda: self_supervised([DATA]), 'a Data or a HeteroData'),
        (lambda: self_supervised(typed(), gcn()), 'to_hetero'),
        (lambda: self_supervised(DATA, gcn()).encode(typed()), 'the width 16'),
        (lambda: csc.fit(self_supervised(DATA, gcn()), batch_size=1), 'at least 4'),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize(
    ('depth', 'expected'), [(1, [15]), (3, [15, 10, 5]), (6, [15, 10, 5, 5]), ('deep', [15, 10])]
)
def test_it_samples_a_hop_for_each_layer(depth, expected):
    encoder = GCNConv(16, 32)
    assert self_supervised(DATA, encoder).num_neighbors == [15, 10]
    encoder.num_layers = depth
    assert self_supervised(DATA, encoder).num_neighbors == expected


class Blind(torch.nn.Linear):
    """Thinning the edges does not change its output."""

    def forward(self, x, edge_index):
        return super().forward(x)


def test_its_loss_is_the_cross_entropy_of_cosines_at_a_temperature_of_2():
    data, encoder = DATA.subgraph(torch.arange(40)), Blind(16, 32)
    model, z = self_supervised(data, encoder), encoder(data.x, data.edge_index)
    scores = cosine_similarity(model.contexts(data)[:, None], z - z.mean(dim=0), dim=-1)
    assert_close(model(), cross_entropy(scores / 2, torch.arange(40)))
