"""Public calls give on a second device what they give on the CPU, also with mixed arguments."""

import copy
import warnings
from contextlib import nullcontext
from functools import partial

import networkx as nx
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GIN

import pyg_csc as csc
from pyg_csc import audit, metrics, models, nn, presets, transforms, wl
from pyg_csc.models.table_model import TableModel
from tests.helpers import corpus_of, path, to_data
from tests.second_device import second_device

EDGES = to_data(nx.frucht_graph()).edge_index
X, LABEL, WEIGHT = torch.rand(12, 4), torch.arange(12) % 2, torch.arange(36.0) % 3 + 1
GRAPH = Data(X, EDGES, y=LABEL, edge_weight=WEIGHT, train_mask=torch.arange(12) < 8)
LABELLED = Data(LABEL, EDGES, WEIGHT.long())
TYPED = HeteroData({'a': {'x': X}, 'b': {'x': X}, ('a', 'to', 'b'): {'edge_index': EDGES}})
TREES = [to_data(tree).update({'y': i % 2}) for i, tree in enumerate(nx.nonisomorphic_trees(7))]
LINKS = path(
    7, edge_label_index=torch.combinations(torch.arange(7)).T, edge_label=torch.arange(21) % 2
)
TYPED_LINKS = copy.copy(TYPED)
TYPED_LINKS['a', 'to', 'b'].edge_label_index = EDGES[:, :5]
RING = to_data(nx.ring_of_cliques(6, 5), x=torch.rand(30, 4), y=torch.arange(30) // 15)
TEXT, IMAGES = corpus_of(*['a b a c d', 'd b c'] * 5), torch.rand(4, 1, 8, 8)


def trained(model, on, **options):
    return csc.fit(on(model), 1, seed=0, backend='torch', **options)


def with_gradient(layer, x, *args):
    x = x.clone().requires_grad_()
    out = layer(x, *args)
    return out, torch.autograd.grad(out.sum(), x)[0]


def each(on):
    return [on(tree) for tree in TREES]


class Decoder(GIN):
    def forward(self, x, edge_index, edge_label_index):
        return super().forward(x, edge_index)[edge_label_index].prod(dim=0)


class Typed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 4)

    def forward(self, x_dict, edge_index_dict):
        return {kind: self.linear(x) for kind, x in x_dict.items()}


def counts(model, graphs, **options):
    report = audit.compare(model, graphs, **options)
    assert report.num_pairs > 0
    causes = (report.varies_with, report.split_by, len(report.layers))
    return report.num_separated, report.num_merged, report.num_split, causes


def scores(on, data, **options):
    """A benchmark keeps a model's error in its table, so that must be looked at."""
    steps = []

    class Model(GIN):
        def forward(self, x, edge_index):
            out = super().forward(x, edge_index)
            if out.requires_grad:
                out.register_hook(lambda grad: steps.append(grad.device))
            return out

    options |= {'seeds': 1, 'epochs': 2, 'num_layers': 2, 'lr': 0.01, 'hidden_channels': 8}
    result = audit.benchmark({'gin': Model}, data, baselines=(), device=on(X).device, **options)
    assert result.errors == {}
    assert steps.count(on(X).device) >= 2 * len(result.runs) > 0
    found = torch.tensor([run['test'] for run in result.runs])
    assert found.isfinite().all()
    return found


def searched(on):
    options = {'trials': 1, 'epochs': 1, 'seeds': 1, 'folds': 2, 'hidden_channels': 4}
    sets = {'plain': RING, 'typed': RING.to_heterogeneous(torch.zeros(RING.num_nodes).long())}
    result = audit.benchmark(
        GIN, sets, level='node', baselines='gcn', device=on(X).device, **options
    )
    assert result.errors == {}
    return len(result.runs)


