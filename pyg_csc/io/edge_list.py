import itertools
import re

from torch_geometric.data import Data

from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.files import PathLike, read_string
from pyg_csc.io.edge_columns import Columns, find_columns, has_header, names_ends, parse_columns
from pyg_csc.io.report import report
from pyg_csc.io.table import Table

OTHER_FORMAT = re.compile(r'\s*(%%MatrixMarket|<\?xml|<graphml|<gexf|\*(vertices|network)\b)', re.I)
KONECT = re.compile(r'\s*%[ \t]*(sym|asym|bip)\b[ \t]*(\w*)')
_STRING = re.compile(r'^#(?=\w+1[\t ,]\w+2[\t ,].*score)')  # Its header starts like a comment.
_NETWORKX = re.compile(r"^(?>(.*?)([ \t,;])\{(?=['}]))(.*)\}[ \t]*$", re.MULTILINE)
_NETWORKX_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,)]*)")


def read_edge_list(
    path: PathLike,
    *,
    directed: bool | None = None,
    weighted: bool | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    columns: Columns | None = None,
    bipartite: bool | None = None,
    comments: bool | None = None,
    keep_na: bool = False,
) -> Data:
    """Reads rows of ``source target``, each with any weight, time and type.

    It reads what the file states. Where two readings are plausible, it raises a ``ValueError`` that
    names the argument that settles it.

    Args:
        path: The file, plain or compressed. A name may be in double quotes.
        directed: By default, only under KONECT's ``% asym`` or Gephi's ``Type``. If false, a row
            gives both edges, and its mirror image with the same weight, time and type is no other.
        weighted: Whether to read weights; by default, if there is a column for them.
        header: Whether the first row names the columns.
        delimiter: By default a tab, semicolon, comma or spaces, as the first lines show.
        decimal: The weights' decimal mark, ``'.'`` or ``','``. Only one such as 1,234 needs it.
        encoding: By default it is detected.
        columns: The name, or the position from 0, of the ``'source'``, ``'target'``, ``'weight'``,
            ``'time'``, ``'type'``, ``'source_type'`` and ``'target_type'``: a mapping, or a list in
            that order with ``None`` for a gap.
        bipartite: Whether sources and targets are two kinds of node, whose ids are kept apart; by
            default, under KONECT's ``% bip`` or headings such as ``user`` and ``item``.
        comments: Whether a line such as ``#ml,ann`` is a comment. With a space after its ``#``,
            ``%`` or ``//``, it always is.
        keep_na: Whether ``NA``, ``null`` and the like are names, and not missing values.

    Returns:
        A ``Data`` with ``edge_index``, ``node_names`` in order of first appearance, and any
        ``edge_weight``, ``edge_time`` and ``edge_type``, a place in ``edge_type_names``. A typed
        node's name starts with its type, and ``node_type`` is a place in ``node_type_names``.

    Example:
        >>> import pyg_csc as csc
        >>> _ = open('likes.csv', 'w').write('day,user,item\\n7,1,1\\n9,2,1')
        >>> data = csc.io.read_edge_list('likes.csv', columns='user,item,time=day')
        >>> data.node_names, data.edge_time.tolist()
        (['user:1', 'item:1', 'user:2'], [7, 9, 7, 9])
    """
    if decimal is not None:
        check_choice('decimal', decimal, ('.', ','))
    given, text = parse_columns(columns), plain_text(read_string(path, encoding))
    if other := OTHER_FORMAT.match(text):
        raise ValueError(
            f'{path} starts with {other[1]!r}, so it is neither text nor an edge list: name its '
            'format (read_graphs(format=), --format)'
        )
    titles = {at for at in given.values() if isinstance(at, str) and not at.isdecimal()}
    shape, weights = konect.groups() if (konect := KONECT.match(text)) else ('', '')
    if konect:
        delimiter, comments, header = delimiter or ' ', True, bool(header)
        bipartite = shape == 'bip' if bipartite is None else bipartite
        directed = shape == 'asym' if directed is None else directed
    table = Table(text, path, delimiter, lambda row: names_ends(row) or titles & {*row}, comments)
    if header is None and table.top and (header := bool(titles) or has_header(table)) is None:
        raise ValueError(
            f'{path}: the first row, {table.top[0][:6]}, may be a header or an edge: say which '
            '(header=, --header or --no-header)'
        )
    names = table.top[0] if header and table.top else None
    if all(row == names for row in table.top):
        raise ValueError(f'{path} is empty: it holds no edges')
    if not any(row[1:] for row in table.top):
        raise ValueError(f'{path} has one column: name its separator (delimiter=, --delimiter)')

    def refuse(index: int, fault: str) -> ValueError:
        number, fields = next(itertools.islice((r for r in table if r[1] != names), index, None))
        return ValueError(f'{path}, line {number}: {fault}; it has {fields[:6]}')

    cells = table.cells((width := max(len(table.top[0]), 2)) + 1, names)
    if weighted is not False and not given and (surplus := cells.pop(width).ne('')).any():
        fault = "if it is a node and its neighbours, say so (format='adjlist', --format adjlist)"
        raise refuse(surplus.argmax(), f'expected {width} fields as above; {fault}')
    if konect and not given and weighted is not False:
        given = parse_columns(range(min(width, 4)))
    column = find_columns(cells.iloc[:, :width], names, given, weighted, bipartite, path)
    missing = set() if keep_na else table.missing()
    from pyg_csc.io.edge_table import table_graph  # pandas takes half a second to import.

    data = table_graph(column, refuse, directed, bipartite, decimal, missing, weights)
    report(path, 'an edge list', [data], directed, column)
    return data


def plain_text(text: str) -> str:
    """With STRING's header as a row, and networkx's dictionaries cut down to their weights."""

    def cut(row: re.Match[str]) -> str:
        weight = _NETWORKX_WEIGHT.search(row[3])
        return row[1] + (row[2] + (weight[1] if weight else '1')) * has_weights

    text = text[1:] if _STRING.match(text) else text
    has_weights = '}' in text and "'weight': " in text
    return _NETWORKX.sub(cut, text) if '}' in text else text
