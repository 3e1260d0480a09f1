import functools

import networkx as nx
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.nn import GCN
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import negative_sampling, to_undirected

import pyg_csc as csc
from pyg_csc._graph.codes import pair_codes
from pyg_csc.models import LinkNet
from pyg_csc.models.link_net import _passes
from tests.helpers import cycles, to_data


@pytest.fixture
def graph():
    return to_data(nx.powerlaw_cluster_graph(40, 2, 0.5, seed=0), x=torch.randn(40, 5))


@pytest.mark.parametrize('width', [0, 5])
@pytest.mark.parametrize('is_directed', [False, True])
def test_a_link_is_scored_as_if_it_were_no_edge(graph, width, is_directed):
    x, edges, model = graph.x if width else None, graph.edge_index, LinkNet(width, 8, 2).eval()
    edges = edges[:, torch.rand(edges.size(1)) < 0.7] if is_directed else edges
    links = torch.cat([edges[:, :6], torch.randint(40, (2, 4))], dim=1)
    logits = model(x, edges, links)
    for link, logit in zip(links.T, logits, strict=True):
        rest = edges[:, ~torch.isin(edges, link).all(dim=0)]
        torch.testing.assert_close(model(x, rest, link[:, None])[0], logit)
    assert torch.allclose(model(x, edges, links.flip(0)), logits, atol=1e-6) != is_directed


def test_only_a_directed_model_sees_the_reverse_of_a_link():
    edges, link = torch.tensor([[0, 1, 2], [1, 2, 3]]), torch.tensor([[1], [0]])
    for directed in (None, True):
        model = LinkNet(0, 8, directed=directed).eval()
        assert model(None, edges, link).equal(model(None, edges[:, 1:], link)) == (not directed)


def test_no_training_pass_shows_its_links_or_how_many_are_edges(graph):
    pairs = pair_codes(graph.edge_index).unique()
    for links in (graph.edge_index, graph.edge_index[:, :3], negative_sampling(graph.edge_index)):
        passes = list(_passes(pairs, pair_codes(links), is_training=True))
        assert sorted(torch.cat([own for own, _ in passes]).tolist()) == list(range(links.size(1)))
        for own, edges in passes:
            assert not torch.isin(pair_codes(links[:, own]), pair_codes(edges)).any()
            assert abs(edges.size(1) / graph.num_edges - 2 / 3) < 0.02


def test_the_gaps_around_a_link_do_not_depend_on_the_other_links(graph):
    pairs, hub = pair_codes(graph.edge_index).unique(), graph.edge_index[0].mode()[0]
    links = graph.edge_index[:, graph.edge_index[0] == hub]
    kept = [
        (e[0] == hub).sum() for _ in range(100) for _, e in _passes(pairs, pair_codes(links), True)
    ]
    assert torch.stack(kept).float().mean() / links.size(1) == pytest.approx(2 / 3, abs=0.03)


def test_training_settles_whether_order_matters(graph):
    model, links = LinkNet(0, 8), torch.tensor([[0, 30], [30, 0]])
    model(None, graph.edge_index, links)
    first, second = model.eval()(None, graph.edge_index[:, 1:], links)
    assert torch.isclose(first, second)


def test_sampled_batches_show_no_reverse_and_disjoint_ones_are_refused(graph):
    loader = functools.partial(csc.loader.LinkNeighborLoader, graph, [3, 3], batch_size=8)
    batch = next(iter(loader()))
    assert not csc.wl.link_features(batch.edge_index, batch.edge_label_index)[:, -1].any()
    batch = next(iter(loader(disjoint=True)))
    with pytest.raises(ValueError, match='a subgraph of its own'):
        LinkNet(5, 8)(batch.x, batch.edge_index, batch.edge_label_index)
    with pytest.raises(TypeError, match='to_homogeneous'):
        LinkNet(5, 8)((graph.x, graph.x), graph.edge_index, graph.edge_index)


def trained_auc(data, steps=25):
    """With the positives and the negatives in two calls. Gives that of training and of testing."""
    train, _, test = RandomLinkSplit(0, 0.3, is_undirected=True)(data)
    model, edges = LinkNet(data.num_features, 16, 1), train.edge_index
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        logits = torch.cat([model(data.x, edges, own) for own in (edges, negative_sampling(edges))])
        labels = (torch.arange(len(logits)) < edges.size(1)).float()
        binary_cross_entropy_with_logits(logits, labels).backward()
        optimizer.step()
    found = model.eval()(data.x, test.edge_index, test.edge_label_index)
    return roc_auc_score(labels, logits.detach()), roc_auc_score(test.edge_label, found.detach())


def test_a_random_graph_gives_nothing_away():
    train, test = trained_auc(to_data(nx.gnm_random_graph(300, 1200, seed=0)))
    assert (train < 0.62, test) == (True, pytest.approx(0.5, abs=0.06))


@pytest.mark.parametrize('kind', ['structure', 'positions', 'words'])
def test_it_learns_from(kind):
    if kind == 'structure':
        data = to_data(nx.connected_caveman_graph(12, 8))
    else:  # A matching, so that a held-out link's ends have no edge.
        x = torch.rand(150, 2) * 1000 if kind == 'positions' else (torch.rand(150, 300) < 0.03) / 9
        edges = to_undirected(torch.arange(300).view(2, -1))
        data = to_data(nx.empty_graph(300), x=x.repeat(2, 1)).update({'edge_index': edges})
    assert trained_auc(data)[1] > 0.9


def test_it_passes_the_ceiling_of_1_wl():
    data, nodes = cycles(12), torch.arange(12)
    data.edge_label_index = torch.stack([nodes.repeat(2), torch.cat([nodes + 2, nodes + 5]) % 12])
    data.edge_label = (torch.arange(24) < 12).long()
    assert csc.audit.bounds(data, level='link').auc == 0.5
    ours, theirs = (
        csc.audit.compare(own, data, level='link') for own in (LinkNet(0, 8), GCN(1, 8, 2))
    )
    assert (ours.num_split >= 12 * 12, ours.is_invariant, theirs.num_split) == (True, True, 0)


def test_weights_and_statistics_are_stored_and_reset(graph):
    model, other = LinkNet(5, 8), LinkNet(5, 8)
    arguments = graph.x, graph.edge_index, torch.randint(40, (2, 9))
    model(*arguments).sum().backward()
    assert all(each.grad is not None for each in model.parameters())
    other.load_state_dict(model.state_dict())
    assert other.eval()(*arguments).equal(model.eval()(*arguments))
    assert model.double()(*arguments[:2], arguments[2][:, :0]).shape == (0,)
    other.reset_parameters()
    assert (other.of_counts.count, other.lin_x.weight.equal(model.lin_x.weight.float())) == (
        0,
        False,
    )


@pytest.mark.parametrize(
    ('width', 'has_x', 'link', 'message'),
    [(0, True, 1, 'in_channels=0'), (5, False, 1, 'x is None'), (5, True, 40, 'node id 40')],
)
def test_mistakes(graph, width, has_x, link, message):
    with pytest.raises(ValueError, match=message):
        LinkNet(width, 8)(graph.x if has_x else None, graph.edge_index, torch.tensor([[0], [link]]))
