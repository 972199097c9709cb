"""The file format options of every command that reads a table."""

import functools
from collections.abc import Callable
from typing import Any

import click

from finmr.tables.options import ReadOptions

_NAMED_DELIMITERS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "\\001": "\x01",
    "\\x01": "\x01",
}

_READ_OPTIONS = (
    click.option("--no-header", is_flag=True, help="The first row is data, not column names."),
    click.option(
        "--columns",
        metavar="NAME,...|FILE",
        help="The column names of files without a header, such as Hive's text files.",
    ),
    click.option(
        "--delimiter",
        metavar="CHAR",
        callback=lambda _context, _option, text: _NAMED_DELIMITERS.get(text, text),
        help="The field separator: one character, tab or space.  [default: detected]",
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]"
    ),
    click.option(
        "--encoding", metavar="NAME", help="The text encoding, such as cp1252.  [default: detected]"
    ),
    click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy"]),
        help="Whether 01/02/2024 has the day or the month first.",
    ),
    click.option("--sheet", metavar="NAME", help="The worksheet: a name or a 1-based index."),
)


def add_read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a click command, which receives them as `reading: ReadOptions`."""

    @functools.wraps(command)
    def call_with_read_options(*args: Any, no_header: bool, **kwargs: Any) -> Any:
        keys = ("columns", "delimiter", "decimal", "encoding", "dates", "sheet")
        values = {key: kwargs.pop(key) for key in keys}
        return command(*args, reading=ReadOptions(header=not no_header, **values), **kwargs)

    decorated: Callable[..., Any] = call_with_read_options
    for option in reversed(_READ_OPTIONS):
        decorated = option(decorated)
    return decorated
