import sys
import urllib.request
from http.client import HTTPException
from pathlib import Path

from pyg_csc._utils.files import PathLike, write_atomically


def find(root: PathLike, name: str) -> Path | None:
    """A file of that name in ``root``, or up to two folders below it."""
    found = (path for depth in range(3) for path in sorted(Path(root).glob('*/' * depth + name)))
    return next(found, None)


def fetch(root: PathLike, url: str) -> Path:
    """The file that ends the URL: from under ``root``, or else downloaded to ``root/raw``.

    PyG's ``download_url`` would check no certificate, and keep a file that was cut short.
    """
    name = url.rpartition('/')[2]
    if (path := find(root, name)) is not None:
        return path
    path = Path(root) / 'raw' / name
    print(f'Downloading {url}', file=sys.stderr)
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise OSError(
            f'{name} is not in {root}, and {url} did not give it ({error}): put it there'
        ) from None
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        file.write(content)
    return path
