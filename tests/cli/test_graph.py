import numpy as np
import pytest
from PIL import Image

import pyg_csc as csc
from tests.helpers import topic_sentences


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / 'pictures').mkdir()
    for i, shape in enumerate([(8, 8), (12, 9, 3), (8, 16)]):
        pixels = np.random.default_rng(i).integers(256, size=shape, dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / f'pictures/{i}.png')


def edges(graph):
    rows = zip(*graph.edge_index.tolist(), graph.edge_weight.tolist(), strict=True)
    return sorted((graph.node_names[u], graph.node_names[v], weight) for u, v, weight in rows)


@pytest.mark.parametrize('directed', [False, True])
def test_the_graph_of_a_text_reads_back(run, write, directed):
    text = '#tag a,b "x" source =1+1 a,b\n%d // target {} #tag'
    write(text)
    flags = '--tokenizer whitespace --min-count 1 --distance-weighting' + ' --directed' * directed
    assert run(f'graph input.txt -o g.tsv.gz {flags}').exit_code == 0
    same = csc.transforms.TextToGraph(
        tokenizer='whitespace', distance_weighting=True, directed=directed
    )
    assert edges(csc.io.read_edge_list('g.tsv.gz', directed=directed)) == edges(same(text))
    run(f'graph input.txt -o g.csv {flags}')
    assert "'=1+1" in csc.io.read_edge_list('g.csv').node_names


@pytest.mark.usefixtures('pictures')
def test_images_with_a_codebook_that_is_kept(run, tmp_path):
    assert run('graph pictures -o a.csv --codes 5 --codebook book').exit_code == 0
    assert run('graph pictures -o b.csv --codebook book').exit_code == 0
    assert (tmp_path / 'a.csv').read_text() == (tmp_path / 'b.csv').read_text()
    assert csc.io.read_edge_list('a.csv').edge_weight.sum() == 2 * (4 + 12 + 10)
    assert '--gram-depth does not apply' in run('graph pictures -o a.csv --gram-depth 2').stderr


@pytest.mark.usefixtures('pictures')
@pytest.mark.parametrize(
    ('line', 'size'),
    [
        ('input.txt --model awe', 40),
        ('input.txt --model bert --layers 1', 40),
        ('pictures --codes 6', 6),
    ],
)
def test_embedding_with_attention(run, write, line, size):
    write('\n'.join(map(' '.join, topic_sentences(100))))
    assert run(f'embed {line} -o v.txt --dim 16 --epochs 1').exit_code == 0
    assert csc.io.read_vectors('v.txt').vectors.shape == (size, 16)
