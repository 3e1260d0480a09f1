"""Swaps one layer of a PyG model; colours and embeds Knuth's Les Misérables; audits a GNN.

Usage: python examples/demo.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib
import networkx as nx
import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from torch.nn.functional import cross_entropy, dropout
from torch_geometric.nn import GIN, GCNConv
from torch_geometric.utils import from_networkx, to_undirected

import pyg_csc as csc


class Net(torch.nn.Module):
    """The model of PyG's tutorial."""

    def __init__(self, layer: type, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = layer(in_channels, 16), layer(16, out_channels)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        x = dropout(self.conv1(x, edge_index).relu(), training=self.training)
        return self.conv2(x, edge_index)


def accuracy(layer: type, x: torch.Tensor, edge_index: torch.Tensor, y: torch.Tensor) -> float:
    """Trains on a tenth of the nodes, and tests on the rest."""
    torch.manual_seed(0)
    model, is_known = Net(layer, x.size(1), 10), torch.rand(len(x)) < 0.1
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(200):
        optimizer.zero_grad()
        cross_entropy(model(x, edge_index)[is_known], y[is_known]).backward()
        optimizer.step()
    return (model.eval()(x, edge_index).argmax(1) == y)[~is_known].float().mean().item()


def swap_a_layer() -> None:
    pixels, y = map(torch.tensor, load_digits(return_X_y=True))
    x, layers = pixels.float() / 16, (GCNConv, csc.nn.StableConv)
    torch.manual_seed(0)
    neighbors = {
        'digits, each linked to 3 that look alike': torch.cdist(x, x).argsort()[:, 1:4],
        'digits, each linked to 3 at random': torch.randint(len(x), (len(x), 3)),
    }
    print(f'{"One model, with its layer swapped":<48}{"GCNConv":>9}{"StableConv":>12}')
    for name, others in neighbors.items():
        edges = torch.stack([torch.arange(len(x)).repeat_interleave(3), others.flatten()])
        gcn, stable = (accuracy(layer, x, to_undirected(edges), y) for layer in layers)
        print(f'  {name:<46}{gcn:>9.1%}{stable:>12.1%}')


def main(folder: Path) -> None:
    swap_a_layer()
    graph = nx.les_miserables_graph()
    data = from_networkx(graph)
    data.edge_weight, data.node_names = data.weight, list(graph)
    print(f'\nLes Misérables: {len(graph)} characters, {graph.number_of_edges()} pairs who meet')

    coloring = csc.wl.refine(data.edge_index)
    classes: dict[int, list[str]] = {}
    for name, color in zip(graph, coloring.color.tolist(), strict=True):
        classes.setdefault(color, []).append(name)
    shared = sorted((names for names in classes.values() if len(names) > 1), key=len, reverse=True)
    print(
        f'\n1-WL is stable after {coloring.num_rounds} rounds, with {coloring.num_colors} colours.'
    )
    print('The largest groups that it cannot tell apart:')
    for names in shared[:3]:
        print('  ' + ', '.join(names))

    emb = csc.fit(csc.presets.node2vec(data, embedding_dim=32), epochs=5, seed=0)
    print(f'\nnode2vec ({emb.backend} backend). Nearest neighbours by cosine:')
    for name in ('Valjean', 'Cosette', 'Myriel', 'Enjolras', 'Thenardier'):
        nearest = ', '.join(f'{key} {cosine:.2f}' for key, cosine in emb.most_similar(name, 3))
        print(f'  {name:<11} {nearest}')

    torch.manual_seed(0)
    report = csc.audit.compare(GIN(1, 32, num_layers=3), csc.datasets.Atlas(6), num_rounds=3)
    print(f'\nAn audit of an untrained GNN, on all graphs of up to six nodes:\n{report}')

    folder.mkdir(parents=True, exist_ok=True)
    emb.save(folder / 'les_miserables.txt')
    draw(graph, emb, shared).savefig(folder / 'les_miserables.png', dpi=120)
    print(f'\nWrote {folder / "les_miserables.txt"} and {folder / "les_miserables.png"}')


def draw(graph: nx.Graph, emb: csc.data.Embeddings, shared: list[list[str]]) -> Figure:
    points = TSNE(metric='cosine', perplexity=20, random_state=0).fit_transform(emb.vectors.numpy())
    position = dict(zip(emb.keys, points, strict=True))
    palette = [c for c in matplotlib.colormaps['tab10'].colors if len(set(c)) > 1]  # No grey.
    palette += matplotlib.colormaps['Set2'].colors
    color = {name: palette[i] for i, names in enumerate(shared) for name in names}

    figure = Figure(figsize=(10, 7), layout='constrained')
    axes = figure.subplots()
    colors = [color.get(name, (0.8, 0.8, 0.8)) for name in graph]
    nx.draw(graph, position, axes, node_color=colors, node_size=90, edge_color='0.88')
    for name in ('Valjean', 'Cosette', 'Myriel', 'Enjolras', 'Thenardier', 'Fantine', 'Javert'):
        axes.annotate(name, position[name], xytext=(-7, 3), textcoords='offset points', ha='right')
    axes.set_title(
        'Les Misérables, placed by t-SNE of its node2vec vectors\n'
        'One hue: characters that 1-WL cannot tell apart. Grey: a colour of their own.'
    )
    return figure


if __name__ == '__main__':
    main(Path(sys.argv[1] if len(sys.argv) > 1 else 'out'))
