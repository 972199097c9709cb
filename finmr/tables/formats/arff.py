"""The header of Weka's ARFF format. Its data section is comma-separated text."""

import re

from finmr.support.errors import FinmrError
from finmr.tables.text.records import Dialect

_START = re.compile(r"(?:\s|%[^\n]*)*+@relation\b", re.IGNORECASE)
_DATA = re.compile(r"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)"|([^\s{]+))""",
    re.IGNORECASE | re.MULTILINE,
)


def is_arff(text: str) -> bool:
    return _START.match(text) is not None


def read_arff_header(text: str, source: str) -> tuple[list[str], int, Dialect]:
    """The attributes' names, the number of lines before the data, and the data's dialect."""
    data = _DATA.search(text)
    if data is None:
        raise FinmrError(f"{source} starts as an ARFF file but has no @data line near its top.")
    header, body = text[: data.end()], text[data.end() :]
    if re.search(r"^[ \t]*\{", body, re.MULTILINE):
        raise FinmrError(f"{source} is sparse ARFF. Save it as dense ARFF or as CSV.")
    names = ["".join(groups).replace("\\'", "'") for groups in _ATTRIBUTE.findall(header)]
    quote = re.search(r"""^(?:[^%\n].*?,)?? *(['"])""", body, re.MULTILINE)
    return names, header.count("\n"), Dialect(",", quote[1] if quote else "'", padded=True)
