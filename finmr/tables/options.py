"""Options that describe the input files. None means that the value is detected."""

import codecs
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from finmr.support.errors import FinmrError
from finmr.tables.limits import MAX_ROW_BYTES

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    """`columns` names the fields of files without a header.

    It also accepts what `--columns` does: comma-separated names, or the path of a file of names.
    """

    header: bool = True
    delimiter: str | None = None  # one character; a space matches any run of spaces and tabs
    decimal: str | None = None  # "." or ","
    encoding: str | None = None
    dates: DateOrder | None = None
    sheet: str | None = None  # a name, or a 1-based index
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        columns: object = self.columns
        if isinstance(columns, str | os.PathLike):
            columns = _parse_column_names(os.fspath(columns))
        object.__setattr__(self, "columns", tuple(map(str, columns or ())))  # type: ignore[call-overload]


def _parse_column_names(text: str) -> list[str]:
    """A file has comma-separated names, or one on each line, as in the output of `DESCRIBE`."""
    path = Path(text).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113
        if "," not in text:
            raise FinmrError(f"--columns {text!r} is neither a file nor comma-separated names.")
        return [name.strip() for name in text.split(",")]
    with path.open("rb") as file:
        data = file.read(MAX_ROW_BYTES + 1)
    try:
        contents = codecs.decode(data, json.detect_encoding(data)).strip()
    except UnicodeError:
        raise FinmrError(f"--columns {text} is not UTF-8 text. Save it as UTF-8.") from None
    if not contents or len(data) > MAX_ROW_BYTES:
        raise FinmrError(f"--columns {text} must hold column names, and at most 1 MB.")
    # DESCRIBE puts a type after each name, and lists the partition keys again under a comment.
    lines = re.split(r"\n\s*# Partition Information", contents)[0].splitlines()
    if len(lines) == 1:
        return [name.strip(' "') for name in re.split(r"[,;\t\x01]", lines[0])]
    return [name for line in lines if (name := line.split("\t")[0].strip(' ",'))]
