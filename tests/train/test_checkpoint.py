import json
import os
import resource
import signal
from pathlib import Path

import networkx as nx
import pytest
import safetensors.torch
import torch

import pyg_csc as csc
from pyg_csc.train import autograd
from pyg_csc.train.progress import Progress
from tests.helpers import corpus_of, path, to_data, topic_sentences

CORPUS = csc.data.Corpus.from_sentences(topic_sentences(120))
COUNTS = csc.transforms.TextToGraph()(CORPUS)
RUNS = {
    'word2vec': (lambda: csc.presets.word2vec(CORPUS, 16, subsample=0), {}),
    'torch': (
        lambda: csc.presets.word2vec(CORPUS, 16, subsample=0),
        {'backend': 'torch', 'batch_size': 50},
    ),
    'awe': (lambda: csc.presets.awe(CORPUS, 16, key_dim=16, subsample=0), {}),
    'bert': (lambda: csc.presets.bert(CORPUS, 8), {'batch_size': 2}),
    'vit': (
        lambda: csc.presets.vit(torch.arange(640).view(10, 8, 8) % 7 / 7, 8, num_codes=4),
        {'batch_size': 2},
    ),
    'regression': (lambda: csc.models.MetricRegression(COUNTS, 2), {}),
    'glove, torch': (lambda: csc.models.GloVe(COUNTS, 2), {'backend': 'torch', 'batch_size': 50}),
    'ggal': (lambda: csc.models.GGAL(to_data(nx.karate_club_graph()), 2), {}),
}


def press_ctrl_c(monkeypatch, owner, name, call):
    original, calls = getattr(owner, name), iter(range(1, 10**6))

    def wrapper(*arguments):
        original(*arguments)
        if next(calls) == call:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(owner, name, wrapper)


@pytest.mark.parametrize('name', RUNS)
def test_a_run_resumed_after_ctrl_c_equals_an_unbroken_one(name, tmp_path, monkeypatch):
    monkeypatch.setattr('pyg_csc.loader.samples._BLOCK', 5000)
    (make, options), file = RUNS[name], tmp_path / 'run'
    whole, stopped, resumed = make(), make(), make()
    losses = csc.fit(whole, 3, seed=0, **options).losses
    is_stepwise = 'batch_size' in options  # Then it is stopped within a block.
    press_ctrl_c(
        monkeypatch, *((autograd, 'adam_step', 3) if is_stepwise else (Progress, 'after_block', 2))
    )
    with pytest.raises(KeyboardInterrupt):
        csc.fit(stopped, 3, seed=0, checkpoint=file, **options)
    assert not torch.equal(stopped.embeddings().vectors, whole.embeddings().vectors)
    assert csc.fit(resumed, 3, checkpoint=file, resume=True, **options).losses == pytest.approx(
        losses
    )
    for model in (resumed, csc.load(make(), file)):
        torch.testing.assert_close(model.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize('name', ['word2vec', 'torch', 'regression'])
def test_checkpoints_on_the_way_change_nothing(name, tmp_path, monkeypatch):
    monkeypatch.setattr('pyg_csc.loader.samples._BLOCK', 1000)
    make, options = RUNS[name]
    often = csc.fit(make(), 2, seed=0, checkpoint=tmp_path / 'run', checkpoint_every=0, **options)
    assert torch.equal(often.vectors, csc.fit(make(), 2, seed=0, **options).vectors)


def tiny():
    return csc.presets.word2vec(corpus_of('red fox red hen'), 2, subsample=0)


def test_a_file_of_format_1_still_loads_and_resumes():
    model = csc.load(tiny(), Path(__file__).parents[1] / 'stored/model-1.safetensors')
    assert model.embedding.weight[0].tolist() == pytest.approx([-0.3994715, -0.1745123])
    assert len(csc.fit(model, 3, backend='torch', resume=True).losses) == 3


def test_any_module_is_saved(tmp_path):
    models = [csc.models.CSCNet(1, 4, 2) for _ in range(2)]
    csc.save(models[0], tmp_path / 'net')
    torch.testing.assert_close(
        csc.load(models[1], tmp_path / 'net').state_dict(), models[0].state_dict()
    )


def test_a_checkpoint_that_does_not_fit_changes_nothing(tmp_path):
    file = tmp_path / 'run'
    csc.fit(tiny(), 2, checkpoint=file)
    content = file.read_bytes()
    with pytest.raises(FileExistsError, match='resume=True'):
        csc.fit(tiny(), 2, checkpoint=file)
    for model, epochs, message in [
        (tiny(), 3, 'began with epochs=2'),
        (csc.presets.word2vec(corpus_of('a b a c'), 2), 2, 'words or nodes differ'),
        (csc.presets.node2vec(path(3), 4), 2, r'has \[3, 2\], not \[3, 4\]'),
    ]:
        before = model.embeddings().vectors
        with pytest.raises(ValueError, match=message):
            csc.fit(model, epochs, checkpoint=file, resume=True)
        assert torch.equal(model.embeddings().vectors, before)
    assert file.read_bytes() == content


def test_other_files_are_refused(tmp_path):
    file = tmp_path / 'run'
    safetensors.torch.save_file(
        {'x': torch.ones(1)}, file, {'pyg_csc': json.dumps({'format': 99, 'kind': 'model'})}
    )
    with pytest.raises(ValueError, match='has format 99'):
        csc.load(tiny(), file)
    torch.save(tiny().state_dict(), file)
    with pytest.raises(ValueError, match='is not a model'):
        csc.load(tiny(), file)
    CORPUS.save(file)
    with pytest.raises(ValueError, match="holds a 'corpus'"):
        csc.load(tiny(), file)


def test_an_unwritable_checkpoint_fails_before_training(tmp_path):
    with pytest.raises(OSError, match='cannot write'):
        csc.fit(tiny(), checkpoint=tmp_path / 'nowhere/run', callback=pytest.fail)


@pytest.mark.parametrize('save', [csc.save, lambda model, file: model.embeddings().save(file)])
def test_a_full_disk_leaves_the_last_file(save, tmp_path):
    file, limits = tmp_path / 'out', resource.getrlimit(resource.RLIMIT_FSIZE)
    save(tiny(), file)
    content, large = file.read_bytes(), csc.presets.word2vec(CORPUS, 20_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 21, limits[1]))
    try:
        with pytest.raises(OSError, match='too large'):
            save(large, file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (content, [file])


def test_a_run_on_other_weights_or_toward_another_loss_is_not_resumed(tmp_path):
    options = {'epochs': 1, 'checkpoint': tmp_path / 'run', 'resume': True}
    csc.fit(csc.models.GloVe(COUNTS, 2), **options)
    heavier = COUNTS.clone().update({'edge_weight': COUNTS.edge_weight + 1})
    for model, message in (
        (csc.models.GloVe(heavier, 2), 'data_checksum'),
        (csc.models.GloVe(COUNTS, 2, cap=5), 'objective'),
    ):
        with pytest.raises(ValueError, match=message):
            csc.fit(model, **options)
