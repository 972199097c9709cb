"""Columns whose own values reveal the outcome."""

import numpy as np

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.training_rows import TrainingRows, compute_separation
from finmr.spec.exclusions import DropReason, Exclusion

_MIN_PRECISION = 0.9
_MIN_LIKELIHOOD_RATIO = 100
_MIN_EVENT_COVERAGE = 0.02
_MAX_P_VALUE = 1e-6
_MIN_EXPECTED_EVENTS = 30
_MIN_SEPARATION = 0.99
# In fewer rows, a strong valid feature can separate the classes by chance.
_MIN_SEPARATION_ROWS = 400
_MIN_SEPARATION_CLASS_ROWS = 10
_MIN_PURE_PRECISION = 0.995
_MIN_PURE_COVERAGE = 0.1
_MAX_ADJACENT_RATE = 0.5
_ADJACENT_ROW_COUNT = 30
_MIN_LEVEL_EVENTS = 15


def find_one_sided_values(candidate: Candidate, rows: TrainingRows) -> Exclusion | None:
    """A column that keeps its initial value, such as 0 or missing, in one of the classes."""
    counts = rows.count_values(candidate)
    totals = counts.sum(1)
    if not totals.all():
        return None
    non_events, events = totals - _count_initial_values(candidate, counts, 0)
    if (
        events >= _MIN_PRECISION * (events + non_events)
        and events / totals[1] >= _MIN_EVENT_COVERAGE
        and events / totals[1] >= _MIN_LIKELIHOOD_RATIO * non_events / totals[0]
        and (events - non_events) * np.log(totals[1] / totals.sum()) < np.log(_MAX_P_VALUE)
    ):
        return _make_event_values_exclusion(events / totals[1])

    # A valid flag or grade can be free of events, so this direction needs an amount or a date.
    non_events, events = totals - _count_initial_values(candidate, counts, 1)
    expected_events = totals[1] * non_events / totals[0]
    if (
        len(candidate.numbers) > 10
        and expected_events >= max(_MIN_EXPECTED_EVENTS, 0.1 * totals[1])
        and events <= expected_events / _MIN_LIKELIHOOD_RATIO
    ):
        detail = f"{non_events / totals[0]:.0%} of non-events have values that events lack"
        return Exclusion(DropReason.AFTER_OUTCOME, detail)
    return None


def find_label_copy(candidate: Candidate, rows: TrainingRows) -> Exclusion | None:
    """A column that separates the classes almost perfectly, such as a detailed status."""
    counts = rows.count_values(candidate)
    if counts.sum() < _MIN_SEPARATION_ROWS or counts.sum(1).min() < _MIN_SEPARATION_CLASS_ROWS:
        return None
    if candidate.schema.type == "category":
        # Ordering levels by their own event rate overfits unless each level has many events.
        if 5 * np.count_nonzero(counts[1]) > counts[1].sum():
            return None
        order = np.argsort(counts[1] / np.maximum(counts.sum(0), 1e-9))
        separation = compute_separation(counts[:, order])
    else:
        separation = max(map(compute_separation, (counts, np.roll(counts, -1, axis=1))))
    if separation < _MIN_SEPARATION:
        return None
    return Exclusion(DropReason.AFTER_OUTCOME, f"it alone has AUC {separation:.3f}")


def find_event_only_values(candidate: Candidate, rows: TrainingRows) -> Exclusion | None:
    """Levels, or a range at one end, that only events have, such as days past due above 90.

    A valid feature approaches certainty gradually, so the adjacent values must be far from it.
    """
    counts = rows.count_values(candidate)
    non_event_count, event_count = counts.sum(1)
    if counts.sum() < _MIN_SEPARATION_ROWS or event_count > non_event_count:
        return None
    min_event_count = max(_MIN_EXPECTED_EVENTS, _MIN_PURE_COVERAGE * event_count)
    if candidate.schema.type == "category":
        # Small levels are pure by chance.
        counts = counts[:, counts[1] >= _MIN_LEVEL_EVENTS]
        orderings = [counts[:, np.argsort(counts[0] / counts.sum(0), kind="stable")]]
    elif candidate.is_integer or counts[0].max() >= non_event_count / 2:
        counts = counts[:, 1 : len(candidate.numbers) + 1]
        orderings = [counts, counts[:, ::-1]]
    else:
        return None  # the range of a valid measurement can end abruptly in one class
    for ordered in orderings:
        events, sizes = np.cumsum([ordered[1], ordered.sum(0)], axis=1)
        pure_indices = np.flatnonzero((events >= _MIN_PURE_PRECISION * sizes) & (ordered[0] == 0))
        if not len(pure_indices) or events[end := pure_indices[-1]] < min_event_count:
            continue
        stop = min(np.searchsorted(sizes, sizes[end] + _ADJACENT_ROW_COUNT), len(sizes) - 1)
        if events[stop] - events[end] <= _MAX_ADJACENT_RATE * (sizes[stop] - sizes[end]):
            return _make_event_values_exclusion(events[end] / event_count)
    return None


def _make_event_values_exclusion(event_fraction: float) -> Exclusion:
    detail = f"{event_fraction:.0%} of events have values that non-events lack"
    return Exclusion(DropReason.AFTER_OUTCOME, detail)


def _count_initial_values(candidate: Candidate, counts: np.ndarray, class_index: int) -> np.ndarray:
    """By class, the rows that hold the mode of `class_index`. Zero and missing count as one."""
    is_initial = np.zeros(counts.shape[1], bool)
    is_initial[[0, *(1 + np.flatnonzero(candidate.numbers == 0))]] = True
    mode = counts[class_index].argmax()
    if is_initial[mode] and counts[class_index, mode] < 0.98 * counts[class_index].sum():
        return counts[:, is_initial].sum(1)
    return counts[:, mode]
