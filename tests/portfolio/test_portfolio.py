import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from finmr import FinmrError, Portfolio, RatingKNN
from finmr.portfolio.model.rating_model import RatingModel
from finmr.support import database

FEATURES = ["maturity", "credit_spread", "remaining_credit"]
HEADER = "id,maturity,credit_spread,remaining_credit\n"


def fit_reference_model(rated_loans, k=1, features=FEATURES):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(k))
    return model.fit(rated_loans[features], rated_loans["rating"])


def write_loans(tmp_path, text):
    path = tmp_path / "loans.csv"
    path.write_text(text)
    return path


@pytest.mark.parametrize("k", [1, 3])
def test_paper_probabilities_are_smoothed_scikit_learn_votes(
    tmp_path, rated_loans, simulate_loans, k
):
    portfolio, loans = (
        Portfolio.create(tmp_path / "b", rated_loans, "rating", k=k, paper=True),
        simulate_loans(500),
    )
    portfolio.add(loans, "id")
    actual, model = portfolio.to_frame(), fit_reference_model(rated_loans, k)
    assert list(actual) == ["id", "rating", *(f"p_{name}" for name in model.classes_)]
    assert actual["id"].tolist() == loans["id"].tolist()
    votes = k * model.predict_proba(loans[FEATURES])
    # Of up to three neighbours, either two agree or all tie.
    nearest = fit_reference_model(rated_loans).predict(loans[FEATURES])
    expected = np.where(votes.max(axis=1) > 1.5, model.predict(loans[FEATURES]), nearest)
    assert actual["rating"].tolist() == expected.tolist()
    np.testing.assert_allclose(actual.iloc[:, 2:], (votes + 0.5 / 6) / (k + 0.5))


def test_only_new_and_changed_loans_are_rated(portfolio, simulate_loans, monkeypatch):
    portfolio.add(simulate_loans(50), "id")
    sizes, rate = [], RatingModel.predict_probabilities
    monkeypatch.setattr(
        RatingModel, "predict_probabilities", lambda self, v: sizes.append(len(v)) or rate(self, v)
    )
    loans = pd.concat([simulate_loans(50), simulate_loans(5, first=50)], ignore_index=True)
    loans.loc[7, FEATURES] = [3, 50, 10]
    before = portfolio.loan("0000007").rating
    update = portfolio.add(loans, "id")
    assert (update.added, update.rerated, update.skipped, sizes) == (5, 1, 49, [6])
    assert update.migration == {(before, "A3"): 1}
    assert portfolio.summary().last_update == update


def test_repeating_an_update_changes_no_byte(portfolio, simulate_loans, tmp_path):
    loans = simulate_loans(50)
    loans.loc[3, "maturity"] = np.nan
    portfolio.add(loans, "id")
    before = portfolio.path.read_bytes()
    loans.rename(columns=str.upper).iloc[::-1, ::-1].assign(extra="x").to_csv(tmp_path / "a.csv")
    assert portfolio.add(tmp_path / "a.csv", "id").skipped == 50
    assert portfolio.remove(["absent"]).skipped == 1
    assert portfolio.path.read_bytes() == before


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(st.sampled_from("abcdef"), st.integers(50, 650)), max_size=6))
def test_update_sequence_matches_a_dictionary(portfolio, rated_loans, steps):
    with tempfile.TemporaryDirectory() as directory:
        copy, stored = Portfolio(shutil.copy(portfolio.path, directory)), {}
        for number, step in enumerate(steps):
            if number % 3 == 2:
                assert copy.remove(list(step)).removed == len(stored.keys() & step.keys())
                stored = {loan: row for loan, row in stored.items() if loan not in step}
            else:
                rows = {loan: [4.3, spread, 99] for loan, spread in step.items()}
                frame = pd.DataFrame(list(rows.values()), columns=FEATURES)
                copy.add(frame.assign(id=list(rows)), "id")
                stored |= rows
        frame = pd.DataFrame(list(stored.values()), columns=FEATURES)
        expected = fit_reference_model(rated_loans).predict(frame).tolist() if stored else []
        assert copy.to_frame()[["id", "rating"]].to_numpy().tolist() == [
            list(pair) for pair in zip(stored, expected, strict=True)
        ]
        assert +Counter(copy.summary().counts) == Counter(expected)


