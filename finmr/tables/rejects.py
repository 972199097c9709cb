"""Rows that are read but not used, and the limit on their fraction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from finmr.support.errors import FinmrError

WRONG_FIELD_COUNT = "wrong field count"
TOTAL_LINE = "total line"
NO_LABEL = "no label"

MAX_REJECTED_FRACTION = 0.01
MAX_EXCERPT_LENGTH = 200
_MAX_LISTED_EXAMPLES = 3


@dataclass(frozen=True)
class RejectedRow:
    line: int
    reason: str
    text: str


def check_rejected_rows(
    counts_by_reason: Mapping[str, int],
    read_row_count: int,
    first_examples: Sequence[tuple[str, RejectedRow]],
    limit: float = MAX_REJECTED_FRACTION,
) -> None:
    """Raise if more than `limit` of the rows were rejected. Total lines do not count.

    `read_row_count` includes the rejected rows. Each example is a file's name and a rejected row
    whose `line` counts from the top of that file.
    """
    error_counts = {
        reason: count
        for reason, count in counts_by_reason.items()
        if count and reason != TOTAL_LINE
    }
    rejected_count = sum(error_counts.values())
    row_count = read_row_count - counts_by_reason.get(TOTAL_LINE, 0)
    if not rejected_count or rejected_count / row_count <= limit:
        return
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in error_counts.items())
    examples = [
        f"  {path}, line {row.line}: {row.reason}" + (f": {row.text[:80]!r}" if row.text else "")
        for path, row in first_examples
        if row.reason != TOTAL_LINE
    ]
    summary = (
        f"{rejected_count:,} of {row_count:,} rows cannot be used ({reasons}), which is over the "
        f"limit of {limit * 100:g}%. Correct or remove them."
    )
    raise FinmrError("\n".join([summary, *examples[:_MAX_LISTED_EXAMPLES]]))
