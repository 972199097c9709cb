"""Removed data is erased from the file's bytes, and an export replaces no input or database."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from finmr import FinmrError, Portfolio
from finmr.support import database


@pytest.fixture
def loans(simulate_loans):
    """Ids in random order make SQLite rebalance its index, which leaves copies of cells."""
    numbers = np.random.default_rng(0).permutation(5_000)
    return simulate_loans(5_000).assign(id=[f"LOAN-{number:05d}" for number in numbers])


def find_stored_ids(portfolio):
    return {id.decode() for id in re.findall(rb"LOAN-\d{5}", portfolio.path.read_bytes())}


def test_remove_erases_ids_and_features(portfolio, loans):
    loans["maturity"] = np.random.default_rng(1).uniform(1, 10, len(loans))
    portfolio.add(loans, "id")
    portfolio.remove(loans[::2], "id")
    assert find_stored_ids(portfolio) == set(loans["id"][1::2])
    content = portfolio.path.read_bytes()
    is_stored = [value.tobytes() in content for value in loans["maturity"].to_numpy()[:400]]
    assert is_stored == [False, True] * 200


def test_retrain_erases_a_dropped_feature(create_portfolio, rated_loans, loans):
    portfolio = create_portfolio(rated_loans.assign(note=["secret-a", "secret-b"] * 9))
    portfolio.add(loans.assign(note=[f"secret-{'x' * (n % 60)}" for n in range(5_000)]), "id")
    assert b"secret" in portfolio.path.read_bytes()
    portfolio.retrain(drop=["note"])
    assert b"secret" not in portfolio.path.read_bytes()


def test_next_update_completes_an_interrupted_erasure(portfolio, loans, monkeypatch):
    def fail_vacuum(*_):
        raise FinmrError("disk full")

    portfolio.add(loans, "id")
    with monkeypatch.context() as patch, pytest.raises(FinmrError, match="was committed"):
        patch.setattr(database, "vacuum_database", fail_vacuum)
        portfolio.remove(loans[::2], "id")
    assert find_stored_ids(portfolio) > set(loans["id"][1::2])
    assert portfolio.remove(loans[::2], "id").removed == 0
    assert find_stored_ids(portfolio) == set(loans["id"][1::2])


def test_export_replaces_no_input_or_database(tmp_path, rated_loans, simulate_loans, portfolio):
    train_path, loans_path = tmp_path / "train.csv", tmp_path / "new.csv"
    rated_loans.to_csv(train_path, index=False)
    simulate_loans(5).to_csv(loans_path, index=False)
    other = Portfolio.create(tmp_path / "other.book", train_path, "rating")
    other.add(loans_path, "id")
    copy_path = shutil.copy(train_path, tmp_path / "copy.csv")
    (tmp_path / "link.csv").symlink_to(train_path)
    for path in train_path, loans_path, copy_path, tmp_path / "link.csv", portfolio.path:
        content = path.read_bytes()
        with pytest.raises(FinmrError, match="Choose another name"):
            other.export(path)
        assert path.read_bytes() == content


def test_export_replaces_an_earlier_export_through_a_symlink(portfolio, simulate_loans, tmp_path):
    portfolio.export(tmp_path / "target.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "target.csv")
    portfolio.add(simulate_loans(5), "id")
    portfolio.export(tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert len(pd.read_csv(tmp_path / "target.csv")) == 5


def test_exported_ids_are_escaped_and_accepted_by_remove(portfolio, simulate_loans, tmp_path):
    ids = ["-X7", "=1+1", "@a", "-5", "'plain"]
    portfolio.add(simulate_loans(5).assign(id=ids), "id")
    portfolio.export(tmp_path / "out.csv")
    exported = pd.read_csv(tmp_path / "out.csv", dtype=str)["id"].tolist()
    assert exported == ["'-X7", "'=1+1", "'@a", "-5", "'plain"]
    assert portfolio.loan("'-X7").id == "-X7"
    assert portfolio.remove(tmp_path / "out.csv", "id").removed == 5
