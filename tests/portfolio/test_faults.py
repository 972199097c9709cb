"""Updates are atomic under SIGKILL, concurrent writers, full disks and corrupt files."""

import resource
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

from finmr import FinmrError, Portfolio
from finmr.support import database

# Pauses before the commit. With a small cache, pages have been written to the file by then.
PAUSING_WRITER = """
import sys
from finmr import Portfolio
from finmr.support import database
from finmr.portfolio.store import PortfolioStore

record = PortfolioStore.record_update
def record_and_pause(store, update):
    record(store, update)
    print("written", flush=True)
    sys.stdin.readline()

PortfolioStore.record_update, database._CACHE_KIB = record_and_pause, int(sys.argv[4])
update = getattr(Portfolio(sys.argv[1]), sys.argv[2])
update(k=3) if sys.argv[2] == "retrain" else update(sys.argv[3], "id")
"""


@pytest.fixture
def loans_file(portfolio, simulate_loans, tmp_path):
    """For a portfolio of 2,000 loans, a file that changes half of them and adds 4,000."""
    portfolio.add(simulate_loans(2_000), "id")
    simulate_loans(5_000, first=1_000, seed=1).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


@contextmanager
def start_paused_writer(*arguments, cache_kib=16):
    command = [sys.executable, "-c", PAUSING_WRITER, *map(str, arguments), str(cache_kib)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"written\n"
        yield writer


@contextmanager
def limit_file_size(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def get_file_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def execute_sql(portfolio, statement):
    with closing(sqlite3.connect(portfolio.path)) as connection:
        connection.executescript(statement)


@pytest.mark.parametrize("cache_kib", [16, 65_536])
def test_reader_removes_the_journal_of_a_killed_writer(portfolio, loans_file, cache_kib):
    content, journal_path = portfolio.path.read_bytes(), Path(f"{portfolio.path}-journal")
    with start_paused_writer(portfolio.path, "remove", loans_file, cache_kib=cache_kib) as writer:
        writer.kill()
    assert journal_path.exists()
    assert Portfolio(portfolio.path).summary().loan_count == 2_000
    assert not journal_path.exists()
    assert portfolio.path.read_bytes() == content


@pytest.mark.parametrize(
    "action",
    [
        pytest.param("add", marks=pytest.mark.slow),
        "remove",
        pytest.param("retrain", marks=pytest.mark.slow),
    ],
)
def test_sigkill_rolls_back_the_update(portfolio, loans_file, action):
    before, summary, content = (
        portfolio.to_frame(),
        portfolio.summary(),
        portfolio.path.read_bytes(),
    )
    with start_paused_writer(portfolio.path, action, loans_file) as writer:
        writer.kill()
        assert writer.wait() == -signal.SIGKILL
    assert portfolio.path.read_bytes() != content
    assert get_file_mode(f"{portfolio.path}-journal") == 0o600
    pd.testing.assert_frame_equal(Portfolio(portfolio.path).to_frame(), before)
    assert portfolio.summary() == summary
    assert portfolio.add(loans_file, "id").added == 4_000


def test_create_refuses_an_orphaned_journal(portfolio, loans_file, rated_loans):
    with start_paused_writer(portfolio.path, "remove", loans_file) as writer:
        writer.kill()
    portfolio.path.unlink()
    with pytest.raises(FinmrError, match="journal of an earlier portfolio"):
        Portfolio.create(portfolio.path, rated_loans, "rating")


@pytest.mark.slow
def test_concurrent_writer_waits_or_times_out(portfolio, loans_file, simulate_loans, monkeypatch):
    with start_paused_writer(portfolio.path, "add", loans_file) as writer:
        with monkeypatch.context() as patch, pytest.raises(FinmrError, match="Another process"):
            patch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.05)
            portfolio.add(simulate_loans(10, first=9_000), "id")
        writer.stdin.close()
        update = portfolio.add(simulate_loans(20, first=5_990), "id")
    assert (writer.returncode, update.added, update.rerated) == (0, 10, 10)
    assert portfolio.summary().counts == portfolio.to_frame()["rating"].value_counts().to_dict()
    assert portfolio.summary().loan_count == 6_010


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,1,oops,1", "line 5002: 'credit_spread'"),
        ("0001000,1,1,1", "line 5002: the id '0001000'"),
    ],
)
def test_invalid_last_row_rolls_back_earlier_chunks(
    portfolio, loans_file, monkeypatch, row, message
):
    monkeypatch.setattr("finmr.portfolio.settings._CHUNK_CELLS", 20_000)
    monkeypatch.setattr("finmr.tables.limits.CHUNK_BYTES", 30_000)
    before = portfolio.path.read_bytes()
    loans_file.write_text(f"{loans_file.read_text()}{row}\n")
    with pytest.raises(FinmrError, match=message):
        portfolio.add(loans_file, "id")
    assert portfolio.path.read_bytes() == before


