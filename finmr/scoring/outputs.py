"""The columns of the scores, which files, frames, single loans and exports share."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from finmr.scoring.calibrated_model import CalibratedModel
from finmr.support.errors import FinmrError

# A model with fewer terms leaves the last reasons blank.
MAX_REASONS = 20


@dataclass(frozen=True)
class ScoreOutputs:
    """What to add to `prediction` and `probability`."""

    reason_count: int = 0
    points: bool = False
    grades: bool = False

    def list_columns(self, model: CalibratedModel, keep: Sequence[str] = ()) -> list[str]:
        max_reason_count = max(MAX_REASONS, len(model.term_features))
        if not 0 <= self.reason_count <= max_reason_count:
            raise FinmrError(f"--reasons must be from 0 to {max_reason_count}.")
        reasons = [f"reason_{n + 1}" for n in range(self.reason_count)]
        texts = [] if model.reason_names is None else [f"{name}_text" for name in reasons]
        optional = ["points"] * self.points + ["grade"] * self.grades
        added = ["prediction", "probability", *optional, *reasons, *texts]
        for name in set(keep) & set(added):
            raise FinmrError(f"Cannot keep {name!r}: the scores have a column of that name.")
        return [*keep, *added]


def compute_points_coefficients(model: CalibratedModel) -> tuple[float, float]:
    """The offset and slope from a predictor's score to points. Whole points stay whole."""
    offset = model.scaling.convert_to_points(model.calibration.offset)
    slope = -model.scaling.points_per_log_odds * model.calibration.slope
    offset, slope = (float(round(x)) if abs(x - round(x)) < 1e-9 else x for x in (offset, slope))
    return offset, slope


def parse_labels(model: CalibratedModel) -> list[Any]:
    """The non-event and event labels. Numbers and booleans get the type that a frame would hold."""
    labels = [model.target.non_event_label, model.target.event_label]
    if all(re.fullmatch(r"(?i)true|false|-?(0|[1-9]\d*)(\.\d+)?", label) for label in labels):
        return [json.loads(label.lower()) for label in labels]
    return labels
