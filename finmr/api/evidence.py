"""The review tables of a run's summary, as data frames."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from finmr.support.errors import FinmrError


def build_tables(summary: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """The tables that `summary` has the data for, by name."""
    if "default_model" not in summary:
        raise FinmrError("This run has no review tables. Train it with `finmr run` 0.2 or later.")
    scorecard = summary["models"].get("lr", {})
    exclusions = summary["dropped"] | scorecard.get("excluded", {})
    protected = {name: entry["groups"] for name, entry in summary["protected"].items()}
    curves = summary["models"].get("additive", {}).get("curves", {})
    partitions = {
        name: [{"partition": key, **entry} for key, entry in model["partitions"].items()]
        for name, model in summary["models"].items()
        if "partitions" in model
    }
    records = {
        "bins": [
            row
            | {"event_rate": row["event_count"] / row["row_count"] if row["row_count"] else None}
            for row in _flatten_rows(scorecard.get("bins", {}), "feature")
        ],
        "coefficients": [
            {"feature": name, **entry}
            for name, entry in scorecard.get("coefficient_statistics", {}).items()
        ],
        "exclusions": [{"column": name, "reason": reason} for name, reason in exclusions.items()],
        "partitions": _flatten_rows(partitions, "model"),
        "curves": _flatten_rows({name: curve["bins"] for name, curve in curves.items()}, "feature"),
        "strategy": summary["strategy"],
        "segments": summary["segments"],
        "protected": _flatten_rows(protected, "column"),
        "swap_sets": summary["benchmark"] and summary["benchmark"]["swap_sets"],
    }
    return {name: pd.DataFrame(rows) for name, rows in records.items() if rows}


def _flatten_rows(
    rows_by_key: Mapping[str, list[dict[str, Any]]], key_name: str
) -> list[dict[str, Any]]:
    return [{key_name: key, **row} for key, rows in rows_by_key.items() for row in rows]
