import json
import pickle

import networkx as nx
import pytest
import torch
from click.testing import CliRunner
from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from pyg_csc.cli import main
from tests.helpers import edge_index_of, path

WEIGHT = torch.tensor([1.0, 5.0]).repeat(2)


def weighted(key='edge_weight', values=WEIGHT):
    return Data(
        edge_index=edge_index_of((0, 1), (1, 2), (1, 0), (2, 1)), num_nodes=3, **{key: values}
    )


def command(*words):
    return json.loads(CliRunner().invoke(main, [*map(str, words), '--json']).stdout)


@pytest.mark.parametrize(
    ('name', 'text'),
    [('weights.txt', 'a b 1\nb c 5\n'), ('types.sif', 'a binds b\nb cuts c\n')],
)
def test_the_commands_and_the_library_see_the_same(name, text, write):
    (data,) = csc.io.read_graphs(file := write(text, name))
    assert csc.wl.refine(data).num_colors == command('color', file)['num_colors'] == 3
    assert csc.wl.refine(data.edge_index).num_colors == 2
    assert command('color', file, '--labels', 'nodes')['num_colors'] == 2


def test_labels_hides_the_weights_of_any_format(tmp_path):
    files = [tmp_path / f'{weight}.graphml' for weight in (1, 5)]
    for file in files:
        nx.write_graphml(
            nx.Graph([(0, 1, {'weight': 1}), (1, 2, {'weight': int(file.stem)})]), file
        )
    for labels, count in (('all', 1), ('none', 0)):
        assert command('color', files[1], '--labels', labels)['num_colors'] == 2 + count
        assert command('compare', *files, '--labels', labels)['num_separated'] == count
        found = command('audit', *files, '--labels', labels, '--layers', 1)
        assert found['num_separated_by_test'] == count


@pytest.mark.parametrize(
    'data',
    [
        weighted(),
        weighted('edge_type', WEIGHT.long()),
        weighted('node_type', torch.tensor([0, 0, 1])),
        weighted().update({'edge_attr': torch.ones(4, 2)}),
        from_networkx(nx.Graph([(0, 1, {'weight': 1}), (1, 2, {'weight': 5})])),
    ],
)
def test_every_entry_point_sees_weights_and_types(data):
    plain = path(3, edge_attr=data.edge_attr)
    assert csc.wl.refine(data).num_colors == 3
    assert csc.wl.refine(Batch.from_data_list([data, data])).color.tolist() == [0, 1, 2] * 2
    assert csc.transforms.AddWLColors()(data).wl_color.tolist() == [0, 1, 2]
    assert csc.wl.distinguishes(data, plain)
    assert csc.wl.distinguishes(data, plain, '2-fwl')
    assert not csc.wl.distinguishes(data, plain, node_attr=None, edge_attr=None)
    assert csc.wl.WLKernel(output='distance').fit([plain]).transform([data]) > 0


def test_other_containers():
    even = weighted(values=torch.ones(4))
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate([weighted(), even, weighted()])
    assert csc.wl.classes(dataset).tolist() == [0, 1, 0]
    assert not csc.wl.distinguishes(even, path(3))
    typed = [each.to_heterogeneous() for each in (weighted(), even)]
    assert [csc.wl.refine(each).num_colors for each in typed] == [3, 2]
    assert csc.wl.distinguishes(*typed)
    assert not csc.wl.is_equitable(weighted(), torch.tensor([0, 1, 0]))


def test_types_count_by_name():
    ids = torch.tensor([0, 0, 0, 0])
    graphs = [weighted('edge_type', ids).update({'edge_type_names': [name]}) for name in 'aba']
    assert csc.wl.classes(graphs).tolist() == [0, 1, 0]
    assert csc.wl.refine(Batch.from_data_list(graphs)).num_colors == 4


def test_a_weight_that_may_be_of_the_nodes_is_refused():
    data = Data(
        edge_index=edge_index_of((0, 1), (1, 2), (2, 0)), num_nodes=3, weight=torch.arange(3)
    )
    with pytest.raises(ValueError, match=r'data\.edge_weight = data\.weight'):
        csc.wl.refine(data)
    assert csc.wl.refine(data.update({'edge_weight': data.weight})).num_colors == 3
    assert csc.wl.refine(path(3, weight=torch.arange(3))).num_colors == 2


def test_hashes_are_those_of_the_named_attributes():
    hashed = csc.transforms.AddWLColors(2, hashed=True)
    with pytest.warns(UserWarning, match='without the edge_weight'):
        assert csc.wl.fingerprint(weighted()) == csc.wl.fingerprint(path(3))
    with pytest.warns(UserWarning, match='without the edge_weight'):
        assert torch.equal(hashed(weighted()).wl_color, hashed(path(3)).wl_color)
    assert csc.wl.fingerprint(weighted(), edge_attr='edge_weight') != csc.wl.fingerprint(path(3))


@pytest.mark.parametrize('kind', ['subtree', 'wasserstein'])
def test_a_kernel_that_was_pickled_without_weights_reads_none(kind):
    kernel = csc.wl.WLKernel(kind=kind, output='distance').fit([path(3)])
    kernel._graphs = type(kernel._graphs)(*kernel._graphs[:5])  # As the first release has it.
    assert pickle.loads(pickle.dumps(kernel)).transform([weighted()]) == 0
