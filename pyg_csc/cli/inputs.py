"""How ``embed`` and ``graph`` read their input: a text, a graph or a folder of images."""

import re
from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.files import format_suffix, log, read_chars
from pyg_csc.cli import graphs
from pyg_csc.cli import options as shared
from pyg_csc.cli.options import EDGE_LIST, given

# The options that each kind of input takes.
OPTIONS = {
    'text': ('min_count', 'tokenizer', 'encoding'),
    'graph': (*EDGE_LIST, 'variable', 'underscores', 'encoding'),
    'counts': (*EDGE_LIST, 'variable', 'underscores', 'encoding', 'counts'),
    'images': ('patch_size', 'num_codes'),
}
_EDGE_LISTS = ('.csv', '.edgelist', '.edges', '.edg', '.el', '.tsv')


def text_options(command: shared.Command) -> shared.Command:
    return shared.add(
        command,
        shared.count('--min-count', help='Text: drop rarer words.  [default: 5]'),
        click.option(
            '--tokenizer',
            metavar='NAME',
            help='Text: words (lower case, no punctuation), whitespace (as typed), or the path of '
            'a Hugging Face tokenizer.json.  [default: words]',
        ),
    )


def image_options(command: shared.Command) -> shared.Command:
    return shared.add(
        command,
        shared.count('--patch-size', help='Images: pixels along a patch.  [default: 4]'),
        shared.count('--codes', 'num_codes', help='Images: size of the codebook.  [default: 256]'),
    )


def is_tokenized(path: str) -> bool:
    return path.lower().endswith('.safetensors')


def choose_kind(path: str, options: dict[str, Any], kinds: list[str]) -> str:
    """Which of a model's ``kinds`` the input is. What may be a table or a text is refused."""
    from pyg_csc.io.graphs import choose_format

    if options['counts'] and 'counts' in kinds:
        return 'counts'
    if format := options['format']:
        if (kind := 'text' if format == 'text' else 'graph') not in kinds:
            raise click.UsageError(f'--format {format} does not apply to a model of {kinds[0]}')
        return kind
    if Path(path).is_dir() or is_tokenized(path) or 'text' not in kinds:
        return kinds[0] if len(kinds) == 1 else 'images' if Path(path).is_dir() else 'text'
    is_graph: bool | None = True
    if not given(options, *EDGE_LIST) and choose_format(path, None) == 'edgelist':
        is_graph = is_edge_list(path, options['encoding'])
        if is_graph and 'graph' in kinds:
            shared.reading().hint = ' (--format text reads it as sentences)'
    if is_graph and 'graph' in kinds:
        return 'graph'
    if is_graph or (is_graph is None and 'graph' in kinds):
        raise ValueError(
            f'{path} looks like a table. If it is a graph, pass --format edgelist or adjlist, and '
            'no model of words; if it is sentences, --format text'
        )
    return 'text'


def is_edge_list(path: str, encoding: str | None = None) -> bool | None:
    """``None`` for rows that could be edges as well as short sentences."""
    from pyg_csc.io.edge_columns import names_ends
    from pyg_csc.io.edge_list import KONECT, OTHER_FORMAT, plain_text
    from pyg_csc.io.table import is_number

    if format_suffix(path) in _EDGE_LISTS or not Path(path).is_file():  # A pipe is read only once.
        return format_suffix(path) in _EDGE_LISTS
    with read_chars(path, encoding, errors='replace') as file:
        text = plain_text(file.read(1 << 16))
    lines = [line.strip() for line in text.splitlines()[:100] if re.match(r'\s*[\w",]', line)]
    rows = [re.split(r'[\s,;]+', line) for line in lines]
    is_headed = rows and len(rows[0]) < 12 and names_ends(rows[0][:2])
    if is_headed or KONECT.match(text) or OTHER_FORMAT.match(text):
        return True
    lines, rows = lines[1:] or lines, rows[1:] or rows  # The first may be a header.
    if not rows or any(re.search(r'\s\S*[a-z][.!?]$', line) for line in lines):
        return False
    widths, marks = set(map(len, rows)), {tuple(map(line.count, '\t,;')) for line in lines}
    are_numbers = all(is_number(field) for row in rows for field in row)
    is_weighted = min(widths) > 2 and all(is_number(field) for row in rows for field in row[2:])
    is_marked = (len(marks) == 1 and any(*marks)) or all('\t' in line for line in lines)
    if len(widths) == 1 and (widths <= {2, 3, 4} if are_numbers else is_weighted):
        return True
    if widths == {2} and is_marked:
        return True
    is_even = len(widths) == 1 and 1 < max(widths) < 6
    return None if rows[1:] and (is_even or are_numbers or is_marked) else False


def read(path: str, kind: str, options: dict[str, Any]) -> tuple[Any, str]:
    """The input, and a few words on its size."""
    return {'text': _read_text, 'images': _read_images}.get(kind, _read_graph)(path, options)


def _read_text(path: str, options: dict[str, Any]) -> tuple[Any, str]:
    from pyg_csc.io.tokenizers import load_tokenizer

    settings = given(options, *OPTIONS['text'])
    if settings.get('tokenizer', '').lower().endswith('.json'):
        settings['tokenizer'] = load_tokenizer(settings['tokenizer'])
    if is_tokenized(path):
        shared.refuse(options, settings, 'a text that is already tokenised')
        corpus = csc.data.Corpus.load(path)
    else:
        corpus = csc.io.read_text(path, keep=options.get('known', ()), **settings)
    summary = f'{corpus.num_tokens:,} tokens of {len(corpus.vocab):,} words'
    log.info(f'{path}: text; {summary}')
    return corpus, summary


def _read_graph(path: str, options: dict[str, Any]) -> tuple[Any, str]:
    from pyg_csc.data.word2vec_format import SEPARATORS, check_keys

    data, *others = graphs.read_graphs([path], options)[0]
    if others:
        raise ValueError(
            f'{path} holds {len(others) + 1:,} graphs, and vectors are learned for one'
        )
    if options['underscores'] and 'node_names' in data:
        data.node_names = [SEPARATORS.sub('_', name) for name in data.node_names]
    check_keys(data.get('node_names', ()), remedy='--underscores writes them as _')
    kind = 'weighted ' * (data.edge_weight is not None) + 'directed edges'
    return data, f'{data.num_nodes:,} nodes and {data.num_edges:,} {kind}'


def _read_images(path: str, options: dict[str, Any]) -> tuple[Any, str]:
    from pyg_csc.data.images import as_images

    images = as_images(path)
    log.info(f'{path}: {len(images):,} images')
    return images, f'{len(images):,} images'
