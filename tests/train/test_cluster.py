"""Two real processes under torchrun, on loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import pyg_csc as csc
from tests.helpers import topic_purity, topic_sentences


def torchrun(*arguments):
    with socket.socket() as free:
        free.bind(('127.0.0.1', 0))
        port = free.getsockname()[1]
    flags = ['--nproc-per-node=2', '--master-addr=127.0.0.1', f'--master-port={port}']
    command = [sys.executable, '-m', 'torch.distributed.run', *flags, '-m', *map(str, arguments)]
    return subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280
    )


def reports(folder):
    return [json.loads((folder / f'{rank}.json').read_text()) for rank in range(2)]


@pytest.mark.slow
def test_ranks_share_the_work_and_resume_after_one_is_killed(tmp_path):
    killed = torchrun('tests.train.worker', 'killed', tmp_path)
    assert killed.returncode != 0
    assert (tmp_path / 'run').exists(), killed.stderr
    first, second = reports(tmp_path)
    assert first['numba']['num_blocks'] % 2 == 1
    for name in ('numba', 'counts'):
        epochs, blocks = range(len(first[name]['losses'])), range(first[name]['num_blocks'])
        assert sorted(first[name]['blocks'] + second[name]['blocks']) == [
            [e, b] for e in epochs for b in blocks
        ]
    assert second['numba']['blocks']
    assert first['torch']['examples'] + second['torch']['examples'] == 2 * 560 * 12
    for name in ('numba', 'skewed', 'torch', 'counts', 'bert', 'gnn'):
        assert first[name]['vectors'] == second[name]['vectors']
        assert first[name]['losses'] == second[name]['losses']
        assert [path.name for path in tmp_path.glob(f'{name}-*')] == [f'{name}-0.txt']
    assert min(first[name]['purity'] for name in ('numba', 'skewed', 'torch', 'counts')) > 0.9
    assert 'the ranks differ' in first['mismatch'] == second['mismatch']
    assert first['bert']['losses'][1] < first['bert']['losses'][0]

    resumed = torchrun('tests.train.worker', 'resumed', tmp_path)
    assert reports(tmp_path) == [{'epochs': [3, 4], 'is_same': True}] * 2, resumed.stderr
    assert len(csc.io.read_vectors(tmp_path / 'alone.txt')) == 40
    assert csc.load_model(tmp_path / 'terminated').last_run.epoch == 1


@pytest.mark.slow
def test_the_command(write, tmp_path):
    text, output = write('\n'.join(map(' '.join, topic_sentences()))), tmp_path / 'v.txt'
    result = torchrun(
        'pyg_csc', 'embed', text, '-o', output, *['--dim', '16', '--subsample', '0', '--progress']
    )
    assert result.stderr.count('wrote 40 vectors') == 1, result.stderr
    assert topic_purity(csc.io.read_vectors(output)) > 0.95
    assert set(tmp_path.iterdir()) == {text, output}
