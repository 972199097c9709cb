"""Reject Delta Lake, Iceberg, Hudi and Hive ACID tables, whose data files hold deleted rows."""

import re
from collections.abc import Callable, Iterable, Sequence

from finmr.support.errors import FinmrError
from finmr.tables.directories.partitions import is_partition_directory

_DATA_SUFFIXES = (".parquet", ".orc", ".avro")
# Globs relative to a table's root directory.
_MARKER_PATTERNS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")
_MARKER_PATH = re.compile(
    r"/(?:(?P<delta>_delta_log)/?$|(?P<hudi>\.hoodie)/?$"
    r"|(?P<iceberg>metadata/[^/]*\.metadata\.json)$"
    r"|(?P<acid>(?:base|(?:delete_)?delta_\d{7,})_\d{7,}(?:_v?\d+)*/(?:bucket_\d+|\d+_\d+)[^/]*)$)"
)
_FORMAT_NAMES = {
    "delta": "a Delta Lake",
    "hudi": "a Hudi",
    "iceberg": "an Iceberg",
    "acid": "a Hive ACID",
}

# From pairs of a literal directory and a glob within it, to the paths that exist.
type MarkerSearch = Callable[[list[tuple[str, str]]], Iterable[str]]


def check_not_transactional(paths: Sequence[str], find_markers: MarkerSearch) -> None:
    """Raise FinmrError if one of the files `paths` belongs to a transactional table.

    A glob or one partition of such a table has the same stale rows, so all ancestors are searched.
    """
    _check_paths(paths)
    roots: set[str] = set()
    for directory in {path.rpartition("/")[0] for path in paths if path.endswith(_DATA_SUFFIXES)}:
        while "/" in re.sub(r"^\w+://", "", directory):
            parent, _, name = directory.rpartition("/")
            if not is_partition_directory(name):
                roots.add(directory)
            directory = parent
    if roots:
        _check_paths(find_markers([(r, glob) for r in sorted(roots) for glob in _MARKER_PATTERNS]))


def _check_paths(paths: Iterable[str]) -> None:
    for path in paths:
        if match := _MARKER_PATH.search(path):
            name = str(match.lastgroup)
            export = (
                "In Hive: CREATE EXTERNAL TABLE export STORED AS PARQUET LOCATION 'DIRECTORY' "
                "AS SELECT * FROM TABLE_NAME"
                if name == "acid"
                else f'In Spark: spark.read.format("{name}").load(TABLE).write.parquet(DIRECTORY)'
            )
            raise FinmrError(
                f"{path[: match.start()]} is {_FORMAT_NAMES[name]} table. Its data files also hold "
                "deleted and superseded rows, so finmr does not read them. Export the current "
                f"rows to a directory outside the table, and pass that. {export}"
            )
