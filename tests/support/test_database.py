import os
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from finmr.support.database import DatabaseFormat, create_database, open_transaction
from finmr.support.errors import FinmrError

MIGRATIONS = (
    "CREATE TABLE items (name TEXT); INSERT INTO items VALUES ('first');",
    "ALTER TABLE items ADD COLUMN size INTEGER; UPDATE items SET size = length(name);",
    "CREATE TABLE tags (tag TEXT); UPDATE items SET size = size * 2;",
)
CURRENT_FORMAT = DatabaseFormat("inventory", 7, MIGRATIONS)


def create_version(path, version):
    with create_database(path, replace(CURRENT_FORMAT, migrations=MIGRATIONS[:version])):
        return path


def read_items(path, write=False):
    with open_transaction(path, CURRENT_FORMAT, write=write) as connection:
        return connection.execute("SELECT name, size FROM items").fetchall()


def run_sql(path, statement):
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def read_only_connections(monkeypatch):
    """Open files as SQLite does when they are write-protected; root ignores file modes."""
    connect = sqlite3.connect

    def connect_read_only(name, **options):
        return connect(str(name).replace("mode=rw", "mode=ro"), **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_writer_applies_each_pending_migration_once(tmp_path, version):
    path = create_version(tmp_path / "file.db", version)
    assert read_items(path, write=True) == read_items(path, write=True) == [("first", 10)]
    assert run_sql(path, "PRAGMA user_version") == [(3,)]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_reader_sees_current_schema_and_modifies_no_byte(tmp_path, version):
    path = create_version(tmp_path / "file.db", version)
    content = path.read_bytes()
    assert read_items(path) == [("first", 10)]
    assert path.read_bytes() == content


def test_read_only_old_file_opens_only_for_reading(tmp_path, read_only_connections):
    path = create_version(tmp_path / "file.db", 1)
    assert read_items(path) == [("first", 10)]
    with pytest.raises(FinmrError, match="permissions"):
        read_items(path, write=True)


def test_failed_update_rolls_back_migration(tmp_path):
    path = create_version(tmp_path / "file.db", 1)
    content = path.read_bytes()
    with pytest.raises(KeyError), open_transaction(path, CURRENT_FORMAT, write=True):
        raise KeyError
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 4", r"version 4.*Upgrade finmr"),
        ("PRAGMA user_version = 2", "damaged"),
        ("PRAGMA user_version = -2", "damaged"),
        ("CREATE VIEW extra AS SELECT 1", "damaged"),
        ("PRAGMA application_id = 8", "not a finmr inventory"),
    ],
)
def test_file_that_does_not_match_its_version_is_rejected(tmp_path, statement, message):
    path = create_version(tmp_path / "file.db", 1)
    run_sql(path, statement)
    with pytest.raises(FinmrError, match=message):
        read_items(path, write=True)


def test_create_needs_no_hard_link_and_replaces_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    path = create_version(tmp_path / "file.db", 1)
    content = path.read_bytes()
    with pytest.raises(FileExistsError):
        create_version(path, 2)
    assert path.read_bytes() == content
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("version", [1, 3])
def test_reader_deletes_journal_that_was_never_synced(tmp_path, version):
    path = create_version(tmp_path / "file.db", version)
    # SQLite writes the journal's magic number only when it syncs the journal.
    Path(f"{path}-journal").write_bytes(bytes(512) + b"customer")
    assert read_items(path) == [("first", 10)]
    assert list(tmp_path.iterdir()) == [path]


def test_reader_keeps_journal_of_active_writer(tmp_path):
    path = create_version(tmp_path / "file.db", 3)
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("UPDATE items SET size = 0")
        assert read_items(path) == [("first", 10)]
        assert Path(f"{path}-journal").exists()
