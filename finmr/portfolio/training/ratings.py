"""The target column: its distinct ratings, their order, and the check for misspelt ones."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from finmr.encoding.levels import find_canonical_forms
from finmr.support.errors import FinmrError
from finmr.tables.names import normalize_text

MAX_RATINGS = 1_000
# With fewer loans in all, or in the median loan's rating, a rating with one loan is no outlier.
_MIN_LOANS, _MIN_MEDIAN_LOANS = 10, 3
_MAX_LISTED_RATINGS = 5


def factorize_ratings(
    texts: Sequence[str], known_ratings: Sequence[str] = ()
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the sorted ratings, and the index among them of each of `texts`.

    A rating has its spelling in `known_ratings`, or else its most frequent one. The cells are not
    parsed as numbers, because `3-` is a rating and not -3.
    """
    cleaned = {text: _clean_rating(text) for text in set(texts)}
    spellings = find_canonical_forms(Counter(map(cleaned.__getitem__, texts)))
    indices = {key: index for index, key in enumerate(sorted(spellings, key=_get_sort_key))}
    spellings |= {normalize_text(rating): rating for rating in known_ratings}
    labels = {text: indices[normalize_text(rating)] for text, rating in cleaned.items()}
    return tuple(spellings[key] for key in indices), np.array([labels[text] for text in texts])


def check_ratings(
    target: str,
    ratings: Sequence[str],
    labels: np.ndarray,
    allowed_ratings: Iterable[str],
    format_location: Callable[[int], str],
) -> None:
    """Raise FinmrError for too few or too many ratings, or for one that only a single loan has."""
    if not 2 <= len(ratings) <= MAX_RATINGS:
        raise FinmrError(
            f"A portfolio needs 2 to {MAX_RATINGS:,} different ratings, and {target!r} has "
            f"{len(ratings):,}. Check --target."
        )
    counts = np.bincount(labels)
    if len(labels) < _MIN_LOANS or np.median(counts[labels]) < _MIN_MEDIAN_LOANS:
        return
    allowed = {normalize_text(_clean_rating(rating)) for rating in allowed_ratings}
    repeated = [rating for rating, count in zip(ratings, counts, strict=True) if count > 1]
    rows = [
        row
        for row in np.flatnonzero(counts[labels] == 1).tolist()
        if normalize_text(ratings[labels[row]]) not in allowed
    ]
    if not rows:
        return
    lines = [
        f"{target!r} has ratings that only one loan has, which may be misspelt ({len(rows):,}). "
        "Correct them, or confirm them with --allow-ratings RATING,... (allow_ratings in Python)."
    ]
    for row in rows[:_MAX_LISTED_RATINGS]:
        rating = ratings[labels[row]]
        similar = difflib.get_close_matches(rating, repeated, n=1)
        suggestion = f". Did you mean {similar[0]!r}?" if similar else ""
        lines.append(f"  {format_location(row)}: {rating!r}{suggestion}")
    raise FinmrError("\n".join(lines))


def _clean_rating(text: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(text.split()))


def _get_sort_key(text: str) -> tuple[str, str]:
    """Natural order: 2 sorts before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text
