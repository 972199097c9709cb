"""SQLite files with a versioned schema. Each use of a file is one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from finmr.support.errors import FinmrError
from finmr.support.files import remove_stale_temporary_files, write_atomically

LOCK_TIMEOUT_SECONDS = 30.0
_CACHE_KIB = 65_536


@dataclass(frozen=True)
class DatabaseFormat:
    """A file format, defined by its numbered migrations.

    `migrations[n]` is the SQL script that turns version n into version n + 1, and version 0 is an
    empty file. Files are checked against the text of these scripts, so never edit a released one.
    """

    name: str  # used in error messages
    application_id: int
    migrations: tuple[str, ...]

    @property
    def version(self) -> int:
        return len(self.migrations)


@contextmanager
def create_database(path: Path, file_format: DatabaseFormat) -> Iterator[sqlite3.Connection]:
    """Yield an empty database, then publish it atomically at `path` with mode 0600.

    Raises FileExistsError if `path` exists by then.
    """
    journal_path = _get_journal_path(path)
    if journal_path.exists() and not path.exists():
        # SQLite would roll it back into the new file.
        raise FinmrError(
            f"{journal_path} is the journal of an earlier {file_format.name}. Move it away first."
        )
    with closing(sqlite3.connect(":memory:", autocommit=True)) as connection:
        connection.execute("BEGIN")
        connection.execute(f"PRAGMA application_id = {file_format.application_id}")
        _apply_migrations(connection, file_format)
        yield connection
        connection.execute("COMMIT")
        content = connection.serialize()
    with write_atomically(path, overwrite=False) as temporary_path:
        temporary_path.write_bytes(content)


@contextmanager
def open_transaction(
    path: Path, file_format: DatabaseFormat, *, write: bool = False
) -> Iterator[sqlite3.Connection]:
    """Yield a connection at the current schema version. Commit unless the block raises.

    A writer migrates an older file in the same transaction. A reader never modifies the file: it
    gets a migrated temporary copy.
    """
    if not path.is_file():
        raise FinmrError(f"There is no {file_format.name} at {path}.")
    with _translate_errors(path, file_format), ExitStack() as stack:
        connection = stack.enter_context(closing(_open_connection(path)))
        # A writer takes the exclusive lock first, so that it cannot time out in mid-update.
        connection.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
        _check_format(connection, path, file_format)
        try:
            current = connection
            if not write and _get_pragma(connection, "user_version") < file_format.version:
                current = stack.enter_context(closing(sqlite3.connect("", autocommit=True)))
                connection.backup(current)
            _apply_migrations(current, file_format)
            yield current
            connection.execute("COMMIT")
        except sqlite3.OperationalError:
            # After a failed write, SQLite rolls the journal back only at the next read.
            if connection.in_transaction:
                connection.execute("ROLLBACK")
            _get_pragma(connection, "schema_version")
            raise
        _delete_stale_journal(connection, path)
    remove_stale_temporary_files(path)


def vacuum_database(path: Path, file_format: DatabaseFormat) -> None:
    """Rewrite the file from its live rows, so that no byte of a deleted row remains.

    `secure_delete` is not enough: rebalancing a B-tree leaves copies of cells in unused space.
    """
    with _translate_errors(path, file_format), closing(_open_connection(path)) as connection:
        connection.execute("VACUUM")


def make_damaged_error(path: Path, file_format: DatabaseFormat, cause: str) -> FinmrError:
    return FinmrError(f"The {file_format.name} {path} is damaged: {cause}. Restore it from a copy.")


def _open_connection(path: Path) -> sqlite3.Connection:
    # SQLite opens a write-protected file read-only.
    uri = f"{path.resolve().as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, timeout=LOCK_TIMEOUT_SECONDS, autocommit=True, uri=True)
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def _get_pragma(connection: sqlite3.Connection, name: str) -> int:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def _get_journal_path(path: Path) -> Path:
    return Path(f"{path.resolve()}-journal")


def _apply_migrations(connection: sqlite3.Connection, file_format: DatabaseFormat) -> None:
    for index in range(_get_pragma(connection, "user_version"), file_format.version):
        connection.executescript(file_format.migrations[index])
        connection.execute(f"PRAGMA user_version = {index + 1}")


def _delete_stale_journal(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite ignores, and keeps, the journal of a writer that was killed before its first sync."""
    if _get_journal_path(path).exists():
        # Leaving PERSIST mode deletes the journal under a lock, so a live one is never deleted.
        connection.execute("PRAGMA journal_mode = PERSIST")
        connection.execute("PRAGMA journal_mode = DELETE")


def _get_definitions(connection: sqlite3.Connection) -> set[str]:
    """Return the SQL of every schema object, except indexes and SQLite's statistics tables."""
    query = "SELECT sql FROM sqlite_master WHERE type != 'index' AND name NOT GLOB 'sqlite_stat?'"
    return {sql for (sql,) in connection.execute(query)}


def _check_format(connection: sqlite3.Connection, path: Path, file_format: DatabaseFormat) -> None:
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    if _get_pragma(connection, "application_id") != file_format.application_id:
        raise _make_wrong_format_error(path, file_format)
    version = _get_pragma(connection, "user_version")
    if version > file_format.version:
        raise FinmrError(
            f"{path} is a {file_format.name} of format version {version}, newer than this finmr "
            f"reads ({file_format.version}). Upgrade finmr."
        )
    # SQLite detects missing pages, but pads a truncated last page with zeros.
    if path.stat().st_size % _get_pragma(connection, "page_size"):
        raise make_damaged_error(path, file_format, "it is truncated")
    # An added trigger or view would be code that the file runs.
    with closing(sqlite3.connect(":memory:")) as expected:
        expected.executescript(";".join(file_format.migrations[:version]))
        if version < 1 or _get_definitions(connection) != _get_definitions(expected):
            raise make_damaged_error(
                path, file_format, "its tables were altered, or others were added"
            )


def _make_wrong_format_error(path: Path, file_format: DatabaseFormat) -> FinmrError:
    return FinmrError(f"{path} is not a finmr {file_format.name}.")


@contextmanager
def _translate_errors(path: Path, file_format: DatabaseFormat) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                raise _make_wrong_format_error(path, file_format) from None
            case sqlite3.SQLITE_CORRUPT:
                raise make_damaged_error(path, file_format, "it is truncated or corrupt") from None
            case sqlite3.SQLITE_BUSY:
                remedy = "Another process is using it: try again when that has finished"
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                remedy = "Check the free space on its disk and in the temporary directory"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                remedy = "Check the permissions of the file and of its directory"
            case _:
                raise
        raise FinmrError(
            f"Cannot use the {file_format.name} {path} ({error}). Nothing was changed. {remedy}."
        ) from None
