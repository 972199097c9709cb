"""Repayments, recognized from their arithmetic and not from their names.

A loan whose repaid amount has reached its principal is not an event. That identifies the two
columns, and the other servicing amounts follow from their relation to the repaid amount.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.training_rows import TrainingRows, compute_separation

_MIN_AMOUNT_VALUES = 10
_PROBE_ROW_COUNT = 64
_RELATIVE_TOLERANCE = 1e-4
_MAX_P_VALUE = 1e-3
_MIN_STATE_SEPARATION = 0.85
_MAX_TOTAL_COUNT = 8


def find_repayment_columns(
    candidates: Mapping[str, Candidate], rows: TrainingRows
) -> dict[str, str]:
    """The evidence against each column that records repayments."""
    amounts = {
        name: np.nan_to_num(rows.get_numbers(candidate))
        for name, candidate in candidates.items()
        if candidate.schema.type == "number"
        and len(candidate.numbers) > _MIN_AMOUNT_VALUES
        and np.isfinite(candidate.numbers).all()
        and candidate.number_counts[candidate.numbers < 0].sum() <= 0.01 * candidate.present_count
    }
    pair = next(
        (
            (principal, repaid)
            for principal, repaid in _find_candidate_pairs(amounts, rows.is_event)
            if _is_repayment(amounts[principal], amounts[repaid], rows)
        ),
        None,
    )
    if pair is None:
        return {}
    principal, repaid = pair
    is_repaid = amounts[repaid] >= amounts[principal] * (1 - _RELATIVE_TOLERANCE)
    state = TrainingRows(rows.indices, is_repaid, rows.weights)
    details = {repaid: f"loans in which it reaches {principal} are not events"}
    for name, values in amounts.items():
        if _predicts_repayment(values, amounts[principal], state):
            details.setdefault(name, f"it shows whether {repaid} has reached {principal}")
    totals = {name: amounts.pop(name) for name in list(details)[:_MAX_TOTAL_COUNT]}
    # The principal is the sum of the repaid and outstanding amounts, and is not a part of them.
    parts = {
        name: values
        for name, values in amounts.items()
        if (values == amounts[principal]).mean() < 0.5
    }
    for name, total in _find_summands(totals, parts):
        details.setdefault(name, f"it is a part of {total}")
    return details


def _find_candidate_pairs(
    amounts: Mapping[str, np.ndarray], is_event: np.ndarray
) -> Iterator[tuple[str, str]]:
    """A loose test on a few rows, which spares most (principal, repaid) pairs the full test."""
    names = sorted(amounts)
    non_event_rows, event_rows = (
        indices[:: len(indices) // _PROBE_ROW_COUNT + 1]
        for indices in (np.flatnonzero(~is_event), np.flatnonzero(is_event))
    )
    non_events = np.array([amounts[name][non_event_rows] for name in names])
    events = np.array([amounts[name][event_rows] for name in names])
    for index, name in enumerate(names):
        if (non_events[index] > 0).mean() < 0.9:
            continue
        lower, upper = (non_events[index] * (1 + sign * _RELATIVE_TOLERANCE) for sign in (-1, 1))
        reached, exceeded = (non_events >= lower).mean(1), (non_events > upper).mean(1)
        is_capped = (reached - exceeded > 0.03) & (exceeded < 0.1)
        is_unreached = (events >= events[index] * (1 - _RELATIVE_TOLERANCE)).mean(1) < 0.5
        for other in np.flatnonzero(is_unreached & (is_capped | (reached > 0.8))):
            yield name, names[other]


def _is_repayment(principal: np.ndarray, repaid: np.ndarray, rows: TrainingRows) -> bool:
    counts = rows.count_classes(repaid >= principal * (1 - _RELATIVE_TOLERANCE), 2)
    non_event_fraction, event_fraction = counts[:, 1] / counts.sum(1)
    if (
        non_event_fraction < 0.1
        or event_fraction > 0.15 * non_event_fraction
        or (principal > 0).mean() < 0.99
        or (repaid <= 2 * principal).mean() < 0.99
    ):
        return False
    # Repaid principal stops exactly at the principal. Payments with interest exceed it, as a
    # collateral's value does, so they must do so for nearly every non-event.
    is_capped = (repaid <= principal * (1 + _RELATIVE_TOLERANCE)).mean() >= 0.99
    is_separated = non_event_fraction >= 0.95
    # The Chernoff bound on so few events among the repaid loans.
    expected = counts[:, 1].sum() / counts.sum()
    divergence = (1 - event_fraction) * np.log((1 - event_fraction) / (1 - expected))
    divergence += event_fraction * np.log(max(event_fraction, 1e-12) / expected)
    is_significant = counts[1].sum() * divergence > -np.log(_MAX_P_VALUE)
    return bool(is_significant and (is_capped or is_separated))


def _predicts_repayment(values: np.ndarray, principal: np.ndarray, state: TrainingRows) -> bool:
    """Whether `values`, as a fraction of the principal, separate the repaid loans from the rest."""
    ratios, codes = np.unique(values / np.maximum(principal, 1e-9), return_inverse=True)
    return compute_separation(state.count_classes(codes, len(ratios))) >= _MIN_STATE_SEPARATION


def _find_summands(
    totals: Mapping[str, np.ndarray], amounts: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, str]]:
    """Each (amount, total) where the amount is part of the difference between two totals."""
    for total, part in permutations(totals, 2):
        remainder = totals[total] - totals[part]
        unused = dict(amounts)
        while unused and (is_open := np.abs(remainder) > 0.02).sum() >= 5:
            open_remainder = remainder[is_open]
            match_fractions = {
                name: (np.abs(values[is_open] - open_remainder) <= 0.02).mean()
                for name, values in unused.items()
            }
            best = max(match_fractions, key=match_fractions.__getitem__)
            if match_fractions[best] < 0.5:
                break
            remainder = remainder - unused.pop(best)
            yield best, total
