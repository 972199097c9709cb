"""Count the levels of a category, with the spellings of each level merged."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from finmr.tables.column import Column
from finmr.tables.names import normalize_text


def find_canonical_forms(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each normalized string to its most frequent spelling."""
    canonical_forms: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        canonical_forms.setdefault(normalize_text(text), text)
    return canonical_forms


def merge_canonical_forms(counts: Mapping[str, int]) -> dict[str, int]:
    """Row counts by canonical form, in descending order. `YES` and `yes` count as one."""
    canonical_forms, merged = find_canonical_forms(counts), Counter[str]()
    for text, count in counts.items():
        merged[canonical_forms[normalize_text(text)]] += count
    return dict(sorted(merged.items(), key=lambda item: (-item[1], normalize_text(item[0]))))


def count_strings(column: Column, frequencies: np.ndarray | None = None) -> dict[str, int]:
    """`merge_canonical_forms` of a column, each of whose cells stands for `frequencies` rows."""
    if column.string_codes is None:
        return {}
    totals = np.bincount(column.string_codes + 1, frequencies, len(column.strings) + 1)[1:]
    return merge_canonical_forms(
        {text: int(total) for text, total in zip(column.strings, totals, strict=True) if total}
    )
