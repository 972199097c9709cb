"""The tables of the results database, and a run's rows in them. See docs/formats.md."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from finmr.runs.directory import get_default_model_name
from finmr.support.database import DatabaseFormat

type DatabaseRow = dict[str, Any]
# One run's rows by table name, without `run_id`.
RunRows = dict[str, list[DatabaseRow]]

_VERSION_1 = """
CREATE TABLE runs (
    run_id INTEGER PRIMARY KEY AUTOINCREMENT,
    created TEXT NOT NULL,
    folder TEXT NOT NULL,
    finmr_version TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    target TEXT NOT NULL,
    positive TEXT NOT NULL,
    rows_read INTEGER NOT NULL,
    rows_train INTEGER NOT NULL,
    rows_validation INTEGER NOT NULL,
    rows_test INTEGER NOT NULL,
    rows_rejected INTEGER NOT NULL,
    best_model TEXT,
    jobs INTEGER NOT NULL,
    seconds REAL NOT NULL
);
CREATE TABLE inputs (
    run_id INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    is_test INTEGER NOT NULL,
    PRIMARY KEY (run_id, position)
);
CREATE TABLE options (
    run_id INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    value,
    PRIMARY KEY (run_id, name)
);
CREATE TABLE features (
    run_id INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    rank INTEGER,
    su REAL,
    iv REAL,
    gain REAL,
    is_suspicious INTEGER NOT NULL,
    left_out TEXT,
    PRIMARY KEY (run_id, name)
);
CREATE TABLE subsets (
    run_id INTEGER NOT NULL REFERENCES runs,
    size INTEGER NOT NULL,
    last_feature TEXT NOT NULL,
    auc REAL,
    accuracy REAL,
    PRIMARY KEY (run_id, size)
);
CREATE TABLE models (
    run_id INTEGER NOT NULL REFERENCES runs,
    model TEXT NOT NULL,
    auc REAL,
    auc_low REAL,
    auc_high REAL,
    gini REAL,
    ks REAL,
    average_precision REAL,
    brier REAL,
    accuracy REAL,
    precision REAL,
    recall REAL,
    f1 REAL,
    cutoff REAL,
    validation_auc REAL,
    training_rows INTEGER NOT NULL,
    PRIMARY KEY (run_id, model)
);
CREATE TABLE stages (
    run_id INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    is_job INTEGER NOT NULL,
    seconds REAL NOT NULL,
    rows INTEGER,
    resumed INTEGER NOT NULL,
    PRIMARY KEY (run_id, position)
);
"""

# In version 1, the best model was the default one, and it read every selected feature.
_VERSION_2 = """
ALTER TABLE runs ADD COLUMN default_model TEXT;
UPDATE runs SET default_model = best_model;
ALTER TABLE features ADD COLUMN is_used INTEGER NOT NULL DEFAULT 0;
UPDATE features SET is_used = rank IS NOT NULL;
CREATE TABLE validations (
    validation_id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_created TEXT NOT NULL,
    run_fingerprint TEXT NOT NULL,
    run_directory TEXT NOT NULL,
    created TEXT NOT NULL,
    directory TEXT NOT NULL,
    model TEXT NOT NULL,
    verdict TEXT NOT NULL,
    causes TEXT NOT NULL,
    row_count INTEGER NOT NULL,
    auc REAL,
    psi REAL NOT NULL,
    event_rate REAL,
    mean_probability REAL
);
"""

RESULTS_FORMAT = DatabaseFormat(
    name="results database",
    application_id=int.from_bytes(b"fmrR"),
    migrations=(_VERSION_1, _VERSION_2),
)

TABLE_NAMES = ("runs", "inputs", "options", "features", "subsets", "models", "stages")

_RUN_FIELDS = ("created", "finmr_version", "fingerprint", "target", "positive", "jobs", "seconds")
_ROW_COUNT_KEYS = ("read", "train", "validation", "test", "rejected")
_MODEL_FIELDS = (
    *("auc", "gini", "ks", "average_precision", "brier", "accuracy", "precision", "recall", "f1"),
    *("cutoff", "validation_auc", "training_rows"),
)


def convert_summary_to_rows(
    summary: Mapping[str, Any], run_directory: str | os.PathLike[str]
) -> RunRows:
    run = {
        **_get_fields(summary, *_RUN_FIELDS),
        **{f"rows_{key}": summary["rows"][key] for key in _ROW_COUNT_KEYS},
        "folder": _format_path(run_directory),
        "best_model": summary.get("best_model"),
        "default_model": get_default_model_name(summary) if summary.get("models") else None,
    }
    return {
        "runs": [run],
        "inputs": [
            {"position": position, **_get_fields(file, "name", "bytes", "is_test")}
            for position, file in enumerate(summary["inputs"], 1)
        ],
        "options": list(_make_option_rows(summary["options"])),
        "features": _make_feature_rows(summary, run["default_model"]),
        "subsets": [
            {
                **_get_fields(subset, "size", "auc", "accuracy"),
                "last_feature": summary["search"][subset["size"] - 1]["feature"],
            }
            for subset in summary.get("subsets", [])
        ],
        "models": [
            {
                "model": name,
                **_get_fields(model, *_MODEL_FIELDS),
                **dict(zip(("auc_low", "auc_high"), model["auc_interval"], strict=True)),
            }
            for name, model in summary.get("models", {}).items()
        ],
        "stages": [
            {
                "position": position,
                **_get_fields(stage, "name", "is_job", "seconds", "rows", "resumed"),
            }
            for position, stage in enumerate(summary["stages"], 1)
        ],
    }


def _get_fields(source: Mapping[str, Any], *names: str) -> DatabaseRow:
    return {name: source[name] for name in names}


def convert_validation_to_row(
    summary: Mapping[str, Any], validation: Mapping[str, Any], directory: str | os.PathLike[str]
) -> DatabaseRow:
    """The run is identified by its time and fingerprint, which survive a move of its directory."""
    return {
        "run_created": summary["created"],
        "run_fingerprint": summary["fingerprint"],
        "run_directory": _format_path(validation["run"]),
        "directory": _format_path(directory),
        "causes": " ".join(cause["message"] for cause in validation["causes"]),
        **_get_fields(validation, "created", "model", "verdict", "row_count", "auc", "psi"),
        **_get_fields(validation["calibration"], "event_rate", "mean_probability"),
    }


def _format_path(path: str | os.PathLike[str]) -> str:
    return os.fsencode(Path(path).absolute()).decode(errors="backslashreplace")


def _make_option_rows(options: Mapping[str, Any]) -> Iterator[DatabaseRow]:
    """Numbers stay numbers, so that SQL can compare them. A list becomes a JSON array."""
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _make_option_rows(value)
        elif isinstance(value, list | bool):
            yield {"name": name, "value": json.dumps(value, ensure_ascii=False)}
        else:
            yield {"name": name, "value": value}


def _make_feature_rows(summary: Mapping[str, Any], default_model: str | None) -> list[DatabaseRow]:
    """Return a row for each selected feature in rank order, then for every other column.

    `is_used` marks the features that `default_model` reads, or without one the selected features.
    """
    used = summary.get("models", {}).get(default_model, {}).get("features", summary["selected"])
    ranks = {name: rank for rank, name in enumerate(summary["selected"], 1)}
    measures = {feature["name"]: feature for feature in summary["features"]}
    gains = {step["feature"]: step["gain"] for step in summary["search"]}
    return [
        {
            "name": name,
            "rank": ranks.get(name),
            "su": measures.get(name, {}).get("su"),
            "iv": measures.get(name, {}).get("iv"),
            "gain": gains.get(name),
            "is_used": name in used,
            "is_suspicious": name in summary["suspicious"],
            "left_out": summary["dropped"].get(name),
        }
        for name in ranks | measures | summary["dropped"]
    ]