@pytest.mark.parametrize("cache", [16, 65_536])
def test_full_disk_rolls_back_the_update(portfolio, loans_file, monkeypatch, cache):
    monkeypatch.setattr(database, "_CACHE_KIB", cache)
    before = portfolio.path.read_bytes()
    with pytest.raises(FinmrError, match="free space"), limit_file_size(len(before) + 20_000):
        portfolio.add(loans_file, "id")
    assert portfolio.path.read_bytes() == before
    assert set(portfolio.path.parent.iterdir()) == {portfolio.path, loans_file}


def test_full_disk_leaves_no_partial_export_or_portfolio(
    portfolio, loans_file, rated_loans, tmp_path
):
    output = tmp_path / "out.csv"
    output.write_text("old content")
    with pytest.raises(OSError, match="too large"), limit_file_size(10_000):
        portfolio.export(output)
    with pytest.raises(OSError, match="too large"), limit_file_size(10_000):
        Portfolio.create(tmp_path / "other.book", rated_loans, "rating")
    assert output.read_text() == "old content"
    assert set(tmp_path.iterdir()) == {portfolio.path, loans_file, output}


def test_portfolio_and_export_have_mode_600(portfolio, tmp_path):
    portfolio.export(tmp_path / "out.csv")
    assert get_file_mode(portfolio.path) == get_file_mode(tmp_path / "out.csv") == 0o600


@pytest.mark.parametrize("kept", [0, 10, 100, 4096, 50_000, -4096, -1])
def test_truncated_file_is_refused(portfolio, loans_file, kept):
    portfolio.path.write_bytes(portfolio.path.read_bytes()[:kept])
    with pytest.raises(FinmrError, match=r"truncated|not a finmr portfolio"):
        Portfolio(portfolio.path)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "version 3.*Upgrade finmr"),
        ("PRAGMA application_id = 0", "not a finmr portfolio"),
        ("CREATE TRIGGER t AFTER INSERT ON loans BEGIN DELETE FROM training; END", "altered"),
        ("DROP TABLE counts; CREATE VIEW counts AS SELECT 1 rating, 2 loans", "altered"),
        ("UPDATE book SET settings = '{}'", "damaged"),
    ],
)
def test_newer_or_altered_schema_is_refused(portfolio, statement, message):
    execute_sql(portfolio, statement)
    with pytest.raises(FinmrError, match=message):
        Portfolio(portfolio.path)


def test_user_defined_index_is_accepted(portfolio):
    execute_sql(portfolio, "CREATE INDEX by_rating ON loans (rating); ANALYZE; VACUUM")
    assert portfolio.summary().loan_count == 0


def test_foreign_file_is_refused_and_unmodified(loans_file, tmp_path):
    before = loans_file.read_bytes()
    with pytest.raises(FinmrError, match="not a finmr portfolio"):
        Portfolio(loans_file)
    with pytest.raises(FinmrError, match="There is no portfolio"):
        Portfolio(tmp_path / "absent")
    assert loans_file.read_bytes() == before
    assert not (tmp_path / "absent").exists()
