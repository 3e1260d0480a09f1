from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.files import PathLike, write_atomically


def picture_format(path: PathLike) -> str:
    kinds = FigureCanvasBase.get_supported_filetypes()
    return check_choice(f'the extension of {path}', Path(path).suffix[1:].lower(), kinds)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Writes a picture whole or not at all, in the format that its extension names."""
    kind = picture_format(path)
    with write_atomically(path) as file:
        figure.savefig(file, format=kind, dpi=130)
