"""What every result of a study can do: print itself, and leave as a table or a picture."""

import html
import json
import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyg_csc._utils.checks import check_choice, need
from pyg_csc._utils.files import PathLike, write_atomically
from pyg_csc._utils.tables import Table, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEXTS, _PICTURES = ('.json', '.csv', '.tex', '.html'), ('.png', '.svg', '.pdf')

Parts = list[Table | list[str]]  # Tables, and paragraphs as their lines.


def check_format(path: PathLike) -> str:
    suffix = check_choice(f'the extension of {path}', Path(path).suffix.lower(), _TEXTS + _PICTURES)
    if suffix in _PICTURES:
        need('matplotlib', 'matplotlib', 'a picture')
    return suffix


class Result(ABC):
    @abstractmethod
    def draw(self) -> 'Figure': ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def to_json(self) -> str:
        """:meth:`to_dict` as text, with ``null`` for a figure that does not apply."""
        return json.dumps(_finite(self.to_dict()))

    def to_pandas(self) -> Any:
        """The table as a ``DataFrame``."""
        import pandas as pd

        header, rows = self._table().flat()
        return pd.DataFrame(rows, columns=header)

    def to_csv(self) -> str:
        """The table as text."""
        return self._table().csv()

    def to_latex(self) -> str:
        """A ``tabular``, which needs no package."""
        return self._for_print().latex()

    def save(self, path: PathLike) -> None:
        """Writes .json, .csv, .tex or .html, or draws .png, .svg or .pdf, by the extension."""
        texts = dict(
            zip(_TEXTS, (self.to_json, self.to_csv, self.to_latex, self._page), strict=True)
        )
        if (suffix := check_format(path)) in texts:
            with write_atomically(path) as file:
                file.write(texts[suffix]().encode())
        else:
            from pyg_csc.plot.files import save_figure

            save_figure(self.draw(), path)

    def __repr__(self) -> str:
        return '\n\n'.join(
            part.text() if isinstance(part, Table) else '\n'.join(map(printable, part))
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return ''.join(
            part.html()
            if isinstance(part, Table)
            else f'<p>{"<br>".join(map(html.escape, part))}</p>'
            for part in self._parts()
        )

    def _page(self) -> str:
        return f'<!doctype html>\n<meta charset="utf-8">\n{self._repr_html_()}\n'

    @abstractmethod
    def _table(self) -> Table: ...

    def _for_print(self) -> Table:
        return self._table()

    def _parts(self) -> Parts:
        return [self._for_print()]


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
