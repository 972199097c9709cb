"""Read the rated rows of a training or validation table into memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from finmr.portfolio.sources import LoanChunk, LoanTable
from finmr.support.errors import FinmrError
from finmr.tables.column import Column
from finmr.tables.rejects import NO_LABEL, RejectedRow, check_rejected_rows
from finmr.tables.schema import ColumnSchema


@dataclass(frozen=True)
class RatedLoans:
    columns: dict[str, Column]
    rating_texts: list[str]
    notes: Counter[str]  # the rejected rows, by reason
    _chunks: list[LoanChunk]
    _source_rows: np.ndarray  # each loan's index among the rows of all chunks

    def format_location(self, row: int) -> str:
        starts = np.cumsum([0, *(len(chunk.keys) for chunk in self._chunks)])
        index = int(np.searchsorted(starts, self._source_rows[row], "right")) - 1
        return self._chunks[index].format_location(self._source_rows[row] - starts[index])


def read_rated_loans(
    table: LoanTable, target: str, schemas: Sequence[ColumnSchema], untyped_names: Sequence[str]
) -> RatedLoans:
    """Raises FinmrError if too many rows are malformed or have no rating."""
    chunks = list(table.iterate_chunks(target, schemas, [target, *untyped_names]))
    rejected: list[tuple[str, RejectedRow]] = []
    for chunk in chunks:
        unrated_lines = chunk.line_numbers[chunk.columns[target].is_missing].tolist()
        unrated = (RejectedRow(line, NO_LABEL, "") for line in unrated_lines)
        rejected += [(chunk.source, row) for row in (*chunk.rejected, *unrated)]
    texts = [text for chunk in chunks for text in chunk.keys]
    rows = np.flatnonzero(
        np.concatenate([[], *(~chunk.columns[target].is_missing for chunk in chunks)])
    )
    counts = Counter(row.reason for _, row in rejected)
    check_rejected_rows(counts, len(rows) + len(rejected), rejected)
    if not len(rows):
        raise FinmrError("The table has no rated loans.")
    first = {row.reason: f"{source}, line {row.line}" for source, row in reversed(rejected)}
    notes = {f"rows rejected, {reason} (first: {first[reason]})": n for reason, n in counts.items()}
    columns = {
        name: Column.from_parts([chunk.columns.pop(name) for chunk in chunks]).take_rows(rows)
        for name in [*(schema.name for schema in schemas), *untyped_names]
    }
    return RatedLoans(columns, [texts[row] for row in rows.tolist()], Counter(notes), chunks, rows)
