"""The files of a run directory."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from finmr.runs.summary import RunSummary
from finmr.support.errors import FinmrError

RUN_FORMAT_VERSION = 2

SUMMARY_FILE = "summary.json"
SPEC_FILE = "spec.toml"
REPORT_FILE = "report.html"
REJECTED_ROWS_FILE = "rejected.csv"


def get_model_path(directory: Path, name: str) -> Path:
    return directory / "models" / f"{name}.json"


def get_default_model_name(summary: Mapping[str, Any]) -> str:
    """A version 1 run scores with its best model."""
    if "best_model" not in summary:
        raise FinmrError("The run holds a selection and no models. Use `finmr run`.")
    return summary.get("default_model", summary["best_model"])


def load_summary(directory: str | os.PathLike[str]) -> RunSummary:
    """Later versions only add keys, so a summary of an earlier version is returned unchanged."""
    path = Path(directory, SUMMARY_FILE).absolute()
    if not path.is_file():
        raise FinmrError(f"{directory} is not a run directory: it has no {SUMMARY_FILE}.")
    try:
        summary = json.loads(path.read_bytes())
        version = int(summary["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise FinmrError(f"{path} is damaged, or is not finmr's: {error}.") from None
    check_format_version(path, version, RUN_FORMAT_VERSION)
    return summary


def check_format_version(path: Path, version: int, latest_version: int) -> None:
    if version < 1:
        raise FinmrError(f"{path} is damaged: there is no format version {version}.")
    if version > latest_version:
        raise FinmrError(
            f"{path} has format version {version}, and this finmr reads up to {latest_version}. "
            "Upgrade finmr to open it."
        )
