"""What the scripts that take a model of your own share: their arguments, and their record."""

import argparse
import json
import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import torch

from benchmarks.harness import THREADS, data_folder, processor
from pyg_csc._files import check_writable, write_atomically


def make_parser(description: str, models: Sequence[str], seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        '--model', nargs='+', default=list(models), help='stock names, or module:callable'
    )
    parser.add_argument('--data', type=Path, default=data_folder(), help='the data folder')
    parser.add_argument(
        '--seeds', type=int, nargs='+', default=list(range(seeds)), help='a run each'
    )
    parser.add_argument('--json', type=Path, help='where to write every result')
    parser.add_argument('--device', default='cpu', help='where the models run')
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if options.json:
        check_writable(options.json)
    torch.set_num_threads(THREADS)
    return options


def write_record(options: argparse.Namespace, results: list[dict[str, Any]]) -> None:
    """The results, with what is needed to repeat them."""
    device = torch.device(options.device)
    record = {
        'arguments': vars(options),
        'versions': {'python': platform.python_version()}
        | {
            name: version(name)
            for name in ('pyg_csc', 'torch', 'torch-geometric', 'numba', 'numpy')
        },
        'hardware': {
            'system': platform.platform(),
            'processor': processor(),
            'cores': os.cpu_count(),
            'threads': torch.get_num_threads(),
            'memory_gb': round(psutil.virtual_memory().total / 1e9, 1),
            'device': torch.cuda.get_device_name(device) if device.type == 'cuda' else str(device),
        },
        'results': results,
    }
    if options.json:
        with write_atomically(options.json) as file:
            file.write(json.dumps(record, indent=1, default=str).encode())
