import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from finmr.runs import results_database
from finmr.runs.results_schema import convert_summary_to_rows
from finmr.support.errors import FinmrError

VERSION_1_DATABASE = Path(__file__).parents[1] / "fixtures" / "results-v1.sqlite"
VERSION_1_SUMMARY = VERSION_1_DATABASE.with_suffix(".json")


@pytest.fixture
def summary():
    return json.loads(VERSION_1_SUMMARY.read_bytes())


@pytest.fixture
def database(tmp_path):
    return Path(shutil.copy(VERSION_1_DATABASE, tmp_path / "résultats [1]?.db"))


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def test_version_1_file_matches_its_summary_and_accepts_new_runs(database, summary):
    assert results_database.fetch_run(1, database) == {
        table: [{"run_id": 1, **row} for row in rows]
        for table, rows in convert_summary_to_rows(summary, "/runs/german").items()
    }
    assert results_database.record_run(summary, "again", database) == 2


def test_documented_tables_hold_summary_values(tmp_path, summary):
    path = tmp_path / "new.db"
    results_database.record_run(summary, "run", path)
    selected = run_sql(path, "SELECT name FROM features WHERE rank ORDER BY rank")
    assert [name for (name,) in selected] == summary["selected"]
    assert (
        dict(run_sql(path, "SELECT name, left_out FROM features WHERE rank IS NULL"))
        == summary["dropped"]
    )
    assert dict(run_sql(path, "SELECT model, auc FROM models")) == {
        name: model["auc"] for name, model in summary["models"].items()
    }
    assert run_sql(path, "SELECT size, auc FROM subsets") == [
        (s["size"], s["auc"]) for s in summary["subsets"]
    ]
    assert run_sql(path, "SELECT value FROM options WHERE name = 'max_features'") == [(3,)]
    assert run_sql(path, "SELECT sum(is_job) FROM stages") == [(summary["jobs"],)]


def test_user_text_is_stored_verbatim(database, summary):
    summary["target"] = text = "'); DROP TABLE runs; --"
    run_id = results_database.record_run(summary, os.fsdecode(b"/caf\xe9"), database)
    assert results_database.fetch_run(run_id, database)["runs"][0]["target"] == text


def test_path_precedence_is_argument_then_environment_then_home(tmp_path, monkeypatch, summary):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FINMR_DATABASE", str(tmp_path / "env.db"))
    assert (
        results_database.record_run(summary, "run", tmp_path / "given.db")
        == results_database.record_run(summary, "run")
        == 1
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["env.db", "given.db"]
    monkeypatch.delenv("FINMR_DATABASE")
    results_database.record_run(summary, "run")
    assert (tmp_path / ".finmr" / "results.db").stat().st_mode & 0o777 == 0o600


def test_concurrent_processes_create_one_database_and_record_every_run(tmp_path):
    code = """
import json, sys
from finmr.runs.results_database import record_run
summary = json.load(open(sys.argv[1]))
print(flush=True)
sys.stdin.read()
print(*(record_run(summary, "run", sys.argv[2]) for _ in range(3)))
"""
    command = [sys.executable, "-c", code, VERSION_1_SUMMARY, tmp_path / "new.db"]
    workers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    ids = []
    for worker in workers:
        with worker:
            ids += map(int, worker.stdout.read().split())
    assert sorted(ids) == list(range(1, 13))
    assert run_sql(tmp_path / "new.db", "SELECT count(*) FROM models") == [(24,)]
    assert [path.name for path in tmp_path.iterdir()] == ["new.db"]


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (
            "results_database._insert_rows = lambda *a: "
            "(insert(*a), a[1] == 'models' and os.kill(os.getpid(), 9))",
            -9,
        ),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[2]),) * 2)", 1),
    ],
    ids=["killed", "disk full"],
)
def test_interrupted_write_keeps_earlier_runs(database, fault, status):
    code = f"""
import json, os, resource, sys
from finmr.runs import results_database
summary, insert = json.load(open(sys.argv[1])), results_database._insert_rows
summary["dropped"] |= {{str(i): "constant" for i in range(5000)}}
{fault}
results_database.record_run(summary, "run", sys.argv[2])
"""
    process = subprocess.run(
        [sys.executable, "-c", code, VERSION_1_SUMMARY, database], capture_output=True
    )
    assert process.returncode == status
    assert status < 0 or b"Nothing was changed" in process.stderr
    assert len(results_database.list_runs(database)) == 1
    assert database.read_bytes() == VERSION_1_DATABASE.read_bytes()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path: os.truncate(path, 8192), "truncated"),
        (lambda path: os.truncate(path, path.stat().st_size - 10), "truncated"),
        (lambda path: os.truncate(path, 0), "not a finmr results database"),
        (lambda path: path.write_text("id,amount\n1,2\n" * 99), "not a finmr results database"),
        (
            lambda path: shutil.copy(VERSION_1_DATABASE.with_name("book-v1.sqlite"), path),
            "not a finmr results",
        ),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "Upgrade finmr"),
    ],
)
def test_invalid_database_is_rejected_and_unmodified(database, summary, corrupt, message):
    corrupt(database)
    before = database.read_bytes()
    for operation in (
        results_database.check_database,
        results_database.list_runs,
        lambda path: results_database.record_run(summary, "run", path),
    ):
        with pytest.raises(FinmrError, match=message):
            operation(database)
    assert database.read_bytes() == before


def test_check_database_detects_corrupt_page_and_missing_directory(database):
    results_database.check_database(database)
    assert database.read_bytes() == VERSION_1_DATABASE.read_bytes()
    database.write_bytes(VERSION_1_DATABASE.read_bytes()[:-4096] + b"\xff" * 4096)
    with pytest.raises(FinmrError, match="corrupt"):
        results_database.check_database(database)
    with pytest.raises(FinmrError, match="no directory"):
        results_database.check_database(database.parent / "typo" / "results.db")


def test_unwritable_home_skips_only_default_database(tmp_path, monkeypatch, summary):
    home = tmp_path / "regular-file"
    home.touch()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("FINMR_DATABASE")
    results_database.check_database()
    assert results_database.record_run(summary, "run") is None
    assert results_database.list_runs() == []
    with pytest.raises(FinmrError, match="no directory"):
        results_database.check_database(home / "results.db")
