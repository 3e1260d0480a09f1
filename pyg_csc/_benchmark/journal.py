"""Finished runs on disk, each under a hash of all that its result depends on."""

import contextlib
import functools
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyg_csc
from pyg_csc._benchmark.object_hashes import digest
from pyg_csc._utils.files import PathLike, check_writable, write_atomically


class Journal:
    """Without a folder it keeps nothing."""

    def __init__(self, folder: PathLike | None) -> None:
        self.folder = None if folder is None else Path(folder)
        if self.folder:
            for name in ('runs', 'trials', 'models'):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
            check_writable(self.folder / 'runs' / 'trial.json')

    def model_key(self, work: Any, held: dict[str, str]) -> str:
        """The key of a model that does this work, and whose code and settings have these contents.

        What a model changes as it runs, such as a count of its calls, is no setting, and is not
        among the contents. So an earlier model is the same if they agree on all that both have.
        """
        start = digest((_software(), work))
        for path in sorted(self.folder.glob(f'models/{start}-*.json')) if self.folder else ():
            known = self.find(f'models/{path.stem}')
            if known is not None and all(known.get(k, own) == own for k, own in held.items()):
                return path.stem
        self.keep(f'models/{start}-{digest(held)}', held)
        return f'{start}-{digest(held)}'

    def find(self, name: str) -> dict[str, Any] | None:
        """A file that is damaged or renamed counts as missing."""
        if self.folder:
            with contextlib.suppress(FileNotFoundError, ValueError):
                record = json.loads((self.folder / f'{name}.json').read_bytes())
                if isinstance(record, dict) and record.pop('checksum', '') == _sum(name, record):
                    return record
        return None

    def keep(self, name: str, record: dict[str, Any]) -> None:
        self.write(f'{name}.json', json.dumps(record | {'checksum': _sum(name, record)}))

    def write(self, name: str, text: str) -> None:
        if self.folder:
            with write_atomically(self.folder / name) as file:
                file.write(text.encode())


def _sum(name: str, record: dict[str, Any]) -> str:
    return digest((name, json.dumps(record)))


@functools.cache
def _software() -> str:
    """This library by its source, since that can change under one version, and the others."""
    sources = [path.read_bytes() for path in sorted(Path(pyg_csc.__file__).parent.rglob('*.py'))]
    names = ('torch', 'torch-geometric', 'scikit-learn', 'scipy', 'numpy')
    return digest((sources, sys.version, list(map(version, names))))
