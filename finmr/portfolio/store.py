"""Every SQL statement that reads or writes a portfolio.

No statement that `add` uses scans or counts the loans, so its cost depends only on its input.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from finmr.portfolio import schema
from finmr.portfolio.model.calibration import VoteCalibration
from finmr.portfolio.model.rating_model import Hyperparameters, TrainingLoans
from finmr.portfolio.settings import ModelSettings
from finmr.portfolio.summary import Transition, UpdateResult
from finmr.runs.model_file import convert_column_from_stored, convert_column_to_stored
from finmr.tables.schema import ColumnSchema

_TEMP_CACHE_KIB = 32_768  # ids in random order touch every page of their table
_MAX_QUERY_IDS = 900  # older SQLite versions allow 999 parameters


class PortfolioStore:
    """A portfolio inside one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def initialize_settings(self) -> None:
        self._connection.execute("INSERT INTO book (settings) VALUES ('')")

    def load_settings(self) -> ModelSettings:
        stored = msgspec.json.decode(self._get_property("settings"), type=schema.StoredSettings)
        calibration = None
        if stored.calibration is not None:
            calibration = VoteCalibration(stored.calibration.slopes, stored.calibration.intercepts)
        return ModelSettings(
            target=stored.target,
            schemas=_load_schemas(stored),
            ratings=stored.ratings,
            missing_markers=stored.missing_markers,
            is_paper=stored.is_paper,
            fixed_k=stored.k if stored.is_k_fixed else None,
            parameters=Hyperparameters(stored.k, stored.weights, calibration),
        )

    def load_training_set(self) -> TrainingLoans:
        settings = self.load_settings()
        # In version 1 each loan is a group of its own.
        query = "SELECT features, rating, coalesce(group_id, rowid) FROM training ORDER BY rowid"
        records, ratings, group_ids = zip(*self._connection.execute(query), strict=True)
        rating_indices = {rating: index for index, rating in enumerate(settings.ratings)}
        return TrainingLoans(
            features=settings.features,
            values=settings.features.unpack_records(records),
            labels=np.array([rating_indices[rating] for rating in ratings]),
            rating_count=len(settings.ratings),
            group_ids=np.array(group_ids),
        )

    def save_model(self, settings: ModelSettings, training: TrainingLoans) -> None:
        stored = schema.StoredSettings(
            target=settings.target,
            k=settings.k,
            features=schema.StoredFeatures(
                settings.features.numeric, settings.features.categorical
            ),
            ratings=settings.ratings,
            is_k_fixed=settings.fixed_k is not None,
            is_paper=settings.is_paper,
            columns=tuple(map(convert_column_to_stored, settings.schemas)),
            missing_markers=settings.missing_markers,
            weights=settings.parameters.weights,
        )
        if calibration := settings.parameters.calibration:
            stored.calibration = schema.StoredVoteCalibration(
                calibration.slopes, calibration.intercepts
            )
        self._connection.execute("UPDATE book SET settings = ?", [_encode_json(stored)])
        self._connection.execute("DELETE FROM training")
        ratings = (settings.ratings[label] for label in training.labels)
        self._connection.executemany(
            "INSERT INTO training (features, rating, group_id) VALUES (?, ?, ?)",
            zip(training.values.pack_records(), ratings, training.group_ids.tolist(), strict=True),
        )

    def get_id_column(self) -> str | None:
        return self._get_property("id_column")

    def set_id_column(self, name: str) -> None:
        """Only the first name is kept, so that the header of an export never changes."""
        self._connection.execute("UPDATE book SET id_column = ? WHERE id_column IS NULL", [name])

    def request_erasure(self) -> None:
        """Record that the file holds bytes of deleted rows, until it is vacuumed."""
        self._connection.execute("UPDATE book SET pending_erasures = pending_erasures + 1")

    def get_pending_erasures(self) -> int:
        return self._get_property("pending_erasures")

    def clear_pending_erasures(self, expected_count: int) -> None:
        """Do nothing if another process has requested an erasure since `expected_count`."""
        query = "UPDATE book SET pending_erasures = 0 WHERE pending_erasures = ?"
        self._connection.execute(query, [expected_count])

    def get_input_paths(self) -> list[str]:
        rows = self._connection.execute("SELECT path FROM inputs")
        return [os.fsdecode(path) for (path,) in rows]

    def add_input_paths(self, paths: Iterable[str]) -> None:
        """Record the files that were read, so that no export replaces one."""
        rows = ([os.fsencode(Path(path).resolve())] for path in paths)
        self._connection.executemany("INSERT OR IGNORE INTO inputs VALUES (?)", rows)

    def get_counts(self) -> dict[str, int]:
        counts = dict(self._connection.execute("SELECT rating, loans FROM counts"))
        return {rating: counts.get(rating, 0) for rating in self.load_settings().ratings}

    def load_last_update(self) -> UpdateResult | None:
        query = "SELECT summary FROM updates ORDER BY number DESC LIMIT 1"
        if (row := self._connection.execute(query).fetchone()) is None:
            return None
        stored = msgspec.json.decode(row[0], type=schema.StoredUpdate)
        transitions = tuple(Transition(m.before, m.after, m.loans) for m in stored.moves)
        return UpdateResult(
            stored.action, stored.ratings, transitions, stored.skipped, stored.notes, stored.time
        )

    def record_update(self, update: UpdateResult) -> None:
        self._connection.executemany(
            "INSERT INTO counts VALUES (?, ?) "
            "ON CONFLICT (rating) DO UPDATE SET loans = loans + excluded.loans",
            update.net_change.items(),
        )
        moves = tuple(
            schema.StoredMove(t.before, t.after, t.loan_count) for t in update.transitions
        )
        stored = schema.StoredUpdate(
            update.action, update.ratings, moves, update.skipped, update.notes, update.time
        )
        self._connection.execute("INSERT INTO updates (summary) VALUES (?)", [_encode_json(stored)])

    def find_loans(self, ids: Sequence[str], columns: str) -> Iterator[tuple]:
        """Yield `columns` of each loan whose id is in `ids`."""
        for batch in batched(ids, _MAX_QUERY_IDS, strict=False):
            placeholders = ",".join("?" * len(batch))
            query = f"SELECT {columns} FROM loans WHERE id IN ({placeholders})"
            yield from self._connection.execute(query, batch)

    def upsert_loans(
        self,
        ids: Iterable[str],
        records: list[bytes],
        ratings: list[str],
        probability_records: list[bytes],
    ) -> None:
        """Insert or update loans. An updated loan keeps its position."""
        # sqlite3 binds a bytearray directly, but looks up an adapter for each `bytes`.
        rows = zip(
            ids, map(bytearray, records), ratings, map(bytearray, probability_records), strict=True
        )
        self._connection.executemany(
            "INSERT INTO loans (id, features, rating, probabilities) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET features = excluded.features, "
            "rating = excluded.rating, probabilities = excluded.probabilities",
            rows,
        )

    def delete_loans(self, ids: Iterable[str]) -> None:
        self._connection.executemany("DELETE FROM loans WHERE id = ?", zip(ids))

    def iterate_pages(self, columns: str) -> Iterator[list[tuple]]:
        """Yield all loans in insertion order, as one tuple for each of `columns`.

        Each page is a separate query, so the caller may write between pages.
        """
        page_size, last_position = self.load_settings().chunk_size, 0
        query = f"SELECT position, {columns} FROM loans WHERE position > ? ORDER BY 1 LIMIT ?"
        while rows := self._connection.execute(query, [last_position, page_size]).fetchall():
            last_position = rows[-1][0]
            yield list(zip(*rows, strict=True))[1:]

    def sample_loans(self, size: int) -> list[tuple[bytes, str]]:
        """Return the features and rating of up to `size` loans, chosen by a hash of `position`."""
        query = "SELECT features, rating FROM loans ORDER BY position * 2654435761 % ? LIMIT ?"
        return self._connection.execute(query, [2**32, size]).fetchall()

    def find_first_duplicate(self, ids: Sequence[str]) -> int | None:
        """Return the index of the first of `ids` that this transaction has already seen."""
        # A table rather than a set keeps memory bounded.
        execute = self._connection.execute
        execute("CREATE TEMP TABLE IF NOT EXISTS seen (id PRIMARY KEY) WITHOUT ROWID")
        execute(f"PRAGMA temp.cache_size = -{_TEMP_CACHE_KIB}")
        initial_changes = self._connection.total_changes
        try:
            self._connection.executemany("INSERT INTO seen VALUES (?)", zip(ids))
        except sqlite3.IntegrityError:
            return self._connection.total_changes - initial_changes
        return None

    def _get_property(self, column: str) -> Any:
        return self._connection.execute(f"SELECT {column} FROM book").fetchone()[0]


def _load_schemas(stored: schema.StoredSettings) -> tuple[ColumnSchema, ...]:
    if stored.columns is not None:
        return tuple(map(convert_column_from_stored, stored.columns))
    return (
        *(ColumnSchema(name, "number", is_version_1=True) for name in stored.features.numbers),
        *(ColumnSchema(name, "category", is_version_1=True) for name in stored.features.texts),
    )


def _encode_json(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()
