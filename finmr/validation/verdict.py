"""The verdict of a validation. A difference counts only if it is material and significant."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from finmr.evaluation.intervals import Z_95
from finmr.evaluation.stability import LARGE_PSI, MODERATE_PSI
from finmr.validation.statistics import (
    CalibrationEntry,
    DevelopmentStatistics,
    FeatureShift,
    compute_level_z,
)

type Verdict = Literal["green", "amber", "red"]

# The smallest material changes for amber and for red.
AUC_DECREASES = 0.02, 0.05
LEVEL_RATIOS = 1.2, 1.5
BLANK_INCREASES = 0.1, 0.3
# Critical z values: for a one-sided p of 0.005, and for the tests of each grade and feature.
_MIN_Z, _MIN_MULTIPLE_Z = 2.6, 3.5
_MULTIPLE_PSI_FACTOR = 1.6


class Cause(TypedDict):
    severity: Verdict
    type: str
    message: str


def find_causes(overall: Mapping[str, Any], development: DevelopmentStatistics) -> list[Cause]:
    """The red causes, then the amber ones. `overall` is the `summarize_group` of all loans."""
    causes = [
        *_check_discrimination(overall, development),
        *_check_calibration(overall, development),
        *_check_score(overall),
    ]
    for shift in overall["features"]:
        causes += _check_feature(shift, min(development.row_count, overall["row_count"]))
    return sorted(causes, key=lambda cause: cause["severity"] != "red")


def get_verdict(causes: list[Cause]) -> Verdict:
    return causes[0]["severity"] if causes else "green"


def _make_cause(is_red: bool, cause_type: str, message: str) -> Cause:
    return {"severity": "red" if is_red else "amber", "type": cause_type, "message": message}


def _check_discrimination(
    overall: Mapping[str, Any], development: DevelopmentStatistics
) -> Iterator[Cause]:
    if overall["auc"] is None:
        return
    decrease = development.auc.value - overall["auc"]
    error = (overall["auc_change_interval"][1] + decrease) / Z_95
    if decrease >= AUC_DECREASES[0] and decrease > _MIN_Z * error:
        message = (
            f"The model ranks loans worse: AUC fell from {development.auc.value:.3f} "
            f"to {overall['auc']:.3f}."
        )
        yield _make_cause(decrease >= AUC_DECREASES[1], "discrimination", message)


def _find_level_ratio(
    entry: CalibrationEntry, development: DevelopmentStatistics, event_count: float, min_z: float
) -> float:
    """Observed over expected events if they differ significantly, and otherwise 1.

    After --calibrate-to, any rate between the long-run and the development rate is as expected.
    """
    if entry["event_rate"] is not None and entry["mean_probability"]:
        for sign, choose_bound in (1, max), (-1, min):
            bound = choose_bound(development.level_ratio, 1.0)
            if sign * compute_level_z(entry, bound, event_count) > min_z:
                return entry["event_rate"] / entry["mean_probability"] / bound
    return 1.0


def _check_calibration(
    overall: Mapping[str, Any], development: DevelopmentStatistics
) -> Iterator[Cause]:
    total = overall["calibration"]
    ratio = _find_level_ratio(total, development, development.event_count, _MIN_Z)
    if not 1 / LEVEL_RATIOS[0] < ratio < LEVEL_RATIOS[0]:
        message = (
            f"The default rate is {'higher' if ratio > 1 else 'lower'} than predicted: "
            f"{total['event_rate']:.2%} against {total['mean_probability']:.2%}."
        )
        yield _make_cause(ratio >= LEVEL_RATIOS[1], "level", message)
        return
    for grade in (grade for grade in overall["grades"] if grade["row_count"]):
        event_fraction = grade["mean_probability"] * grade["row_count"]
        event_fraction /= total["mean_probability"] * total["row_count"]
        event_count = development.event_count * event_fraction
        if _find_level_ratio(grade, development, event_count, _MIN_MULTIPLE_Z) >= LEVEL_RATIOS[1]:
            message = (
                f"The default rate of grade {grade['grade']} is higher than predicted: "
                f"{grade['event_rate']:.2%} against {grade['mean_probability']:.2%}."
            )
            yield _make_cause(False, "grade", message)


def _check_score(overall: Mapping[str, Any]) -> Iterator[Cause]:
    # A small table's PSI must pass its limit by more than its sampling noise to be red.
    if overall["psi"] >= max(MODERATE_PSI, overall["psi_threshold"]):
        message = f"The distribution of the scores has shifted (PSI {overall['psi']:.2f})."
        yield _make_cause(overall["psi"] - overall["psi_threshold"] >= LARGE_PSI, "score", message)


def _check_feature(shift: FeatureShift, row_count: float) -> Iterator[Cause]:
    before, after = shift["development_blank_fraction"], shift["blank_fraction"]
    increase, max_error = after - before, math.sqrt(0.5 / row_count)
    if increase >= max(BLANK_INCREASES[0], _MIN_MULTIPLE_Z * max_error):
        message = (
            f"{shift['name']} is blank or unknown in {after:.0%} of the loans, against "
            f"{before:.0%} in development."
        )
        is_red = increase >= BLANK_INCREASES[1] or after > 0.99
        yield _make_cause(is_red, "blank feature", message)
    elif shift["psi"] >= max(LARGE_PSI, _MULTIPLE_PSI_FACTOR * shift["psi_threshold"]):
        effect = (
            "" if shift["points"] is None else f", which is worth {shift['points']:+.1f} points"
        )
        message = (
            f"The distribution of {shift['name']} has shifted (PSI {shift['psi']:.2f}){effect}."
        )
        yield _make_cause(False, "feature", message)
