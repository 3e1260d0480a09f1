import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torch_geometric.data import Data

import pyg_csc as csc
from pyg_csc.data import Codebook
from pyg_csc.data.images import as_images
from pyg_csc.transforms import ImagesToGraph

GREYS = Codebook(torch.arange(3).view(3, 1, 1, 1).expand(3, 1, 2, 2) / 2)


def paint(codes):
    return torch.kron(codes / 2, torch.ones(2, 2))


@pytest.mark.parametrize(('window', 'square'), [(1, False), (1, True), (2, False), (4, True)])
@pytest.mark.parametrize('directed', [False, True])
def test_counts_are_the_naive_ones(window, square, directed):
    grids, expected = [torch.randint(3, shape) for shape in [(3, 5), (1, 1), (4, 2)]], Counter()
    for grid in grids:
        for p, q in itertools.permutations(np.ndindex(grid.shape), 2):
            offset = (q[0] - p[0], q[1] - p[1])
            if (max if square else sum)(map(abs, offset)) <= window and (p < q or not directed):
                expected[int(grid[p]), int(grid[q]), *offset * directed] += 1
    graph = ImagesToGraph(codebook=GREYS, window=window, square=square, directed=directed)(
        map(paint, grids)
    )
    rows = torch.cat([graph.edge_index.T, graph.edge_attr], 1) if directed else graph.edge_index.T
    assert dict(zip(map(tuple, rows.tolist()), graph.edge_weight.tolist(), strict=True)) == expected


@pytest.mark.parametrize('shape', [(5, 6), (5, 6, 3)])
def test_every_form_of_an_image_is_the_same(shape, tmp_path):
    array = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    tensor = torch.from_numpy(np.atleast_3d(array)).movedim(-1, 0)
    (tmp_path / 'cats').mkdir()
    Image.fromarray(array).save(tmp_path / 'cats/a.PNG')
    (tmp_path / 'cats/._a.png').write_bytes(b'not a picture')
    forms = [
        array,
        np.atleast_3d(array)[None],
        array / 255,
        tensor,
        tensor[None],
        [(tensor, 7)],
        tmp_path,
    ]
    forms += [Image.fromarray(array), Image.fromarray(array).convert('RGBA' if shape[2:] else 'LA')]
    if not shape[2:]:
        forms.append(Image.fromarray(array.astype(np.uint16) * 257))
    for form in forms:
        torch.testing.assert_close(as_images(form), [tensor / 255])


def test_a_codebook_finds_planted_patches_in_mixed_images():
    grids = [torch.randint(3, shape) for shape in [(9, 9), (5, 12)]]
    images = [
        paint(grids[0]) + 0.02 * torch.randn(18, 18),
        paint(grids[1]).expand(3, -1, -1)[:, :9],
    ]
    codebook = Codebook.fit(images, 3, 2)
    level = (2 * codebook.patches.mean(dim=(1, 2, 3))).round().long()
    assert all(
        torch.equal(level[a], b) for a, b in zip(codebook.encode(images), grids, strict=True)
    )
    assert len(Codebook.fit(torch.zeros(2, 1, 8, 8))) == 1


def test_a_codebook_is_saved(tmp_path):
    path = tmp_path / 'codebook.safetensors'
    GREYS.save(path)
    for stored in (path, Path(__file__).parents[1] / 'stored/codebook-1.safetensors'):
        assert torch.equal(Codebook.load(stored).patches, GREYS.patches)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match='cut short'):
        Codebook.load(path)
    safetensors.torch.save_file(
        {'x': torch.ones(1)}, path, {'pyg_csc': json.dumps({'format': 9, 'kind': 'codebook'})}
    )
    with pytest.raises(ValueError, match='has format 9'):
        Codebook.load(path)


