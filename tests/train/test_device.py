"""What runs on a GPU, checked on the CPU as far as it can be."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks import gpu
from pyg_csc.train import adam
from tests.helpers import both_ways, corpus_of, edge_index_of, topic_purity, topic_sentences

TEXT = corpus_of(*['a b a c a a d b a', 'c', 'a d'] * 3000)
GRAPH = Data(
    edge_index=torch.cat([both_ways((0, 1), (1, 2), (0, 2), (2, 3)), edge_index_of((3, 4))], 1),
    edge_weight=torch.arange(1.0, 10),
    num_nodes=6,
)


class Waits(TorchDispatchMode):
    """Notes the operations after which the host would wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        is_masked = (
            'aten.index' in str(operation)
            and isinstance(arguments[1], list)
            and any(each is not None and each.dtype == torch.bool for each in arguments[1])
        )
        if (
            is_masked
            or {torch.Tag.data_dependent_output} & set(operation.tags)
            or any(
                word in str(operation)
                for word in (
                    'nonzero',
                    'unique',
                    'aten._coalesce.',
                    'repeat_interleave',
                    'bincount',
                )
            )
        ):
            self.found.append(str(operation))
        return operation(*arguments, **(options or {}))


@pytest.mark.parametrize(
    'make',
    [
        lambda: csc.presets.word2vec(TEXT, 8, sparse=True),
        lambda: csc.presets.word2vec(TEXT, 8, model='skipgram', cannot_link=[('a', 'b')]),
        lambda: csc.presets.awe(TEXT, 8),
        lambda: csc.presets.bert(TEXT, 8),
        lambda: csc.models.MetricRegression(GRAPH, 2),
    ],
)
def test_no_step_waits_for_the_device(make, monkeypatch):
    monkeypatch.setattr(
        adam, '_summed', lambda rows, values: (rows, adam._summed_in_place(rows, values))
    )
    model = make()
    batch = next(iter(model.loader(5))).update({'is_stars': True})
    with Waits() as waits:
        model(batch).backward()
        adam.adam_step(model.named_parameters(), {}, 0.1)
    assert waits.found == []
    with Waits() as waits:
        torch.arange(3)[torch.arange(3) > 0].sum().item()
    assert len(waits.found) == 2


@pytest.mark.parametrize('with_repeats', [False, True])
def test_adam_is_torchs(with_repeats, device, monkeypatch):
    if with_repeats:
        monkeypatch.setattr(
            adam, '_summed', lambda rows, values: (rows, adam._summed_in_place(rows, values))
        )
    ours, theirs = (
        torch.nn.Sequential(torch.nn.Embedding(9, 3, sparse=True), torch.nn.Linear(3, 1)).to(device)
        for _ in range(2)
    )
    theirs.load_state_dict(ours.state_dict())
    peers, state = (
        [
            torch.optim.SparseAdam(theirs[0].parameters(), 0.1),
            torch.optim.Adam(theirs[1].parameters(), 0.1),
        ],
        {},
    )
    for ids in torch.randint(9, (6, 8), device=device):
        for model in (ours, theirs):
            model(ids).square().sum().backward()
        adam.adam_step(ours.named_parameters(), state, 0.1)
        for peer in peers:
            peer.step()
            peer.zero_grad()
    assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


def test_training_on_a_device(device):
    model = csc.presets.word2vec(csc.data.Corpus.from_sentences(topic_sentences()), 16, subsample=0)
    assert topic_purity(csc.fit(model.to(device), 4, seed=0, backend='torch')) > 0.95


@pytest.mark.slow
def test_the_gpu_benchmark_runs_on_the_cpu_and_stops_without_a_device(capsys, monkeypatch):
    gpu.main(['--device', 'cpu', '--scale', '0.002'])
    rows = capsys.readouterr().out.splitlines()
    assert sum(row.endswith('| True |') for row in rows) == 3  # The same colours as PyG's.
    assert (
        sum(' ms ' in row for row in rows)
        == sum(row.startswith(("| PyG's Meta", '| node2vec')) for row in rows)
        == 3
    )
    monkeypatch.setattr(torch.cuda, 'is_available', lambda: False)
    with pytest.raises(SystemExit, match='no CUDA device'):
        gpu.main([])
