"""Record runs in the results database, and read them back."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from finmr.runs.results_schema import (
    RESULTS_FORMAT,
    TABLE_NAMES,
    DatabaseRow,
    RunRows,
    convert_summary_to_rows,
    convert_validation_to_row,
)
from finmr.support.database import create_database, make_damaged_error, open_transaction
from finmr.support.errors import FinmrError

type DatabasePath = str | os.PathLike[str] | None

_DEFAULT_PATH = "~/.finmr/results.db"
_IS_OF_RUN = "run_created = runs.created AND run_fingerprint = runs.fingerprint"
_LIST_VALIDATIONS_QUERY = f"""
SELECT validations.* FROM validations, (SELECT ? AS created, ? AS fingerprint) AS runs
WHERE {_IS_OF_RUN} ORDER BY validation_id
"""
_LIST_RUNS_QUERY = f"""
SELECT runs.*, models.auc,
    (SELECT sum(is_used) FROM features WHERE run_id = runs.run_id) AS feature_count,
    (SELECT verdict FROM validations WHERE {_IS_OF_RUN} ORDER BY validation_id DESC) AS verdict
FROM runs LEFT JOIN models ON models.run_id = runs.run_id AND model = default_model
ORDER BY runs.run_id
"""


def resolve_database_path(database: DatabasePath = None) -> Path:
    path = database or os.environ.get("FINMR_DATABASE") or _DEFAULT_PATH
    # Path.expanduser raises for a user without a home directory, as in many containers.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_database(database: DatabasePath = None) -> None:
    """Create the database if necessary, and raise any error that `record_run` would raise."""
    if (path := _create_missing_database(database)) is None:
        return
    with open_transaction(path, RESULTS_FORMAT, write=True) as connection:
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise make_damaged_error(path, RESULTS_FORMAT, "it is corrupt")
        # Undo any migration, so that a run that is refused later leaves the file unchanged.
        connection.executescript("ROLLBACK; BEGIN")


def record_run(
    summary: Mapping[str, Any], run_directory: str | os.PathLike[str], database: DatabasePath = None
) -> int | None:
    """Insert a run in one transaction, and return its `run_id`.

    Return None, and record nothing, if no database is named and the home directory is not writable.
    """
    if (path := _create_missing_database(database)) is None:
        return None
    tables = convert_summary_to_rows(summary, run_directory)
    with open_transaction(path, RESULTS_FORMAT, write=True) as connection:
        _insert_rows(connection, "runs", tables.pop("runs"))
        (run_id,) = connection.execute("SELECT last_insert_rowid()").fetchone()
        for table, rows in tables.items():
            _insert_rows(connection, table, [{"run_id": run_id, **row} for row in rows])
    return run_id


def record_validation(
    summary: Mapping[str, Any],
    validation: Mapping[str, Any],
    directory: Path,
    database: DatabasePath = None,
) -> None:
    if path := _create_missing_database(database):
        row = convert_validation_to_row(summary, validation, directory)
        with open_transaction(path, RESULTS_FORMAT, write=True) as connection:
            _insert_rows(connection, "validations", [row])


def list_validations(run: DatabaseRow, database: DatabasePath = None) -> list[DatabaseRow]:
    """Return the validations of `run`, a row of the runs table, oldest first."""
    if not (path := resolve_database_path(database)).exists():
        return []
    with open_transaction(path, RESULTS_FORMAT) as connection:
        return _select_rows(connection, _LIST_VALIDATIONS_QUERY, run["created"], run["fingerprint"])


def list_runs(database: DatabasePath = None) -> list[DatabaseRow]:
    """Return each run, oldest first, with its latest `verdict`.

    `feature_count` and `auc` are those of its default model.
    """
    path = resolve_database_path(database)
    if not path.exists():
        return []
    with open_transaction(path, RESULTS_FORMAT) as connection:
        return _select_rows(connection, _LIST_RUNS_QUERY)


def fetch_run(run_id: int, database: DatabasePath = None) -> RunRows:
    path = resolve_database_path(database)
    with open_transaction(path, RESULTS_FORMAT) as connection:
        # Bind `run_id` as text: an integer above 64 bits would raise OverflowError.
        tables = {
            table: _select_rows(
                connection, f"SELECT * FROM {table} WHERE run_id = ? ORDER BY rowid", str(run_id)
            )
            for table in TABLE_NAMES
        }
    if not tables["runs"]:
        raise FinmrError(f"There is no run {run_id} in {path}. `finmr runs` lists them.")
    return tables


def _create_missing_database(database: DatabasePath) -> Path | None:
    """Return the database's path, or None if that is the default and it is not writable."""
    path = resolve_database_path(database)
    if path == resolve_database_path(_DEFAULT_PATH):
        with suppress(OSError):
            if path.is_absolute():  # else the user has no home directory
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            return None
    if not path.exists():
        # A concurrent run may create the file first.
        with suppress(FileExistsError), create_database(path, RESULTS_FORMAT):
            pass
    return path


def _insert_rows(connection: sqlite3.Connection, table: str, rows: list[DatabaseRow]) -> None:
    if rows:
        columns, placeholders = ", ".join(rows[0]), ", ".join(f":{column}" for column in rows[0])
        connection.executemany(f"INSERT INTO {table} ({columns}) VALUES ({placeholders})", rows)


def _select_rows(connection: sqlite3.Connection, query: str, *values: object) -> list[DatabaseRow]:
    cursor = connection.execute(query, values)
    columns = [column for column, *_ in cursor.description]
    return [dict(zip(columns, row, strict=True)) for row in cursor]