def test_a_patch_graph_for_each_image():
    image = Data(image=paint(torch.tensor([[0, 1, 2], [2, 1, 0]])), y=5)
    graph = ImagesToGraph(codebook=GREYS, per_image=True)(image)
    assert (graph.code.tolist(), graph.y, 'image' in graph) == ([0, 1, 2, 2, 1, 0], 5, False)
    assert (graph.pos[graph.edge_index[0]] - graph.pos[graph.edge_index[1]]).norm(
        dim=1
    ).tolist() == [1] * 14
    assert csc.wl.refine(graph).num_colors == 3
    assert [g.x.shape for g in ImagesToGraph(per_image=True)(torch.rand(2, 3, 8, 5))] == [
        (4, 48)
    ] * 2


def test_the_first_collection_fits_the_codebook():
    transform = ImagesToGraph(2, 5)
    with pytest.raises(ValueError, match=r'call fit'):
        transform(torch.rand(8, 8))
    assert transform(torch.rand(2, 1, 8, 8)).count.sum() == 32
    codebook = transform.codebook
    assert (transform(torch.rand(8, 8)).num_nodes, transform.codebook) == (5, codebook)


def test_mistakes(write, tmp_path):
    with pytest.raises(ValueError, match='holds no image'):
        as_images(tmp_path)
    write(b'\x89PNG', 'broken.png')
    with pytest.raises(ValueError, match=r'broken\.png cannot be read'):
        as_images(tmp_path)
    with pytest.raises(ValueError, match='image 1 holds NaN'):
        as_images([torch.ones(2, 2), torch.full((2, 2), torch.nan)])
    with pytest.raises(ValueError, match='first in a tensor'):
        as_images([torch.ones(8, 8, 3)])


@pytest.mark.parametrize(('window', 'depth'), [(1, 2), (2, 2), (1, 3)])
def test_grams_of_patches_are_the_naive_ones(window, depth):
    codebook = Codebook(torch.arange(5).view(5, 1, 1, 1).expand(5, 1, 2, 2) / 2)
    grids, expected = [torch.randint(5, shape) for shape in [(3, 4), (1, 1), (2, 2)]], Counter()
    for grid in grids:

        def fits(places, grid=grid):
            is_distinct = len({int(grid[p]) for p in places}) == len(places)
            return is_distinct and np.ptp(places, axis=0).max() <= window

        sizes, places = range(1, depth + 1), list(np.ndindex(grid.shape))
        sets = [c for k in sizes for c in itertools.combinations(places, k) if fits(c)]
        name = {c: '+'.join(sorted(str(int(grid[p])) for p in c)) for c in sets}
        expected.update((name[a], name[b]) for a in sets for b in sets if fits(a + b))
    graph = ImagesToGraph(codebook=codebook, window=window, gram_depth=depth)(map(paint, grids))
    edges = [tuple(graph.node_names[i] for i in edge) for edge in graph.edge_index.T.tolist()]
    assert dict(zip(edges, graph.edge_weight.tolist(), strict=True)) == expected


def test_later_images_keep_the_grams():
    transform = ImagesToGraph(2, 6, gram_depth=2, min_count=3)
    first, later = transform(torch.rand(9, 1, 8, 8)), transform(torch.rand(4, 4))
    assert first.node_names == later.node_names
    assert (first.count[6:].min() >= 3, later.count[:6].sum()) == (True, 4)


def test_each_code_gets_its_own_vector():
    vectors = csc.data.Embeddings(range(4), torch.arange(8.0).view(4, 2))
    images = torch.rand(5, 1, 8, 8)
    graph = ImagesToGraph(codebook=Codebook.fit(images, num_codes=4), vectors=vectors)(images)
    assert torch.equal(graph.x, vectors.vectors)


@pytest.mark.parametrize('options', [{'patch_size': 1, 'window': 60}, {'patch_size': 1024}])
def test_graphs_that_memory_cannot_hold_are_refused(monkeypatch, options):
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**8)
    images = torch.rand(30, 1, 32, 32)
    with pytest.raises(ValueError, match='fewer images at a time'):
        ImagesToGraph(per_image=True, **options)(images)
    assert len(ImagesToGraph(per_image=True, **options)(images[:1])) == 1
