"""Colours and embeds the characters of Les Misérables (Knuth's network), and audits a GNN.

Usage: python examples/demo.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib
import networkx as nx
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from torch_geometric.nn import GIN
from torch_geometric.utils import from_networkx

import pyg_csc as csc


def main(folder: Path) -> None:
    graph = nx.les_miserables_graph()
    data = from_networkx(graph)
    data.edge_weight, data.node_names = data.weight, list(graph)
    print(f'Les Misérables: {len(graph)} characters, {graph.number_of_edges()} pairs who meet')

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
