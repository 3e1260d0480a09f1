from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy import ndarray

from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.text import printable
from pyg_csc.data import Embeddings
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.metrics.labelled import match_labels

_HUES = [f'C{i}' for i in (0, 1, 2, 3, 4, 5, 6, 8, 9)] + [
    'navy',
    'gold',
    'lime',
    'black',
    'magenta',
    'teal',
]
_REST = '0.8'


def draw_embedding(
    vectors: Any,
    labels: Any = None,
    *,
    keys: Iterable[Any] | None = None,
    max_points: int = 5000,
    max_names: int | None = None,
    method: str = 'tsne',
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draws vectors as points in the plane, with a hue for each label and names where they fit.

    Args:
        vectors: ``Embeddings``, a file of vectors, gensim's ``KeyedVectors``, or a matrix.
        labels: As in :func:`pyg_csc.metrics.purity`. The 15 commonest get a hue.
        keys: Those to draw; by default all.
        max_points: The most points to draw: the first, or evenly spread ones if labelled.
        max_names: The most names to write, the first keys first. By default 150; or none if
            there are labels and more points than that, or the keys are only row numbers.
        method: How more than two dimensions become two: ``'tsne'``, by cosine, or ``'pca'``.
        title: Text above the picture.
        ax: Where to draw; by default in a new figure.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> emb = csc.fit(csc.models.PMI(data, 2, walk_window=3))
        >>> csc.plot.draw_embedding(emb, data.y).savefig('nodes.png')
    """
    embeddings = as_embeddings(vectors)
    check_choice('method', method, ('tsne', 'pca'))
    rows = np.arange(len(embeddings)) if keys is None else _rows_of(embeddings, keys)
    step = 1 if labels is None else max(len(rows) / check_int('max_points', max_points), 1)
    rows = rows[np.arange(0, len(rows), step).astype(int)[: check_int('max_points', max_points)]]
    points = _flattened(embeddings.vectors.numpy()[rows], method)
    ax = ax or Figure(figsize=(9, 7), layout='constrained').subplots()
    style: dict[str, Any] = {'s': float(np.clip(20_000 / len(rows), 4, 30)), 'linewidths': 0}
    if labels is None:
        ax.scatter(points[:, 0], points[:, 1], color='lightsteelblue', **style)
    else:
        _scatter_labelled(ax, points, *_groups(embeddings, labels, rows), style)
    ax.set_title(title or '', parse_math=False)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect('equal', 'datalim')
    ax.margins(0.07)
    if max_names is None:
        is_crowded = labels is not None and len(rows) > 150
        max_names = 0 if is_crowded or hasattr(vectors, 'shape') else 150
    _write_names(
        ax, points, [embeddings.keys[i] for i in rows], check_int('max_names', max_names, 0)
    )
    return ax.get_figure(root=True)  # type: ignore[return-value]


def draw_losses(
    runs: Embeddings | Sequence[float] | Mapping[str, Any],
    *,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draws the loss of each epoch: of what ``fit`` returned, of a list, or of several by name.

    Example:
        >>> import pyg_csc as csc
        >>> csc.plot.draw_losses({'a': [2.0, 1.2, 1.0], 'b': [2.1, 1.6, 1.5]}).savefig('losses.png')
    """
    ax = ax or Figure(figsize=(6, 4), layout='constrained').subplots()
    named = runs if isinstance(runs, Mapping) else {'': runs}
    lines = []
    for run in named.values():
        losses = list(getattr(run, 'losses', run))
        if not losses:
            raise ValueError('there are no losses to draw: only vectors fresh from fit have them')
        lines += ax.plot(range(1, len(losses) + 1), losses, marker='.' * (len(losses) <= 50))
    if isinstance(runs, Mapping):
        _legend(ax, lines, list(map(str, runs)))
    ax.set(xlabel='epoch', ylabel='mean loss')
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_title(title or '', parse_math=False)
    return ax.get_figure(root=True)  # type: ignore[return-value]


def _rows_of(embeddings: Embeddings, keys: Iterable[Any]) -> ndarray:
    keys = list(keys)
    if not keys or (missing := [key for key in keys if key not in embeddings]):
        raise ValueError(f'keys must name some vectors, and these do not: {keys and missing[:5]}')
    return np.array([embeddings.keys.index(key) for key in keys])


def _flattened(vectors: ndarray, method: str) -> ndarray:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    if vectors.shape[1] <= 2 or not np.ptp(vectors, axis=0).any():
        return np.pad(vectors, [(0, 0), (0, 1)])[:, :2]
    if method == 'pca' or len(vectors) < 10:
        return PCA(2, random_state=0).fit_transform(vectors)
    return TSNE(
        perplexity=min(30, len(vectors) / 4), metric='cosine', random_state=0
    ).fit_transform(vectors)


def _groups(embeddings: Embeddings, labels: Any, rows: ndarray) -> tuple[ndarray, list[str]]:
    """For each point, the first of its labels that has a hue, or -1; and those labels."""
    labelled = match_labels(embeddings, labels)
    shown = np.sort(np.argsort(-labelled.has_label.sum(axis=0), kind='stable')[: len(_HUES)])
    own, group = labelled.has_label[:, shown], np.full(len(embeddings), -1)
    group[labelled.rows] = np.where(own.any(axis=1), own.argmax(axis=1), -1)
    return group[rows], [labelled.names[i] for i in shown]


def _scatter_labelled(
    ax: Axes, points: ndarray, group: ndarray, names: list[str], style: dict[str, Any]
) -> None:
    order = np.random.default_rng(0).permutation(len(points))  # So that no label covers another.
    hues = [*_HUES, _REST]
    ax.scatter(points[order, 0], points[order, 1], c=[hues[g] for g in group[order]], **style)
    present = sorted(set(group.tolist()), key=lambda g: (g < 0, g))
    handles = [ax.plot([], [], 'o', color=hues[g])[0] for g in present]
    texts = [[*names, 'other or none'][g] for g in present]
    _legend(ax, handles, texts, loc='upper left', bbox_to_anchor=(1, 1), frameon=False)


def _legend(ax: Axes, handles: list[Any], names: list[str], **options: Any) -> None:
    """Matplotlib would hide a name that starts with _, and read $ as mathematics."""
    legend = ax.legend(handles, ['x'] * len(names), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=printable(name), parse_math=False)


def _write_names(ax: Axes, points: ndarray, names: list[str], most: int) -> None:
    """Passes over a name that would cover an earlier one."""
    if most == 0:
        return
    ax.get_figure(root=True).draw_without_rendering()  # type: ignore[union-attr]
    boxes: list[Any] = []
    for point, name in zip(points[: 4 * most].tolist(), names, strict=False):
        text = ax.annotate(
            printable(name), point, (2, 2), textcoords='offset points', fontsize=8, parse_math=False
        )
        text.set_in_layout(False)
        box = text.get_window_extent()
        if len(boxes) == most or box.count_overlaps(boxes):
            text.remove()
        else:
            boxes.append(box)
