"""Move a model's probabilities to the event rate of newer loans, as a new run."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from finmr.driver.workspace import open_workspace
from finmr.evaluation.calibration import Calibration
from finmr.evaluation.histogram import ScoreHistogram
from finmr.export.scorecard import build_scorecard
from finmr.models.predictor import compute_log_odds
from finmr.models.registry import SCORECARD_MODEL
from finmr.runs import results_database
from finmr.runs.directory import REPORT_FILE, SPEC_FILE, SUMMARY_FILE, get_model_path
from finmr.runs.model_file import save_model
from finmr.runs.partition_file import PARTITION_FILE
from finmr.runs.summary import RunSummary
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.support.codec import format_json_document
from finmr.support.errors import FinmrError
from finmr.support.files import StrPath, add_path_to_write_errors


def write_recalibrated_run(
    run_directory: Path,
    summary: RunSummary,
    model: CalibratedModel,
    outcomes: ScoreHistogram,
    report: str,
    output: StrPath,
    database: StrPath | None,
) -> None:
    """The new run holds `model` alone, and `report` as the evidence for the change."""
    if not outcomes.has_both_classes:
        raise FinmrError("--recalibrate needs the outcomes of both events and non-events.")
    model, point_change = shift_model(model, outcomes)
    changes = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "options": summary["options"] | {"calibrate_to": None},
        "best_model": model.name,
        "default_model": model.name,
        "models": {model.name: summary["models"][model.name]},
        "scorecard": build_scorecard(model) if model.name == SCORECARD_MODEL else None,
        "recalibration": {"run": str(run_directory), "points": point_change},
    }
    text = format_json_document({**summary, **changes})
    with open_workspace(output, "recalibrated", False, print) as workspace:
        workspace.start_attempt(None)
        with add_path_to_write_errors(workspace.output):
            path = get_model_path(workspace.result, model.name)
            path.parent.mkdir()
            save_model(model, path)
            (workspace.result / SUMMARY_FILE).write_bytes(text)
            (workspace.result / REPORT_FILE).write_text(report, "utf-8")
            for name in SPEC_FILE, PARTITION_FILE:
                if (run_directory / name).exists():
                    shutil.copy(run_directory / name, workspace.result)
        workspace.publish_result()
    results_database.record_run(msgspec.json.decode(text), workspace.output, database)


def shift_model(model: CalibratedModel, outcomes: ScoreHistogram) -> tuple[CalibratedModel, int]:
    """Every loan's score changes by one whole number of points, which is returned too."""
    points_per_log_odds = model.scaling.points_per_log_odds
    weights, log_odds = outcomes.weights.sum(0), compute_log_odds(outcomes.scores, smoothing=1e-15)
    exact = Calibration(0, 1).shift_to_rate(log_odds, weights, outcomes.event_rate)
    point_change = -round(exact.offset * points_per_log_odds)
    shift = Calibration(-point_change / points_per_log_odds, 1)
    edges = shift.compute_probabilities(
        compute_log_odds(model.baseline.score_edges, smoothing=1e-15)
    )
    return replace(
        model,
        calibration=replace(model.calibration, offset=model.calibration.offset + shift.offset),
        baseline=replace(model.baseline, score_edges=edges),
    ), point_change
