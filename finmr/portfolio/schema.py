"""The portfolio's stored format: its tables, and the JSON in them. See docs/formats.md.

The names here are the file format. They are independent of the names in the rest of the code.
"""

from datetime import datetime

import msgspec

from finmr.runs.model_schema import StoredColumn
from finmr.support.database import DatabaseFormat

_VERSION_1 = """
CREATE TABLE book (settings TEXT NOT NULL, id_column TEXT);
CREATE TABLE training (features BLOB NOT NULL, rating TEXT NOT NULL);
CREATE TABLE loans (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    features BLOB NOT NULL,
    rating TEXT NOT NULL,
    probabilities BLOB NOT NULL
);
CREATE TABLE counts (rating TEXT PRIMARY KEY, loans INTEGER NOT NULL);
CREATE TABLE updates (number INTEGER PRIMARY KEY, summary TEXT NOT NULL);
"""

# Version 1 left bytes of deleted rows in the file, so a migrated file has a pending erasure.
# It also stored a float id such as 12345678901.0 as `1.2345678901e+10`.
_VERSION_2 = """
ALTER TABLE book ADD COLUMN pending_erasures INTEGER NOT NULL DEFAULT 0;
UPDATE book SET pending_erasures = 1;
UPDATE book SET settings = json_set(
    settings, '$.is_k_fixed', json(iif(json_extract(settings, '$.k') > 1, 'true', 'false'))
);
UPDATE OR IGNORE loans SET id = CAST(CAST(id AS REAL) AS INTEGER)
WHERE id GLOB '[1-9]*e+1[0-4]' AND substr(id, 2, length(id) - 5) NOT GLOB '*[^0-9.]*'
    AND substr(id, 2, 1) IN ('.', 'e') AND CAST(id AS REAL) = round(CAST(id AS REAL));
ALTER TABLE training ADD COLUMN group_id INTEGER;
CREATE TABLE inputs (path BLOB PRIMARY KEY) WITHOUT ROWID;
"""

PORTFOLIO_FORMAT = DatabaseFormat(
    name="portfolio", application_id=int.from_bytes(b"fmrB"), migrations=(_VERSION_1, _VERSION_2)
)


class StoredFeatures(msgspec.Struct):
    numbers: tuple[str, ...]
    texts: tuple[str, ...]


class StoredVoteCalibration(msgspec.Struct):
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]


class StoredSettings(msgspec.Struct):
    """`book.settings`. The defaults of the keys that version 2 added give version 1's model."""

    target: str
    k: int
    features: StoredFeatures
    ratings: tuple[str, ...]
    is_k_fixed: bool
    is_paper: bool = False
    columns: tuple[StoredColumn, ...] | None = None
    missing_markers: dict[str, tuple[str, ...]] = {}
    weights: dict[str, float] | None = None
    calibration: StoredVoteCalibration | None = None


class StoredMove(msgspec.Struct):
    before: str | None
    after: str | None
    loans: int


class StoredUpdate(msgspec.Struct):
    """`updates.summary`."""

    action: str
    ratings: tuple[str, ...]
    moves: tuple[StoredMove, ...]
    skipped: int
    notes: dict[str, int]
    time: datetime
