import itertools
import json

import networkx as nx
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch_geometric.nn import GIN, GraphSAGE, global_add_pool, global_mean_pool

import pyg_csc as csc
from pyg_csc.audit.ladder import LADDER, ladder
from pyg_csc.cli import main
from pyg_csc.transforms import AddPatternCounts


@pytest.fixture(scope='module')
def plain():
    torch.manual_seed(0)
    return csc.audit.place(csc.models.CSCNet(1, 16, 5, edge_dim=2).double())


def test_each_rung_has_a_pair_of_its_own():
    suite = ladder()
    for below, above in itertools.pairwise(LADDER):
        assert (suite.separated[above] & ~suite.separated[below]).any()
        assert (suite.separated[below] & ~suite.separated[above]).any() == (below == 'spd-wl')
    small = [i for i, (g, _) in enumerate(suite.pairs) if 6 < suite.graphs[g].num_nodes <= 48]
    ids = csc.wl.classes([suite.graphs[g] for g in suite.pairs[small].ravel()], '3-fwl')
    assert (ids[::2] != ids[1::2]).tolist() == suite.separated['3-fwl'][small].tolist()


def test_no_pair_is_isomorphic():
    pytest.importorskip('igraph')
    assert np.not_equal(
        *csc.wl.classes(ladder().graphs, 'isomorphism').numpy()[ladder().pairs.T]
    ).all()


def test_message_passing_counts_trees_alone(plain):
    assert (plain.matches, plain.within) == ('1-wl', '1-wl')
    trees = {name for name, graph in ladder().patterns.items() if nx.is_tree(graph)}
    assert set(ladder().patterns) - set(plain.cannot_count) == trees
    assert csc.wl.distinguishes(*plain.witnesses['matches'], 'spd-wl')
    for name in plain.cannot_count[:12]:
        pattern, kind = (
            ladder().patterns.get(name, name),
            ('subgraph', 'homomorphism')[name[0] == 'G'],
        )
        a, b = map(AddPatternCounts(pattern, 'graph', kind=kind), plain.witnesses[name])
        assert a.pattern_counts != b.pattern_counts
        assert not csc.wl.distinguishes(a, b)
    assert plain.cannot_count[:8] == [f'cycle{k}' for k in range(3, 9)] + ['clique4', 'clique5']


def test_a_mean_falls_short_and_counts_leave_the_ladder():
    mean = csc.audit.place(GraphSAGE(1, 8, 2))
    assert (mean.matches, mean.falls_short_of, mean.undecided) == (None, '1-wl', [])
    assert 'falls short of 1-WL' in str(mean)
    model = csc.models.CSCNet(2, 16, 5).double()
    found = csc.audit.place(model, transform=AddPatternCounts('clique4', log=True))
    assert (found.matches, found.within) == ('1-wl', '3-fwl')
    assert 'clique4' not in found.cannot_count
    assert not csc.wl.distinguishes(*found.witnesses['within'], '2-fwl')


def test_exports(plain, tmp_path):
    assert 'these weights on these graphs' in str(plain)
    assert list(plain.to_pandas()['test']) == list(LADDER)
    plain.save(tmp_path / 'place.svg')
    assert 'G105' in (tmp_path / 'place.svg').read_text()


def test_the_command():
    result = CliRunner().invoke(main, 'audit --place --model sage --layers 1 --dim 4 --json')
    assert json.loads(result.stdout)['matches'] is None
    assert (
        '--test does not apply to --place'
        in CliRunner().invoke(main, 'audit --place --test sswl').stderr
    )
    assert 'no GRAPHS' in CliRunner().invoke(main, 'audit csl --place').stderr


def test_undecided_pairs_support_no_claim(monkeypatch):
    monkeypatch.setattr('pyg_csc.audit.evaluator._MAX_PAIRS', 10)  # For speed.
    model = GIN(8, 8, 2)

    def encoder(batch):
        return global_add_pool(
            model(torch.randn(batch.num_nodes, 8), batch.edge_index), batch.batch
        )

    found = csc.audit.place(encoder)
    assert (found.matches, found.falls_short_of, found.within) == (None, None, 'isomorphism')
    assert (found.undecided, found.cannot_count) == (list(LADDER), [])
    assert 'matches' not in found.witnesses
    assert str(found).startswith('It is undecided whether encoder matches 1-WL')
    assert 'falls short' not in str(found)
    labels = {text.get_text() for text in found.draw().axes[0].texts}
    assert 'undecided' in labels
    assert 'matches' not in labels


class Pooled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gnn, self.edge = csc.models.CSCNet(1, 16, num_layers=5), torch.nn.Linear(3, 1)

    def forward(self, x, edge_index, batch, edge_attr):
        return global_mean_pool(self.gnn(x, edge_index, self.edge(edge_attr)[:, 0]), batch)


def test_a_mean_cannot_count_nodes_and_edge_features_come_by_a_transform():
    with pytest.raises(TypeError, match='transform=lambda g'):
        csc.audit.place(Pooled())
    found = csc.audit.place(
        Pooled().double(), transform=lambda g: g.update({'edge_attr': torch.ones(g.num_edges, 3)})
    )
    assert (found.matches, found.falls_short_of) == (None, '1-wl')
    assert [graph.num_nodes for graph in found.witnesses['matches']] == [2, 3]