# Each takes the function that moves an argument. What it leaves out stays on the CPU.
CALLS = {
    'refine': lambda on: wl.refine(on(LABELLED)).color,
    'refine, labels left': lambda on: wl.refine(on(EDGES), LABEL, WEIGHT).color,
    'refine, edges left': lambda on: wl.refine(EDGES, on(X), on(WEIGHT), atol=0.1).color,
    'refine, compiled': lambda on: wl.refine(on(LABELLED), backend='numba').color_at(1),
    'refine, typed': lambda on: wl.refine(on(TYPED)).color,
    'predicates': lambda on: (wl.is_equitable(on(EDGES), LABEL), wl.is_weak(EDGES, on(LABEL))),
    'classes': lambda on: [wl.classes(each(on), test) for test in ('1-wl', 'sswl', '2-fwl')],
    'one graph on each': lambda on: wl.distinguishes(LABELLED, on(LABELLED)),
    'fingerprint': lambda on: wl.fingerprint(on(LABELLED)),
    'quotient': lambda on: wl.quotient(on(LABELLED)),
    'approximate': lambda on: [wl.approximate(on(GRAPH), **k).color for k in APPROXIMATE],
    'coarsen': lambda on: wl.coarsen(on(GRAPH), 0.5, train_mask=GRAPH.train_mask),
    'kernel': lambda on: wl.WLKernel().fit(TREES).transform(each(on)),
    'wasserstein': lambda on: wl.WLKernel(kind='wasserstein').fit_transform([on(GRAPH), GRAPH]),
    'AddWLColors': lambda on: transforms.AddWLColors(2, hashed=True)(on(LABELLED)),
    'AddPatternCounts': lambda on: transforms.AddPatternCounts([nx.cycle_graph(3)])(on(GRAPH)),
    'ToPairGraph': lambda on: transforms.ToPairGraph()(on(GRAPH)),
    'WalksToGraph': lambda on: transforms.WalksToGraph(2, 5)(on(GRAPH)),
    'PointsToGraph': lambda on: transforms.PointsToGraph(3, weighted=True)(on(Data(pos=X))),
    'ImagesToGraph': lambda on: transforms.ImagesToGraph(2, 3)(on(IMAGES)),
    'StableConv': lambda on: with_gradient(on(nn.StableConv(4, 3)), on(X), on(EDGES), on(WEIGHT)),
    'CSCConv': lambda on: with_gradient(on(nn.CSCConv(4, 3)), on(X), on(EDGES)),
    'StableAggregation': lambda on: with_gradient(on(nn.StableAggregation(4)), on(X), on(LABEL)),
    'PairNet': lambda on: with_gradient(on(models.PairNet(4, 4, 1)), on(X), on(EDGES)),
    'link_features': lambda on: wl.link_features(on(EDGES), on(EDGES)),
    'LinkNet': lambda on: with_gradient(
        on(models.LinkNet(4, 4).eval()), on(X), on(EDGES), on(EDGES)
    ),
    'LinkNet, training': lambda on: on(models.LinkNet(4, 4))(on(X), on(EDGES), on(EDGES)).shape,
    'WLConv': lambda on: (conv := nn.WLConv()).histogram(conv(on(LABEL), EDGES), LABEL),
    'LGALLoss': lambda on: with_gradient(on(nn.LGALLoss()), on(X), on(EDGES), on(WEIGHT))[0].shape,
    'LGALLoss, drawn': lambda on: on(nn.LGALLoss(num_neighbors=2))(on(X), on(EDGES)).shape,
    'Euclidean': lambda on: with_gradient(nn.EuclideanSimilarity().pairwise, on(X), on(X + 1)),
    'benchmark': lambda on: scores(on, TREES * 3, folds=3),
    'benchmark, nodes': lambda on: scores(on, RING, level='node'),
    'benchmark, links': lambda on: scores(on, RING, level='link'),
    'benchmark, sampled': lambda on: scores(on, RING, level='link', num_neighbors=[2, 2]),
    'benchmark, searched': searched,
    'GGALLoss': lambda on: with_gradient(on(nn.GGALLoss()), on(X), on(EDGES), on(WEIGHT)),
    'NeighborLoader': lambda on: next(iter(csc.loader.NeighborLoader(on(GRAPH), [-1]))),
    'LinkNeighborLoader': lambda on: next(iter(csc.loader.LinkNeighborLoader(on(GRAPH), [-1]))),
    'Neighbors': lambda on: next(iter(csc.loader.Neighbors(on(GRAPH)).loader(seed=0))),
    'node2vec': lambda on: trained(presets.node2vec(on(GRAPH), 4, walk_length=3), on),
    'metapath2vec': lambda on: trained(presets.metapath2vec(on(TYPED), 4, walk_length=3), on),
    'FeatureContexts': lambda on: on(nn.FeatureContexts(4, 4).fit(on(GRAPH)))(on(GRAPH)),
    'LGALLoss, fixed': lambda on: with_gradient(partial(nn.LGALLoss(), context=1 - X), on(X)),
    'self_supervised': lambda on: trained(presets.self_supervised(on(GRAPH), GIN(4, 4, 1)), on),
    'self_supervised, sampled': lambda on: trained(
        presets.self_supervised(on(TYPED), embedding_dim=4), on, batch_size=8
    ),
    'constrained': lambda on: trained(
        presets.word2vec(TEXT, 4, subsample=0, cannot_link=[('a', 'b')]), on
    ),
    'tree': lambda on: trained(presets.word2vec(TEXT, 4, model='table1'), on),
    'bert': lambda on: on(presets.bert(TEXT, 8)).encode(['a b', 'c']),
    'extend': lambda on: on(presets.word2vec(TEXT, 4)).extend(corpus_of('a e')).embeddings(),
    'GloVe': lambda on: trained(models.GloVe(on(GRAPH), 2), on),
    'GGAL': lambda on: trained(models.GGAL(GRAPH, 2), on),
    'PMI': lambda on: csc.fit(models.PMI(on(GRAPH), 2)),
    'Roles': lambda on: models.Roles(8)(on(GRAPH)),
    'Node2Vec': lambda on: on(models.Node2Vec(on(EDGES), 4, 3, 2)).sample(on(LABEL))[0].shape,
    'non_local_means': lambda on: models.non_local_means(on((IMAGES[0] * 9).byte())).signal,
    'most_similar': lambda on: csc.data.Embeddings(range(12), on(X)).most_similar(on(X[0])),
    'stability': lambda on: metrics.stability(on(X), on(EDGES), on(WEIGHT)).residual,
    'stability, vectors left': lambda on: metrics.stability(X, on(EDGES), on(WEIGHT)).residual,
    'purity': lambda on: metrics.purity(on(X), on(LABEL)),
    'link_prediction': lambda on: metrics.link_prediction(on(X), on(EDGES)).ranks,
    'bounds': lambda on: audit.bounds(each(on)).accuracy,
    'compare': lambda on: counts(on(GIN(1, 8, 2)), TREES),
    'compare, graphs there': lambda on: counts(on(GIN(1, 8, 2)), each(on), level='node'),
    'compare, links': lambda on: counts(on(GIN(1, 8, 2)), LINKS, level='link'),
    'compare, links there': lambda on: counts(on(GIN(1, 8, 2)), on(LINKS), level='link'),
    'compare, ordered links': lambda on: counts(
        on(Decoder(1, 8, 2)), LINKS, level='link', ordered=True
    ),
    'compare, decoded links': lambda on: counts(on(Decoder(1, 8, 2)), on(LINKS), level='link'),
    'compare, typed links': lambda on: counts(on(Typed()), on(TYPED_LINKS), level='link'),
    'compare, a cause': lambda on: counts(on(GIN(1, 8, 2, norm='layer_norm')), each(on)[:3]),
    'compare, an attribute': lambda on: counts(
        on(GIN(4, 8, 2)), [on(Data(x, EDGES)) for x in (X, 1 - X)], node_attr=None
    ),
    'bounds, links': lambda on: audit.bounds(on(LINKS), level='link').auc,
}
APPROXIMATE = [{'num_colors': 4}, {'tolerance': 0}]
# These draw on the device. CUDA's generator is not the CPU's, so there they only come close.
DRAWN = ('benchmark', 'node2vec', 'metapath2vec', 'constrained')


