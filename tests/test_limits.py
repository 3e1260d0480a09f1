"""Absurd sizes are refused before any work, and large ones take another road to the same result."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pairwise_distances
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub

import pyg_csc as csc
from pyg_csc._utils import resources
from pyg_csc.io.tokenizers import words
from tests.helpers import path

KARATE = KarateClub()[0]
TEXT = csc.data.Corpus.from_sentences([list('abcde')] * 9)
ATLAS = csc.datasets.Atlas(max_nodes=3)
LONG = {'walk_length': 10**6, 'window': 10**6}
PATH, NARROW, WIDE = path(9000), [path(2, x=torch.rand(2, 1))], [path(2, x=torch.rand(2, 10_000))]
MANY_LINKS = torch.tensor([[0], [1]]).expand(2, 10**7)


def sliced(count):
    return csc.wl.WLKernel(1, kind='wasserstein', num_slices=count)


@pytest.mark.parametrize(
    ('call', 'message'),
    [
        (lambda: csc.models.Roles(10**6), 'embedding_dim must be at most 16,384'),
        (lambda: csc.models.Roles(8, 10**6), 'num_rounds must be at most 1,000'),
        (lambda: csc.models.Roles(16_000)(KARATE), 'Roles of 34 nodes .* needs 6.2 GB'),
        (lambda: csc.presets.bert(TEXT, num_layers=10**6), 'num_layers must be at most 1,000'),
        (lambda: csc.presets.bert(TEXT, 8192), '2 layers of width 8,192 needs'),
        (lambda: csc.presets.node2vec(KARATE, **LONG), 'a walk of 1,000,000 nodes'),
        (lambda: csc.wl.WLKernel(10**9).fit(ATLAS), 'num_rounds must be at most 10,000'),
        (
            lambda: sliced(10_000).fit_transform(WIDE),
            '10,000 slices of 20,000 features needs 1.6 GB',
        ),
        (lambda: sliced(10_000).fit_transform(NARROW * 1000), 'needs 1.3 GB'),
        (lambda: csc.wl.WLKernel().fit_transform(NARROW * 12_000), '12,000 by 12,000 needs 1.2 GB'),
        (lambda: csc.wl.link_features(KARATE.edge_index, MANY_LINKS), '10,000,000 links needs'),
        (lambda: csc.wl.classes([PATH], 'sswl'), 'needs .* GB'),
        (lambda: csc.transforms.ToPairGraph()(PATH), 'needs .* GB'),
        (lambda: csc.audit.sweep('gin', ATLAS, 10**6), 'num_layers must be at most'),
        (lambda: csc.audit.sweep('gin', ATLAS, seeds=10**9), 'seeds must be at most 10,000'),
        (lambda: csc.audit.benchmark('gat', KARATE, num_layers=10**9), 'num_layers must be at'),
        (lambda: csc.audit.benchmark('gat', KARATE, hidden_channels=9000), 'width 9,000 needs'),
        (lambda: csc.metrics.purity(np.zeros((20_000, 1)), np.arange(20_000)), '20,000 labels'),
    ],
)
def test_refused_at_once(call, message, monkeypatch):
    monkeypatch.setattr(resources, 'available_memory', lambda: 10**9)
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ('own', 'folder', 'name', 'unlimited'),
    [
        ('0::/slurm/job_7/step_0\n', '', 'memory.max', 'max'),
        ('5:cpu:/x\n4:memory:/slurm/job_7/step_0\n', 'memory', 'memory.limit_in_bytes', 2**63 - 1),
    ],
)
@pytest.mark.parametrize('limited', ['', 'slurm/job_7', 'slurm/job_7/step_0', 'slurm/job_8'])
def test_the_limit_of_any_cgroup_around_the_process(
    own, folder, name, unlimited, limited, tmp_path, monkeypatch, write
):
    for group in ('', 'slurm', 'slurm/job_7', 'slurm/job_7/step_0', 'slurm/job_8'):
        (tmp_path / folder / group).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / group / name).write_text(
            f'{1000 if group == limited else unlimited}\n'
        )
    monkeypatch.setattr(resources, '_OWN_CGROUPS', write(own))
    monkeypatch.setattr(resources, '_CGROUPS', tmp_path)
    assert (resources.available_memory() == 0) == (limited != 'slurm/job_8')


def test_purity_of_a_sample_is_near_that_of_all():
    random = np.random.default_rng(0)
    y = random.integers(3, size=2000)
    x = random.normal(size=(2000, 4)) + y[:, None]
    nearest = pairwise_distances(x).argsort()[:, 1:6]
    exact = (y[nearest] == y[:, None]).mean()
    assert csc.metrics.purity(x, y, max_queries=None) == pytest.approx(exact)
    with pytest.warns(UserWarning, match='estimated from 1,999 of 2,000'):
        assert csc.metrics.purity(x, y, max_queries=1999) == pytest.approx(exact, abs=1 / 1999)


def test_a_sampled_point_is_not_its_own_neighbour_among_copies():
    with pytest.warns(UserWarning, match='estimated'):
        assert csc.metrics.purity(np.zeros((9, 2)), np.arange(9), 2, max_queries=8) == 0


def test_roles_in_blocks_of_columns_equal_roles_at_once(monkeypatch):
    whole = csc.models.Roles(40)(KARATE).vectors
    monkeypatch.setattr('pyg_csc.models.roles._BLOCK', 1)
    assert torch.allclose(csc.models.Roles(40)(KARATE).vectors, whole, atol=1e-6)


def test_the_mean_of_a_hub_loses_no_digits():
    """Its leaves' weights are so small that the leaves are alike in both graphs."""

    def leaf(weight):
        spokes = torch.stack([torch.zeros(len(weight)).long(), torch.arange(len(weight)) + 1])
        star = Data(edge_index=spokes, edge_weight=weight, num_nodes=len(weight) + 1)
        return csc.models.Roles(16, 2)(star).vectors[0]

    even = torch.full((50_000,), 1e-8)
    assert torch.allclose(
        leaf(even), leaf(even * torch.tensor([0.5, 1.5]).repeat(25_000)), atol=2e-6
    )


@given(
    st.text(st.sampled_from("中文䷀㐀𠀀のカ。aΣ'1\u0301\ufe00 \n"), max_size=40), st.integers(1, 9)
)
def test_unspaced_text_is_cut_only_between_tokens(write, monkeypatch, text, size):
    monkeypatch.setattr('pyg_csc.io.text._CHUNK', size)
    path = write(f'start\n{text}')
    for name, tokenize in (('words', words), ('whitespace', str.split)):
        corpus = csc.io.read_text(path, 1, tokenizer=name, encoding='utf-8')
        assert [corpus.vocab[i] for i in corpus.ids.tolist()] == ['start', *tokenize(text)]