def test_ids_are_verbatim_and_formulas_are_escaped(portfolio, tmp_path):
    ids = ["00123", "123", "1e3", "NA", "x'); DROP TABLE loans;--", "é", "=1+1"]
    portfolio.add(
        write_loans(tmp_path, HEADER + "".join(f"{loan},3,50,10\n" for loan in ids)), "id"
    )
    assert portfolio.to_frame()["id"].tolist() == ids
    assert portfolio.export(tmp_path / "out.csv") == 7
    exported = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert exported["id"].tolist() == [*ids[:-1], "'=1+1"]
    assert portfolio.remove(["00123"]).removed == 1
    assert portfolio.loan(123).rating == "A3"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,4,60,20", "line 4: the id '7' is repeated"),
        (",4,60,20", "line 4: the id is empty"),
        ("8,4,6o,20", "line 4: 'credit_spread' needs a number, but holds '6o'"),
        ("8,4,60,20,1", "line 4: wrong field count"),
    ],
)
def test_invalid_row_error_names_the_line(portfolio, tmp_path, row, message):
    with pytest.raises(FinmrError, match=message):
        portfolio.add(write_loans(tmp_path, f"{HEADER}7,3,50,10\n\n{row}\n9,3,50,10\n"), "id")
    assert portfolio.summary().loan_count == 0


def test_missing_feature_or_feature_as_id_is_refused(portfolio, simulate_loans):
    with pytest.raises(FinmrError, match="no column 'maturity'"):
        portfolio.add(simulate_loans(3).drop(columns="maturity"), "id")
    with pytest.raises(FinmrError, match="cannot be the id"):
        portfolio.add(simulate_loans(3), "maturity")


def test_total_line_is_skipped_and_counted(portfolio, tmp_path):
    update = portfolio.add(
        write_loans(tmp_path, f"{HEADER}1,3,50,10\n2,5,70,19\nTotal,8,120,29\n"), "id"
    )
    assert (update.added, list(update.notes.values())) == (2, [1])


def test_missing_and_infinite_numbers_are_replaced_and_counted(portfolio, rated_loans):
    non_finite = [[np.nan, 300, 170], [5, np.inf, -np.inf]]
    imputed = [[rated_loans["maturity"].median(), 300, 170], [5, 550, 10]]
    update = portfolio.add(pd.DataFrame(non_finite, columns=FEATURES).assign(id=[1, 2]), "id")
    expected = fit_reference_model(rated_loans).predict(pd.DataFrame(imputed, columns=FEATURES))
    assert portfolio.to_frame()["rating"].tolist() == expected.tolist()
    assert sorted(note.split(":")[0] for note in update.notes) == sorted(FEATURES)
    assert portfolio.loan(1).features["maturity"] is None


def test_tied_votes_are_counted(tmp_path):
    rated_loans = pd.DataFrame({"x": [0, 2], "rating": ["B", "A"]})
    portfolio = Portfolio.create(tmp_path / "b", rated_loans, "rating")
    update = portfolio.add(pd.DataFrame({"id": [1, 2], "x": [1, 0]}), "id")
    assert portfolio.to_frame()["rating"].tolist() == ["A", "B"]
    assert update.notes == {"tied votes, resolved by the nearest loan": 1}


def test_remove_accepts_a_table(portfolio, simulate_loans):
    loans = simulate_loans(20).assign(id=[f"customer-{n:02d}" for n in range(20)])
    portfolio.add(loans, "id")
    assert portfolio.remove(loans[:5], "id").removed == 5
    assert portfolio.to_frame()["id"].tolist() == loans["id"][5:].tolist()
    assert b"customer-03" not in portfolio.path.read_bytes()
    with pytest.raises(FinmrError, match="list of ids"):
        portfolio.remove("customer-07")


def test_retrain_gives_the_migration_matrix(portfolio, rated_loans, simulate_loans):
    loans = simulate_loans(300)
    portfolio.add(loans, "id")
    before = portfolio.to_frame()["rating"]
    merged = rated_loans.assign(
        rating=rated_loans["rating"].replace({"B3": "C", "A1": "a1", "B2": "C"})
    )
    update = portfolio.retrain(merged.assign(branch="x"))
    after = pd.Series(fit_reference_model(merged).predict(loans[FEATURES])).str.upper()
    assert update.migration == Counter(zip(before, after, strict=True))
    assert +Counter(portfolio.summary().counts) == Counter(after)
    assert list(portfolio.to_frame())[2:] == ["p_A1", "p_A2", "p_A3", "p_B1", "p_C"]
    assert list(portfolio.training.exclusions) == ["branch"]
    assert portfolio.add(loans, "id").skipped == 300


def test_retrain_removes_a_feature_only_with_drop(portfolio, rated_loans, simulate_loans):
    loans, kept = simulate_loans(100), FEATURES[1:]
    portfolio.add(loans, "id")
    with pytest.raises(FinmrError, match="no column 'maturity'"):
        portfolio.retrain(rated_loans.drop(columns="maturity"))
    portfolio.retrain(drop=["maturity"])
    expected = fit_reference_model(rated_loans, features=kept).predict(loans[kept])
    assert portfolio.to_frame()["rating"].tolist() == expected.tolist()
    assert portfolio.add(loans.drop(columns="maturity"), "id").skipped == 100


