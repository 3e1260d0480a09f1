"""The files hold weights of 0.1.0, some inputs, and the outputs that 0.1.0 gave."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

import pyg_csc as csc
from pyg_csc._store.descriptions import within
from pyg_csc.nn import StableAggregation, StableConv
from tests.helpers import corpus_of

FOLDER = Path(__file__).parents[1] / 'stored'
STORED = load_file(FOLDER / 'stable-layers.safetensors')
CASES = {
    'conv': lambda size: StableConv(size, 4),
    'narrowing': lambda size: StableConv(size, 2),
    'directed': lambda size: StableConv(size, 2, 2, directed=True),
    'no_bias': lambda size: StableConv(size, 4, bias=False),
    'bipartite': lambda size: StableConv((size, min(size, 2)), 2),
    'no_targets': lambda size: StableConv(size, 2),
    'aggregation': lambda size: StableAggregation(3),
    'net': lambda size: csc.models.StableNet(size, 4, 2),
}


def check(name, layer):
    x, edges, weight = STORED['x'], STORED['edge_index'].long(), STORED['edge_weight']
    if name == 'aggregation':
        out = layer(x[edges[0]], edges[1], dim_size=12)
    else:
        x = {'bipartite': (x, x[:, :2]), 'no_targets': (x, None)}.get(name, x)
        out = layer(x, edges, weight, edge_attr=STORED['edge_attr'] if name == 'directed' else None)
    assert_close(out, STORED[f'out.{name}'], atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize('size', [3, -1])
@pytest.mark.parametrize('name', CASES)
def test_a_state_dict_gives_the_same_outputs_and_is_saved_again(name, size):
    layer, again, state = CASES[name](size), CASES[name](size), within(STORED, f'{name}.')
    layer.load_state_dict(state)
    assert_close(state, within(load_file(FOLDER / 'stable-layers.safetensors'), f'{name}.'))
    again.load_state_dict(layer.state_dict())
    check(name, layer)
    check(name, again)


def test_a_state_dict_of_other_sizes_is_refused():
    with pytest.raises(RuntimeError, match='size mismatch'):
        StableConv(3, 5).load_state_dict(within(STORED, 'conv.'))


def test_a_model_file():
    check('net', csc.load(CASES['net'](3), FOLDER / 'stable-net-2.safetensors'))


@pytest.mark.parametrize('name', ['directed', 'aggregation'])
def test_a_whole_pickle(name):
    state = torch.get_rng_state()
    check(name, torch.load(FOLDER / f'stable-{name}.pt', weights_only=False))
    assert torch.equal(torch.get_rng_state(), state)


def test_a_pickle_keeps_its_inferred_sizes_hooks_and_frozen_parts():
    layer = torch.load(FOLDER / 'stable-lazy.pt', weights_only=False)
    frozen = [name for name, each in layer.named_parameters() if not each.requires_grad]
    assert frozen == ['lin_root.weight']
    assert layer._forward_hooks.popitem()[1] is print
    check('conv', layer)


def test_an_unfinished_run_goes_on(tmp_path):
    path = shutil.copy(FOLDER / 'stable-aggr-2.safetensors', tmp_path)
    samples = csc.loader.Windows(corpus_of(*['a b a c d', 'd b c'] * 30), subsample=0)
    model = csc.models.LGAL(samples, aggr=StableConv(4, 4), embedding_dim=4)
    assert csc.load_model(path).last_run.epoch == 1
    csc.fit(model, 8, checkpoint=path, resume=True)
    assert model.last_run.losses[-1] < model.last_run.losses[0]
