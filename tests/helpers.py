"""Small graphs and texts, and naive versions to compare with."""

from collections import Counter

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, HeteroData

import pyg_csc as csc


def edge_index_of(*pairs):
    return torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T.contiguous()


def both_ways(*pairs):
    return edge_index_of(*pairs, *[(v, u) for u, v in pairs])


def to_data(graph, **attributes):
    graph = nx.convert_node_labels_to_integers(graph)
    return Data(edge_index=both_ways(*graph.edges), num_nodes=len(graph), **attributes)


def path(n, **attributes):
    return to_data(nx.path_graph(n), **attributes)


def communities():
    """Four blocks of 50 nodes, each node's block as y."""
    chance = np.where(np.eye(4), 0.2, 0.02).tolist()
    return to_data(nx.stochastic_block_model([50] * 4, chance, seed=0), y=torch.arange(200) // 50)


def noisy_communities(seed=0):
    """With 16 features, in which each node's block lies under noise."""
    data, generator = communities(), torch.Generator().manual_seed(seed)
    data.x = torch.randn(200, 16, generator=generator) + 1.2 * torch.eye(4).repeat(1, 4)[data.y]
    return data


def topic_sentences(count=600):
    """Each sentence draws from one of four topics. Word ``t2w7`` belongs to topic 2."""
    random = np.random.default_rng(0)
    return [[f't{i % 4}w{w}' for w in random.integers(10, size=12)] for i in range(count)]


def corpus_of(*lines):
    return csc.data.Corpus.from_sentences([line.split() for line in lines], min_count=1)


def purity(vectors, labels):
    """The share of each row's five nearest neighbours, by cosine, that have its label."""
    unit = torch.nn.functional.normalize(vectors - vectors.mean(0))
    nearest = (unit @ unit.T).fill_diagonal_(-2).topk(5).indices
    return (labels[nearest] == labels[:, None]).float().mean().item()


def topic_purity(emb):
    return purity(emb.vectors, torch.tensor([int(key[1]) for key in emb.keys]))


def examples(loader):
    """Each target with its context, as ids, over one epoch."""
    found = []
    for batch in loader:
        ids, contexts = batch.n_id.tolist(), [[] for _ in range(batch.batch_size)]
        for source, target in batch.edge_index.T.tolist():
            contexts[target].append(ids[source])
        found += zip(ids, contexts, strict=False)
    return found


def numbered(values):
    """A partition in one form: ids in order of first appearance."""
    table = {}
    values = values.tolist() if hasattr(values, 'tolist') else values
    return [table.setdefault(value, len(table)) for value in values]


def partition(z, tolerance):
    """Rows as ids, equal where they are within the tolerance of one first row."""
    z = z.detach().double()
    return numbered(
        torch.cat([(torch.cdist(part, z) < tolerance).byte().argmax(1) for part in z.split(1000)])
    )


def naive_seen(data, color, direction='both'):
    """The sorted (direction, edge label, colour) triples that each node sees."""
    seen = [[] for _ in color]
    labels = [0] * data.num_edges if data.edge_attr is None else data.edge_attr.tolist()
    for (u, v), label in zip(data.edge_index.T.tolist(), labels, strict=True):
        if direction != 'out':
            seen[v].append(('in', label, color[u]))
        if direction != 'in':
            seen[u].append(('out', label, color[v]))
    return [tuple(sorted(each)) for each in seen]


def naive_rounds(data, direction='both'):
    """The partition at the start, and after each round that changes it."""
    rounds = [numbered([0] * data.num_nodes if data.x is None else data.x)]
    while True:
        color = numbered(zip(rounds[-1], naive_seen(data, rounds[-1], direction), strict=True))
        if color == rounds[-1]:
            return rounds
        rounds.append(color)


@st.composite
def multigraphs(draw, max_nodes=14):
    """Directed or not, with loops and parallel edges, and with or without each kind of label."""
    n = draw(st.integers(1, max_nodes))
    node = st.integers(0, n - 1)
    rows = draw(st.lists(st.tuples(node, node, st.integers(0, 2)), max_size=2 * n))
    if draw(st.booleans()):
        rows += [(v, u, label) for u, v, label in rows]
    data = Data(edge_index=edge_index_of(*[row[:2] for row in rows]), num_nodes=n)
    if draw(st.booleans()):
        data.edge_attr = torch.tensor([row[2] for row in rows], dtype=torch.long)
    if draw(st.booleans()):
        data.x = torch.tensor(draw(st.lists(st.integers(0, 1), min_size=n, max_size=n)))
    return data


def relabelled(data):
    """An isomorphic copy with its edges in another order, and the new id of each node."""
    new, order = torch.randperm(data.num_nodes), torch.randperm(data.num_edges)
    copy = Data(edge_index=new[data.edge_index][:, order], num_nodes=data.num_nodes)
    copy.x = None if data.x is None else data.x[new.argsort()]
    copy.edge_attr = None if data.edge_attr is None else data.edge_attr[order]
    return copy, new


def cycles(*sizes):
    return to_data(nx.disjoint_union_all([nx.cycle_graph(n) for n in sizes]))


@st.composite
def graph_lists(draw, max_nodes=6):
    """Graphs with the same kinds of label, a relabelled copy and a near miss among them."""
    graphs = draw(st.lists(multigraphs(max_nodes), min_size=1, max_size=3))
    for key in ('x', 'edge_attr'):
        if any(key not in data for data in graphs):
            for data in graphs:
                data[key] = None
    rewired = graphs[0].clone()
    rewired.edge_index[1] = rewired.edge_index[1].roll(1)  # The degrees stay.
    return [*graphs, relabelled(graphs[0])[0], rewired]


def naive_histograms(graphs, num_rounds):
    """For each round up to the given one, each graph's count of every colour."""
    union = Batch.from_data_list(graphs)
    rounds = naive_rounds(union)
    colors = (torch.tensor(rounds[min(i, len(rounds) - 1)]) for i in range(num_rounds + 1))
    return [
        [Counter(color[union.batch == g].tolist()) for g in range(len(graphs))] for color in colors
    ]


def typed_graph(seed, size=4):
    """Users and items, with features of two widths and three relations."""
    random, data = torch.Generator().manual_seed(seed), HeteroData()
    data['user'].x = torch.eye(2)[torch.randint(2, (size,), generator=random)]
    data['item'].x = torch.ones(size - 1, 1)
    for kind in (('user', 'likes', 'item'), ('item', 'draws', 'user'), ('user', 'knows', 'user')):
        shape = [data[name].num_nodes for name in kind[::2]]
        data[kind].edge_index = (torch.rand(shape, generator=random) < 0.3).nonzero().T
    return data


def with_types_as_labels(data):
    """The same graph as a ``Data``, by PyG's own conversion."""
    plain = data.to_homogeneous()
    x = torch.cat([plain.node_type[:, None], plain.x], dim=1)
    return Data(x, plain.edge_index, plain.edge_type)


def tu_folder(folder, name='TOY', count=24):
    """Cycles and paths of 4 to 9 nodes in TU's layout. The label says which."""
    graphs = [(nx.path_graph, nx.cycle_graph)[i % 2](4 + i // 2 % 6) for i in range(count)]
    union = nx.disjoint_union_all(graphs).to_directed()
    files = {
        'A': [f'{u + 1}, {v + 1}' for u, v in union.edges],
        'graph_indicator': [i + 1 for i, graph in enumerate(graphs) for _ in graph],
        'graph_labels': [2 * (i % 2) - 1 for i in range(count)],
        'node_labels': [degree for _, degree in union.out_degree],
        'node_attributes': ['0.5, 1.5'] * len(union),
    }
    (raw := folder / name / 'raw').mkdir(parents=True)
    for key, lines in files.items():
        (raw / f'{name}_{key}.txt').write_text(''.join(f'{line}\n' for line in lines))
    return folder / name
