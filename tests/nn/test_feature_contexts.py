import networkx as nx
import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj, to_torch_csr_tensor

from pyg_csc._cooccurrence.diffusion import agreement, diffuse
from pyg_csc.nn import FeatureContexts, LGALLoss, feature_contexts
from tests.helpers import edge_index_of, noisy_communities, purity, to_data


def contexts(data, width=32):
    return FeatureContexts(data.num_features, width).fit(data)(data)


def cosines(z):
    return normalize(z) @ normalize(z).T


def test_diffusion_is_a_sum_of_powers_of_gcns_matrix():
    data, x = to_data(nx.karate_club_graph()), torch.randn(34, 3)
    edges, weight = gcn_norm(data.edge_index)
    step, matrix = to_dense_adj(edges, edge_attr=weight)[0], to_dense_adj(data.edge_index)[0]
    expected = 2 * x + step @ x + step @ step @ x
    assert_close(diffuse(csr_array(matrix.numpy()), x, 2), expected)


def test_agreement_counts_shared_neighbours_of_another_type_but_not_the_node_itself():
    graph, x = nx.empty_graph(8), torch.tensor([[1.0], [2], [-1], [-2], [5]])
    graph.add_edges_from([(0, 5), (1, 5), (2, 3), (4, 6)])  # 0 to 4 are of one type.
    found = agreement(nx.to_scipy_sparse_array(graph, dtype=float), slice(5), x)
    assert found == pytest.approx(np.corrcoef([1, 2, -1, -2], [2, 1, -2, -1])[0, 1])


def test_alike_neighbours_are_averaged_and_random_ones_are_not():
    data = noisy_communities()
    part = FeatureContexts(16, 32).fit(data)
    assert part.neighbor_weight > 0.6
    assert purity(part(data), data.y) > purity(data.x, data.y) + 0.1
    data.edge_index = torch.randperm(200)[data.edge_index]
    assert part.fit(data).neighbor_weight == pytest.approx(0.3)
    rows = torch.cat([part(data), torch.ones(200, 1)], dim=1).double()
    rebuilt = rows @ torch.linalg.pinv(rows, rtol=1e-5) @ data.x.double()
    assert_close(rebuilt.float(), data.x, atol=1e-3, rtol=0)  # Nothing of the features is lost.


def test_units_and_forms_of_the_input_change_nothing():
    data = noisy_communities()
    x, edges, expected = data.x, data.edge_index, cosines(contexts(data))
    loops = torch.arange(200).repeat(2, 1)
    for other in (
        Data(x * torch.logspace(-4, 4, 16) + torch.logspace(-3, 5, 16), edges),
        Data(x.double(), edges[:, edges[0] < edges[1]].int()),
        Data(x, torch.cat([edges, loops], dim=1)),
        Data(x, edges, edge_weight=torch.full([edges.size(1)], 1e6)),
        Data(x, adj_t=to_torch_csr_tensor(edges, size=200)),
        Data(torch.cat([x, torch.full([200, 1], 7.0)], dim=1), edges),
    ):
        assert_close(cosines(contexts(other)), expected, atol=2e-3, rtol=0)
    weighted = Data(x, edges, edge_weight=(edges.sum(0) % 2 + 0.1))
    assert (cosines(contexts(weighted)) - expected).abs().max() > 0.05


def test_a_new_graph_does_not_feel_its_order_its_batch_or_its_size(monkeypatch):
    data = noisy_communities()
    part, new = FeatureContexts(16, 8).fit(data), data.subgraph(torch.arange(0, 200, 3))
    expected, order = part(new), torch.randperm(new.num_nodes)
    monkeypatch.setattr(feature_contexts, '_SAMPLE', 50)
    assert_close(part(new.subgraph(order)), expected[order])
    assert_close(part(Batch.from_data_list([new, data]))[: new.num_nodes], expected)
    assert part(Data(data.x[:1], edge_index_of())).isfinite().all()
    assert purity(part.fit(data)(data), data.y) > 0.9  # Fitted to a sample.


def test_a_type_without_features_gets_those_around_it():
    data, club = noisy_communities(), torch.arange(200) // 5
    typed = HeteroData(
        {
            'club': {'num_nodes': 40},
            'member': {'x': data.x},
            ('member', 'in', 'club'): {'edge_index': torch.stack([torch.arange(200), club])},
        }
    )
    found = FeatureContexts({'member': 16, 'club': 0}, 8).fit(typed)(typed)
    assert purity(found['club'], data.y[::5]) > 0.95


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'x': None}, 'no features x'),
        ({'x': torch.ones(200, 16)}, 'the same features'),
        ({'x': torch.ones(200, 16).long()}, 'matrix of floats'),
        ({'x': torch.full([200, 16], torch.nan)}, 'NaN'),
        ({'x': torch.rand(200, 3)}, 'the width 16, got 3'),
        ({'edge_index': edge_index_of((0, 0))}, 'no edge between two nodes'),
        ({'edge_index': edge_index_of((0, 200))}, 'out of range'),
        ({'edge_index': edge_index_of((0, 1)), 'edge_weight': -torch.ones(1)}, 'at least 0'),
    ],
)
def test_bad_graphs(change, message):
    with pytest.raises(ValueError, match=message):
        FeatureContexts(16, 4).fit(Data(**noisy_communities().to_dict() | change))


def test_it_must_be_fitted():
    with pytest.raises(ValueError, match='call fit'):
        FeatureContexts(16, 4)(noisy_communities())


def test_the_loss_is_cross_entropy_from_each_context_to_its_centred_row(device):
    z, context, criterion = *torch.randn(2, 9, 3, device=device), LGALLoss()

    def expected(size):
        score = normalize(context[:size]) @ normalize(z[:size] - z[:size].mean(0)).T / 4
        return cross_entropy(score, torch.arange(size, device=device))

    assert_close(criterion(z, context=context), expected(9))
    assert_close(criterion(z, context=context, batch_size=5), expected(5))
    typed = {'a': z, 'b': z}, {'a': context, 'b': -context}
    assert_close(criterion(typed[0], context=typed[1], batch_size={'a': 5}), expected(5))
    with pytest.raises(ValueError, match='of one shape'):
        criterion(z, context=context[:5])
    for wrong in ({}, {'context': context, 'edge_index': edge_index_of((0, 1))}):
        with pytest.raises(TypeError, match='either edge_index'):
            criterion(z, **wrong)
