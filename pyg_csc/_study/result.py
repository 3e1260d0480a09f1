"""What every result of a study can do: print itself, and leave as a table or a picture."""

import html
import json
import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from pyg_csc._study import tables
from pyg_csc._utils.checks import check_choice, need
from pyg_csc._utils.files import PathLike, write_atomically
from pyg_csc._utils.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEXTS, _PICTURES = ('.json', '.csv', '.tex', '.html'), ('.png', '.svg', '.pdf')

Parts = list[DataFrame | list[str]]  # Tables, and paragraphs as their lines.


def check_format(path: PathLike) -> str:
    suffix = check_choice(f'the extension of {path}', Path(path).suffix.lower(), _TEXTS + _PICTURES)
    if suffix in _PICTURES:
        need('matplotlib', 'matplotlib', 'a picture')
    return suffix


class Result(ABC):
    _digits = 3  # Decimals of a printed mean and its standard deviation.

    @abstractmethod
    def draw(self) -> 'Figure': ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def to_json(self) -> str:
        """:meth:`to_dict` as text, with ``null`` for a figure that does not apply."""
        return json.dumps(_finite(self.to_dict()))

    def to_pandas(self) -> Any:
        """The table as a ``DataFrame``."""
        return DataFrame(self._table().to_dict('records'))  # So pandas chooses the dtypes.

    def to_csv(self) -> str:
        """The table as text."""
        return tables.to_csv(self._table())

    def to_latex(self) -> str:
        """A ``tabular``, which needs no package."""
        return tables.to_latex(self._printed_table(), self._digits)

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
            tables.to_text(part, self._digits)
            if isinstance(part, DataFrame)
            else '\n'.join(map(printable, part))
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return ''.join(
            tables.to_html(part, self._digits)
            if isinstance(part, DataFrame)
            else f'<p>{"<br>".join(map(html.escape, part))}</p>'
            for part in self._parts()
        )

    def _page(self) -> str:
        return f'<!doctype html>\n<meta charset="utf-8">\n{self._repr_html_()}\n'

    @abstractmethod
    def _table(self) -> DataFrame: ...

    def _printed_table(self) -> DataFrame:
        return self._table()

    def _parts(self) -> Parts:
        return [self._printed_table()]


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
