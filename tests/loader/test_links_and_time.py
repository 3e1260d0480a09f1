import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NegativeSampling

from pyg_csc.loader import LinkNeighborLoader, NeighborLoader

BUYS, KNOWS = ('user', 'buys', 'item'), ('user', 'knows', 'user')
EVENTS = st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=7, max_size=25)


def naive(edges, times, seed, until, amounts):
    """The ids of the latest edges into each node that is reached. Of two at one time, the later."""
    found, seen, frontier = set(), {seed}, [seed]
    for amount in amounts:
        drawn = []
        for node in frontier:
            own = [i for i, (_, v) in enumerate(edges) if v == node and times[i] <= until]
            own.sort(key=times.__getitem__)
            drawn += own[-amount:] if amount > 0 else own
        frontier = {edges[i][0] for i in drawn} - seen
        found, seen = found | set(drawn), seen | frontier
    return found


def edges_by_seed(batch, count):
    owner = batch.batch[batch.edge_index[1]]
    return [set(batch.e_id[owner == i].tolist()) for i in range(count)]


@given(
    EVENTS, st.booleans(), st.sampled_from([[-1, -1], [2, 1, 1]]), st.sampled_from([0, 0.5, 2**60])
)
def test_the_candidates_are_those_of_a_naive_sampler(events, of_nodes, amounts, shift):
    source, target, time = torch.tensor(events).T
    time, until = time[: 6 if of_nodes else None] + int(shift), torch.arange(6).flip(0) + shift
    data = Data(edge_index=torch.stack([source, target]), when=time, num_nodes=6)
    options = {'time_attr': 'when', 'temporal_strategy': 'last', 'batch_size': 6}
    edges, times = data.edge_index.T.tolist(), (time[source] if of_nodes else time).tolist()

    def expected(seeds, until):
        return [
            naive(edges, times, *pair, amounts) for pair in zip(seeds, until.tolist(), strict=True)
        ]

    (batch,) = NeighborLoader(data, amounts, input_time=until, **options)
    assert (edges_by_seed(batch, 6), batch.seed_time.equal(until)) == (
        expected(range(6), until),
        True,
    )
    if of_nodes:
        (batch,) = NeighborLoader(data, amounts, **options)
        assert edges_by_seed(batch, 6) == expected(range(6), time)
    links = data.edge_index[:, :6]
    (batch,) = LinkNeighborLoader(data, amounts, links, edge_label_time=until, **options)
    first, second = (expected(ends.tolist(), until) for ends in links)
    assert edges_by_seed(batch, 6) == list(map(set.union, first, second))
    assert batch.n_id[batch.edge_label_index].equal(links)


@pytest.mark.parametrize('replace', [False, True])
def test_uniform_draws_are_even_over_the_past(replace):
    edge_index = torch.stack([torch.arange(1, 11), torch.zeros(10, dtype=torch.long)])
    data = Data(edge_index=edge_index, edge_time=torch.arange(10).flip(0), num_nodes=11)
    seeds = torch.zeros(3000, dtype=torch.long)
    options = {'time_attr': 'edge_time', 'batch_size': 3000, 'replace': replace}
    (batch,) = NeighborLoader(data, [2], seeds, seeds + 3, **options)
    assert (batch.edge_time.bincount() - 1500).abs().lt(120).tolist() == [True] * 4


def shop(of_nodes):
    data = HeteroData()
    data['user'].x, data['item'].x = torch.randn(30, 2), torch.randn(20, 3)
    data[BUYS].edge_index, data[KNOWS].edge_index = torch.randint(20, (2, 2, 150))
    for store in data.node_stores if of_nodes else data.edge_stores:
        store.time = torch.randperm(store.num_nodes if of_nodes else store.num_edges) % 10
    return T.ToUndirected(merge=False)(data)


@pytest.mark.parametrize('of_nodes', [False, True])
@pytest.mark.parametrize('kind', [BUYS, KNOWS])
@pytest.mark.parametrize('negatives', [None, 'binary', NegativeSampling('triplet', 2)])
def test_no_typed_edge_or_negative_is_in_its_links_future(of_nodes, kind, negatives):
    data, until = shop(of_nodes), torch.randint(3, 10, (150,))
    options = {'time_attr': 'time', 'neg_sampling': negatives, 'batch_size': 64, 'shuffle': True}
    for batch in LinkNeighborLoader(data, [3, 3], kind, edge_label_time=until, **options):
        own = until[batch[kind].input_id]
        for (source, _, target), store in batch.edge_items():
            time = batch[source].time[store.edge_index[0]] if of_nodes else store.time
            assert len(time) > 0
            assert (time <= own[batch[target].batch[store.edge_index[1]]]).all()
        if of_nodes and isinstance(negatives, NegativeSampling):
            assert (batch[kind[2]].time[batch[kind[2]].dst_neg_index] <= own[:, None]).all()


