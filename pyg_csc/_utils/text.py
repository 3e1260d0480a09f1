"""Text for reports. A user's text stays text, in a terminal and in a spreadsheet."""


def counted(count: int, noun: str) -> str:
    """The count with its noun, in the plural where it needs one."""
    return f'{count:,} {noun}' + ('' if count == 1 else 'es' if noun.endswith('s') else 's')


def printable(text: str) -> str:
    """Control characters as their escapes, so that they cannot steer a terminal."""
    return ''.join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def as_text(cell: str) -> str:
    """What a spreadsheet would run as a formula gets a leading apostrophe."""
    return "'" + cell if cell.lstrip().startswith(tuple('=+-@')) else cell
