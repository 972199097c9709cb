"""The statistical assessments that the report and the terminal summary state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from finmr.evaluation.stability import DriftLevel
from finmr.report.formatting import format_percent

Summary = Mapping[str, Any]

# With fewer, the 95% interval of a typical AUC is over 0.2 wide.
_MIN_TEST_CLASS_ROWS = 20


def classify_selection_cost(cost: Mapping[str, Any]) -> str:
    """Compare the selected features' test AUC with that of all features, at the 95% level."""
    lower, upper = cost["cost_interval"]
    if lower <= 0 <= upper or not round(cost["cost"], 3):
        return "not significantly different"
    return "worse" if cost["cost"] > 0 else "better"


@dataclass(frozen=True)
class ModelAssessment:
    """The default model's test result relative to the others. The lists hold model names."""

    models_above_chance: list[str]
    better_models: list[str]
    similar_models: list[str]
    models_by_sample_size: dict[int, list[str]]
    is_table_sampled: bool

    @staticmethod
    def from_summary(summary: Summary) -> ModelAssessment:
        models, final_fit_row_count = summary["models"], summary["evaluation"]["final_fit_rows"]
        others = {
            n: m["auc_lead_interval"] for n, m in models.items() if n != summary["default_model"]
        }
        models_by_sample_size: dict[int, list[str]] = {}
        for name, model in models.items():
            if model["training_rows"] < final_fit_row_count:
                models_by_sample_size.setdefault(model["training_rows"], []).append(name)
        return ModelAssessment(
            models_above_chance=[n for n, m in models.items() if m["auc_interval"][0] > 0.5],
            better_models=[n for n, (lower, _) in others.items() if lower > 0],
            similar_models=[n for n, (lower, upper) in others.items() if lower <= 0 <= upper],
            models_by_sample_size=models_by_sample_size,
            # The final fit excludes the validation rows only if the table exceeds the sample.
            is_table_sampled=final_fit_row_count == summary["rows"]["train"],
        )


def format_small_sample_warning(summary: Summary) -> str:
    """A warning if the test rows hold too few of a class to measure a model, or else ""."""
    evaluation = summary["evaluation"]
    event_count = evaluation["test_events"]
    count, noun = min((event_count, "event"), (evaluation["test_rows"] - event_count, "non-event"))
    if count >= _MIN_TEST_CLASS_ROWS:
        return ""
    return (
        f"The test rows hold only {count} {noun}{'s' * (count != 1)}, too few to measure or rank "
        "the models. Go by the intervals: another split could give very different figures."
    )


def list_stability_warnings(summary: Summary) -> list[str]:
    """One sentence for each significant change between the validation rows and the test rows."""
    stability, drift, warnings = summary["stability"], summary["drift"], []
    model = summary["models"][summary["default_model"]]
    before, after = stability["validation_event_rate"], stability["test_event_rate"]
    predicted = stability["predicted_event_rate"]
    if stability["has_auc_decreased"]:
        warnings.append(
            f"AUC fell from {model['validation_auc']:.3f} in validation to {model['auc']:.3f} on "
            "the test rows."
        )
    if stability["has_event_rate_changed"]:
        warnings.append(
            f"The event rate {'rose' if after > before else 'fell'} from {format_percent(before)} "
            f"in validation to {format_percent(after)} on the test rows."
        )
    if stability["is_miscalibrated"]:
        warnings.append(
            f"The model {'under' if predicted < after else 'over'}estimates the event rate of the "
            f"test rows: it predicted {format_percent(predicted)}, and {format_percent(after)} "
            "was observed."
        )
    if drift["score_level"] in (DriftLevel.MODERATE, DriftLevel.LARGE):
        warnings.append(
            f"The score distribution shows a {drift['score_level']} (PSI {drift['score']:.3f})."
        )
    return warnings
