import itertools
import math
from collections import Counter
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._cooccurrence.grams import OUTSIDE, Counted, Windows, check_size, count_grams
from pyg_csc._cooccurrence.matrices import sum_pairs, to_graph, weighed
from pyg_csc._utils.checks import check_int, check_positive, check_type
from pyg_csc._utils.resources import check_memory
from pyg_csc.data import Codebook, Vocab
from pyg_csc.data.images import as_images, is_one_image, to_patches
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.transforms.fitted import Fitted, in_place_of


class ImagesToGraph(Fitted):
    """Turns images into the graph of their patches' co-occurrences.

    The nodes are the codes of a :class:`~pyg_csc.data.Codebook`, which also says what counts as
    an image. ``edge_weight`` counts how often two codes are neighbours, as in
    :class:`TextToGraph`, and ``count`` how often each occurs. As a data set's ``pre_transform`` it
    takes a ``Data`` with an ``image``, and keeps the other attributes.

    Args:
        patch_size: The side of a patch, in pixels.
        num_codes: The size of the codebook.
        window: How many patches a neighbourhood reaches. 1 gives the four that share a side.
        square: Whether it is the whole square, rather than the patches within ``window`` steps.
        directed: Whether edges run only down and to the right, one for each offset. Their
            ``edge_attr`` is that offset, in rows and columns.
        pmi: Whether the weights are the positive pointwise mutual information of the counts.
        min_weight: Edges whose co-occurrence count is below it are dropped.
        per_image: Whether to return a list, with a graph for each image. Its nodes are the
            patches, with their pixels as ``x``, their row and column as ``pos``, and a ``code``
            if there is a codebook.
        codebook: By default one is fitted to the first collection of images, and kept.
        seed: For that fit.
        gram_depth: Sets of up to this many distinct codes are nodes too, named as ``'3+7'``. Two
            are joined where they share no code, and all lie within ``window`` rows and columns of
            each other, whatever ``square`` is.
        min_count: Rarer grams are dropped.
        vectors: A vector for each code, to be the ``x``, such as ``fit`` gives for a model of these
            images. A gram has the mean of its codes.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> transform = csc.transforms.ImagesToGraph(num_codes=8, per_image=True)
        >>> graph = transform.fit(torch.rand(10, 3, 16, 16))(torch.rand(3, 8, 12))
        >>> graph.x.shape, graph.code.shape
        (torch.Size([6, 48]), torch.Size([6]))
    """

    _quiet = ('gram_depth', 'min_count', 'vectors')
    _has_given_codebook = False

    def __init__(
        self,
        patch_size: int = 4,
        num_codes: int = 256,
        *,
        window: int = 1,
        square: bool = False,
        directed: bool = False,
        pmi: bool = False,
        min_weight: float = 0.0,
        per_image: bool = False,
        codebook: Codebook | None = None,
        seed: int = 0,
        gram_depth: int = 1,
        min_count: int = 1,
        vectors: Any = None,
    ) -> None:
        self.codebook = check_type('codebook', codebook, (Codebook, type(None)), 'a Codebook')
        self._has_given_codebook = codebook is not None
        self.patch_size = check_int(
            'patch_size', patch_size if codebook is None else codebook.patch_size, maximum=1024
        )
        self.num_codes = check_int('num_codes', num_codes if codebook is None else len(codebook))
        self.window, self.square = check_int('window', window, maximum=100), square
        self.directed, self.pmi, self.per_image = directed, pmi, per_image
        self.min_weight = check_positive('min_weight', min_weight, or_zero=True)
        self.seed = check_int('seed', seed, 0)
        self.gram_depth = check_int('gram_depth', gram_depth)
        self.min_count = check_int('min_count', min_count)
        self.vectors, self._state = None if vectors is None else as_embeddings(vectors), {}
        if per_image and (pmi or min_weight or gram_depth > 1):
            raise ValueError(
                'per_image=True counts nothing: leave out pmi, min_weight and gram_depth'
            )
        if gram_depth > 1 and directed:
            raise ValueError('a set of codes has no one place: leave out gram_depth or directed')
        if vectors is not None and codebook is None:
            raise ValueError('vectors belong to the codes of one codebook: give it as codebook=')
        if vectors is not None:
            self._check_vectors([*map(str, range(self.num_codes))])

    def fit(self, images: Any) -> Self:
        """Fixes the codebook and any grams. A codebook that was given is kept."""
        images = as_images(images)
        if self.vectors is None and not self._has_given_codebook:
            self.codebook = Codebook.fit(images, self.num_codes, self.patch_size, seed=self.seed)
        if self.gram_depth == 1:
            return self
        names = Vocab(self._count(images, self.min_count).names)
        return self._set_state({'names': torch.as_tensor(pack(names))})

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        transform = super().restored(stored)
        transform._has_given_codebook = False  # A file does not tell it from a fitted one.
        return transform

    def __call__(self, images: Any) -> Any:
        return self.forward(images)  # PyG would make a copy first, which no generator allows.

    def forward(self, images: Any) -> Any:
        is_one, given, images = is_one_image(images), images, as_images(images)
        if self.per_image:
            channels = (
                max(map(len, images)) if self.codebook is None else self.codebook.patches.size(1)
            )
            self._check_patches(images, channels)
            graphs = [self._patch_graph(image, channels) for image in images]
            if not is_one:
                return graphs
        else:
            if self.codebook is None and is_one:
                raise ValueError('one image would decide the codebook: call fit(images) first')
            graphs = [(self if self.codebook else self.fit(images))._code_graph(images)]
        return in_place_of(given, 'image', graphs[0]) if isinstance(given, Data) else graphs[0]

    def _code_graph(self, images: list[Tensor]) -> Data:
        counted = self._count(images, 1 if self._state else self.min_count)
        if self._state:
            counted = counted.with_nodes(unpack(self._state['names']))
        elif self.gram_depth > 1:
            self._check_ids(counted.names)
        weights = {k: weighed(m, self.min_weight, self.pmi) for k, m in counted.counts.items()}
        size = len(self.codebook or ())
        return to_graph(
            weights if self.directed else weights[0],
            x=None if self.vectors is None else self._vectors_of(counted.names, size),
            node_names=counted.names,
            count=torch.from_numpy(counted.occurrences),
        )

    def _count(self, images: list[Tensor], min_count: int) -> Counted:
        codebook: Any = self.codebook
        grids, size = [grid.numpy() for grid in codebook.encode(images)], len(codebook)
        names = list(map(str, range(size)))
        if self.gram_depth > 1:
            return count_grams([self._windows(grids)], names, self.gram_depth, min_count)
        counts = {
            offset: sum_pairs(*np.hstack([_neighbors(grid, *offset) for grid in grids]), size)  # type: ignore[call-arg]
            for offset in self._offsets()
        }
        count = np.bincount(np.concatenate([grid.ravel() for grid in grids]), minlength=size)
        both = {} if self.directed else {0: sum(matrix + matrix.T for matrix in counts.values())}
        return Counted(both or counts, names, count)

    def _windows(self, grids: list[np.ndarray]) -> Windows:
        """Each patch, with the later ones that it reaches."""
        places, reach = np.array([(0, 0), *self._offsets()]), self.window
        check_size({len(places): sum(grid.size for grid in grids)}, self.gram_depth)
        rows = []
        for grid in grids:
            at = np.indices(grid.shape).reshape(2, -1, 1) + places.T[:, None] + reach
            rows.append(np.pad(grid, reach, constant_values=OUTSIDE)[tuple(at)])
        return Windows(np.concatenate(rows), abs(places[:, None] - places).max(axis=2) > reach)

    def _check_patches(self, images: list[Tensor], channels: int) -> None:
        size, offsets, needed = self.patch_size, self._offsets(), 0
        for shape, count in Counter(image.shape[1:] for image in images).items():
            rows, columns = (math.ceil(side / size) for side in shape)
            edges = sum(max(rows - a, 0) * max(columns - abs(b), 0) for a, b in offsets)
            needed += count * (rows * columns * channels * size**2 * 4 + edges * 32)
        work = f'with patch_size={size} and window={self.window}, a graph for each image'
        check_memory(needed, work, 'use a smaller window or patch_size, or fewer images at a time')

    def _patch_graph(self, image: Tensor, channels: int) -> Data:
        patches = to_patches(image, self.patch_size, channels)
        rows, columns = patches.shape[:2]
        grid, offsets = np.arange(rows * columns).reshape(rows, columns), self._offsets()
        edges = [_neighbors(grid, *offset) for offset in offsets]
        edge_index = torch.from_numpy(np.hstack(edges))
        pos = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).float()
        graph = Data(patches.flatten(0, 1), edge_index, pos=pos)
        if self.directed:
            graph.edge_attr = torch.from_numpy(
                np.repeat(offsets, [a.shape[1] for a in edges], axis=0)
            )
        else:
            graph.edge_index = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        if self.codebook is not None:
            graph.code = self.codebook.encode([image])[0].flatten()
        if self.vectors is not None:
            graph.x = self._vectors_of([*map(str, graph.code.tolist())])
        return graph

    def _offsets(self) -> list[tuple[int, int]]:
        """Of each two opposite offsets in a neighbourhood, the later one in reading order."""
        steps, square = range(-self.window, self.window + 1), self.square or self.gram_depth > 1
        return [
            (down, right)
            for down, right in itertools.product(steps, steps)
            if (down, right) > (0, 0) and (square or down + abs(right) <= self.window)
        ]


def _neighbors(grid: np.ndarray, down: int, right: int) -> np.ndarray:
    """Two rows: the entries that have one at this offset, and that one."""
    rows, columns = max(len(grid) - down, 0), max(grid.shape[1] - abs(right), 0)
    first = grid[:rows, max(-right, 0) :][:, :columns]
    return np.stack([first.ravel(), grid[down:, max(right, 0) :][:, :columns].ravel()])