@pytest.mark.parametrize('num_workers', [0, pytest.param(1, marks=pytest.mark.slow)])
def test_given_links_keep_their_labels_and_get_their_negatives(num_workers):
    data = Data(torch.randn(40, 3), torch.randint(40, (2, 100)), torch.randn(100, 2))
    data = T.RandomLinkSplit(add_negative_train_samples=False)(data)[0]
    links, labels = data.edge_label_index, torch.arange(data.num_edges) % 3
    options = {
        'neg_sampling_ratio': 2,
        'batch_size': 16,
        'shuffle': True,
        'num_workers': num_workers,
    }
    seen = []
    for batch in LinkNeighborLoader(data, [-1], links, labels, **options):
        ids, ends = batch.input_id, batch.n_id[batch.edge_label_index]
        assert ends[:, : len(ids)].equal(links[:, ids])
        assert batch.edge_label.tolist() == (labels[ids] + 1).tolist() + [0] * 2 * len(ids)
        assert batch.e_id.sort()[0].equal(torch.isin(data.edge_index[1], ends).nonzero()[:, 0])
        assert (
            batch.x.equal(data.x[batch.n_id]),
            batch.edge_attr.equal(data.edge_attr[batch.e_id]),
        ) == (True, True)
        seen += ids.tolist()
    assert sorted(seen) == list(range(len(labels)))


def test_triplets():
    data = Data(edge_index=torch.randint(40, (2, 100)), num_nodes=40)
    negatives = NegativeSampling('triplet', 3, dst_weight=torch.eye(40)[7])
    (batch,) = LinkNeighborLoader(data, [2], neg_sampling=negatives, batch_size=100)
    assert batch.n_id[torch.stack([batch.src_index, batch.dst_pos_index])].equal(data.edge_index)
    assert batch.n_id[batch.dst_neg_index].equal(torch.full((100, 3), 7))


RING = Data(
    edge_index=torch.tensor([[0, 1, 2, 0], [1, 2, 0, 2]]), time=torch.arange(4), num_nodes=3
)


@pytest.mark.parametrize(
    ('loader', 'options', 'message'),
    [
        (NeighborLoader, {'time_attr': 'time'}, 'give input_time'),
        (NeighborLoader, {'time_attr': 'day'}, 'neither has it'),
        (NeighborLoader, {'time_attr': 'time', 'input_time': torch.zeros(2)}, 'must have 3 times'),
        (NeighborLoader, {'time_attr': 'time', 'input_time': torch.zeros(3) / 0}, 'NaN'),
        (NeighborLoader, {'time_attr': 'time', 'subgraph_type': 'induced'}, 'leave one out'),
        (NeighborLoader, {'temporal_strategy': 'last'}, 'needs a time_attr'),
        (LinkNeighborLoader, {'time_attr': 'time'}, 'edge_label_time'),
        (LinkNeighborLoader, {'edge_label': torch.ones(3)}, 'each of 4 links'),
        (LinkNeighborLoader, {'edge_label_index': torch.tensor([[0], [3]])}, 'node id 3'),
        (LinkNeighborLoader, {'neg_sampling': 'triplet', 'neg_sampling_ratio': 1}, 'not both'),
    ],
)
def test_mistakes(loader, options, message):
    with pytest.raises(ValueError, match=message):
        loader(RING, [2], **options)


@pytest.mark.parametrize('given', [None, ('user', 'sells', 'item'), torch.zeros(2, 1)])
def test_typed_links_need_their_type(given):
    with pytest.raises(ValueError, match='must be an edge type'):
        LinkNeighborLoader(shop(True), [2], given)


@pytest.mark.parametrize(
    ('time', 'count'), [(-torch.inf, 0), (-1e30, 0), (-0.5, 1), (0.0, 2), (1e30, 3), (torch.inf, 3)]
)
def test_float_times_of_seeds_among_the_extremes_of_integer_times(time, count):
    times = torch.tensor([-(2**62), 0, 2**62 + 1])
    data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]), edge_time=times, num_nodes=4)
    options = {'input_time': torch.tensor([time]), 'time_attr': 'edge_time'}
    with np.errstate(invalid='raise'):
        (batch,) = NeighborLoader(data, [-1], torch.tensor([0]), **options)
    assert sorted(batch.e_id.tolist()) == list(range(count))
