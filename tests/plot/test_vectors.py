import io

import pytest
import torch

import pyg_csc as csc
from pyg_csc.data import Embeddings


@pytest.mark.parametrize(('size', 'dim'), [(1, 5), (3, 1), (12, 5)])
def test_names_and_labels_stay_text(size, dim):
    keys = [rf'$\bad{i}$' for i in range(size)]
    figure = csc.plot.draw_embedding(Embeddings(keys, torch.randn(size, dim)), {keys[0]: '_$x^$'})
    figure.savefig(io.BytesIO())
    (ax,) = figure.axes
    assert ax.texts[0].get_text() == keys[0]
    assert ax.get_legend().get_texts()[0].get_text() == '_$x^$'
    assert len(ax.collections[0].get_offsets()) == size


def test_two_dimensions_are_drawn_as_they_are_and_names_do_not_overlap():
    emb = Embeddings('abcd', [[0, 0], [0, 1e-3], [5, 1], [9, 9]])
    (ax,) = csc.plot.draw_embedding(emb, keys='abc').axes
    assert ax.collections[0].get_offsets().tolist() == emb.vectors[:3].tolist()
    assert [text.get_text() for text in ax.texts] == ['a', 'c']


def test_losses():
    (ax,) = csc.plot.draw_losses({'a': Embeddings('a', [[1]], losses=[3, 2]), 'b': [1]}).axes
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 3], [2, 2]], [[1, 1]]]
    with pytest.raises(ValueError, match='no losses'):
        csc.plot.draw_losses(Embeddings('a', [[1]]))