def test_add_step_count_is_independent_of_portfolio_size(portfolio, simulate_loans, monkeypatch):
    steps, connect = [], database._open_connection

    def connect_with_step_counter(path):
        connection = connect(path)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def count_steps():
        steps.clear()
        with monkeypatch.context() as patch:
            patch.setattr(database, "_open_connection", connect_with_step_counter)
            loans = simulate_loans(100, first=10**6)
            Portfolio(portfolio.path).add(loans, "id")
            portfolio.summary()
        portfolio.remove(loans, "id")
        return len(steps)

    portfolio.add(simulate_loans(100), "id")
    small = count_steps()
    portfolio.add(simulate_loans(20_000), "id")
    assert 0 < count_steps() < 1.05 * small


def test_create_and_export_do_not_replace_the_portfolio(portfolio, rated_loans, tmp_path):
    before = portfolio.path.read_bytes()
    with pytest.raises(FinmrError, match="already exists"):
        Portfolio.create(portfolio.path, rated_loans, "rating")
    (tmp_path / "link.csv").symlink_to(portfolio.path)
    with pytest.raises(FinmrError, match="is the input"):
        portfolio.export(tmp_path / "link.csv")
    assert portfolio.path.read_bytes() == before


def test_version_1_file_is_read_unmodified_and_migrated_by_an_update(tmp_path):
    original = Path(__file__).parents[1] / "fixtures/book-v1.sqlite"
    portfolio = Portfolio(shutil.copy(original, tmp_path))
    assert portfolio.summary().counts == {"A": 1, "B": 2}
    assert portfolio.summary().last_update.added == 3
    loan = portfolio.loan("003")
    assert loan.features == {"spread": None, "home": "rent"}
    assert loan.probabilities == pytest.approx({"B": 5 / 6, "A": 1 / 6})
    assert portfolio.path.read_bytes() == original.read_bytes()
    update = portfolio.add(pd.DataFrame({"n": ["001", "004"], "spread": 60, "home": "Own"}), "n")
    assert (update.added, update.skipped, portfolio.loan("004").rating) == (1, 1, "A")
    with closing(sqlite3.connect(portfolio.path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.parametrize("numbers", range(5))
def test_plot_renders_names_literally(tmp_path, numbers):
    rated_loans = pd.DataFrame(
        {f"$\\x{i}^$": [1.5, 2, 3, 4] for i in range(numbers)} | {"t": [*"aabb"]}
    )
    portfolio = Portfolio.create(tmp_path / "b", rated_loans.assign(r=["$\\bad$", "B"] * 2), "r")
    portfolio.add(rated_loans.assign(id=range(4)), "id")
    portfolio.plot(tmp_path / "book.svg")
    svg = (tmp_path / "book.svg").read_text()
    assert "$\\bad$" in svg
    assert svg.count("^$") == min(numbers, 3)


def test_ids_are_stripped_of_outer_whitespace(portfolio, simulate_loans):
    loans = simulate_loans(3).assign(id=["7 ", "\u00a000123", "a b"])
    portfolio.add(loans, id="id")
    assert portfolio.add(loans.assign(id=["7", "00123", " a b"]), id="id").skipped == 3
    assert portfolio.to_frame()["id"].tolist() == ["7", "00123", "a b"]
    assert portfolio.loan(" 7").id == "7"
    assert portfolio.remove(["7  ", "123"]).removed == 1
    with pytest.raises(FinmrError, match="'8' is repeated"):
        portfolio.add(simulate_loans(2).assign(id=["8", "8 "]), id="id")


def test_tied_votes_match_the_estimator(tmp_path, rated_loans, simulate_loans):
    portfolio = Portfolio.create(tmp_path / "three.book", rated_loans, "rating", k=3)
    loans = simulate_loans(200)
    assert portfolio.add(loans, id="id").notes["tied votes, resolved by the nearest loan"] > 0
    model = RatingKNN(3).fit(rated_loans.drop(columns="rating"), rated_loans["rating"])
    expected = model.predict(loans.drop(columns="id")).tolist()
    assert portfolio.to_frame()["rating"].tolist() == expected
    assert [next(iter(portfolio.loan(id).probabilities)) for id in loans["id"][:20]] == expected[
        :20
    ]


def test_migration_repairs_float_ids_and_keeps_other_ids(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures/book-v1.sqlite", tmp_path)
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        ids = {"001": "1.2345678901e+10", "002": "7.0", "003": "'-X7"}
        connection.executemany("UPDATE loans SET id = ?2 WHERE id = ?1", ids.items())
    portfolio = Portfolio(path)
    assert portfolio.to_frame().iloc[:, 0].tolist() == ["12345678901", "7.0", "'-X7"]
    assert portfolio.remove(list(ids.values())).removed == 3