def dense(model, *args, schedule=TableModel._schedule, **kwargs):
    """The stand-in has no sparse gradients."""
    return schedule(model, *args, **kwargs)._replace(sparse=False)


def plain(result):
    if isinstance(result, Data):
        return plain(result.to_dict())
    if isinstance(result, csc.data.Embeddings):
        return result.vectors
    if isinstance(result, dict):
        return [plain(each) for each in result.values()]
    if isinstance(result, list | tuple):
        return [plain(each) for each in result]
    if isinstance(result, torch.Tensor):
        return result.detach().cpu()
    return hash(result) if isinstance(result, str) else result


@pytest.mark.parametrize('name', CALLS)
@pytest.mark.slow
def test_the_result_is_that_of_the_cpu(name, device, monkeypatch):
    """On the CPU the stand-in is the second device."""
    if device.type == 'cpu':
        monkeypatch.setattr(TableModel, '_schedule', dense)
    with warnings.catch_warnings(action='ignore'):
        expected = plain(CALLS[name](lambda x: x))
        torch.manual_seed(0)
        with second_device() if device.type == 'cpu' else nullcontext(device) as device:
            found = plain(
                CALLS[name](
                    lambda x: copy.copy(x).to(device) if hasattr(x, 'stores') else x.to(device)
                )
            )
    atol = 1.0 if device.type == 'cuda' and name.startswith(DRAWN) else 1e-4
    torch.testing.assert_close(
        found, expected, atol=atol, rtol=1e-3, check_dtype=False, equal_nan=True
    )


def test_the_device_is_strict():
    with second_device() as device:
        x = X.to(device)
        assert (x + x).sum().item() == pytest.approx(2 * X.sum().item())
        for wrong in (lambda: x + X, x.double, x.numpy, lambda: X[LABEL.to(device)]):
            with pytest.raises((RuntimeError, TypeError)):
                wrong()
