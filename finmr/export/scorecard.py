"""The logistic model as a points scorecard. More points mean a lower risk."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from finmr.models.linear import LinearPredictor
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.spec.scaling import ScorecardScaling
from finmr.tables import arrays
from finmr.tables.writing import format_csv


def _snap_to_integers(values: Any) -> Any:
    """Whole points stay whole, despite the rounding errors of the conversion."""
    return np.where(np.abs(values - np.round(values)) < 1e-9, np.round(values), values) + 0.0


def compute_bin_points(model: CalibratedModel, scaling: ScorecardScaling) -> list[np.ndarray]:
    assert isinstance(model.predictor, LinearPredictor)
    points_per_score = -scaling.points_per_log_odds * model.calibration.slope
    pairs = zip(model.binned_features, model.predictor.effects, strict=True)
    return [_snap_to_integers(points_per_score * effects[b.first_codes]) for b, effects in pairs]


def build_scorecard(
    model: CalibratedModel, scaling: ScorecardScaling | None = None
) -> dict[str, Any]:
    """A loan's score is `base_points` plus the points of its bin in each feature.

    The points are whole numbers on the model's own scale, which is the default, and are converted
    exactly to any other. Under the linear transform a number adds `points_per_unit` x (number -
    `mean`), after it is clipped to `low` and `high`.
    """
    linear, calibration, scaling = model.predictor, model.calibration, scaling or model.scaling
    assert isinstance(linear, LinearPredictor)
    points_per_score = -scaling.points_per_log_odds * calibration.slope
    base_points = scaling.convert_to_points(
        calibration.offset + calibration.slope * linear.intercept
    )
    features = []
    terms = zip(
        model.binned_features, compute_bin_points(model, scaling), linear.slopes, strict=True
    )
    for binned, points, slope in terms:
        bins = list(zip(binned.format_bin_labels(), points, strict=True))
        entry: dict[str, Any] = {"name": binned.name}
        if slope and (standardization := binned.feature.standardization):
            bins = [*bins[: binned.interval_bins[0]], ("any number", bins[-1][1])]
            entry["line"] = {
                "points_per_unit": points_per_score * slope / standardization.deviation,
                "mean": standardization.mean,
                "low": standardization.low,
                "high": standardization.high,
            }
        features.append(entry | {"bins": [{"bin": n, "points": float(p)} for n, p in bins]})
    cutoff = min(max(model.cutoff, 1e-12), 1 - 1e-12)
    return {
        "base_score": scaling.base_score,
        "base_odds": scaling.base_odds,
        "points_to_double": scaling.points_to_double,
        "base_points": float(_snap_to_integers(base_points)),
        "cutoff_points": scaling.convert_to_points(math.log(cutoff / (1 - cutoff))),
        "features": features,
    }


def format_scorecard_csv(scorecard: dict[str, Any]) -> bytes:
    rows = [("(base)", "", scorecard["base_points"])]
    for feature in scorecard["features"]:
        rows += [(feature["name"], entry["bin"], entry["points"]) for entry in feature["bins"]]
        if line := feature.get("line"):
            label = "for each unit above {mean:.10g}, within {low:.10g} to {high:.10g}"
            rows.append((feature["name"], label.format(**line), line["points_per_unit"]))
    names, bins, points = zip(*rows, strict=True)
    columns = map(arrays.make_string_array, (names, bins, [f"{value:.6g}" for value in points]))
    table = pa.Table.from_arrays(list(columns), ["feature", "bin", "points"])
    return format_csv(table, header=True)
