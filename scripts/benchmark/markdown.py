"""Markdown output for the benchmarks."""

from collections.abc import Iterable, Sequence


def print_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print an aligned table whose first column is left-aligned and the others right-aligned."""
    lines = [header, *rows]
    first_width, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first_width, *(":".rjust(width, "-") for width in widths)])
    for label, *cells in lines:
        padded_cells = map(str.rjust, cells, widths, strict=True)
        print("|", " | ".join([label.ljust(first_width), *padded_cells]), "|")
    print(flush=True)
