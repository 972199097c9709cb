import numpy as np
import pandas as pd
import pytest

from finmr import FinmrError

FEATURES = ("maturity", "credit_spread", "remaining_credit")


def test_validation_reproduces_the_papers_tables(create_portfolio, rated_loans, sample_data):
    actual = create_portfolio(
        rated_loans, validation=sample_data / "rated_loans_validation.csv"
    ).training.validation
    assert actual.accuracy == 17 / 18
    assert list(actual.f_scores.values()) == pytest.approx([1, 0.85, 0.8, 1, 1, 1], abs=0.01)
    assert actual.confusion[2].tolist() == [0, 1, 2, 0, 0, 0]
    assert list(actual.accuracy_by_k) == [1, 2, 3, 4, 5, 6]
    shuffled = [actual.importance[name].shuffled_accuracy for name in FEATURES]
    assert shuffled == pytest.approx([0.51, 0.22, 0.44], abs=0.07)


def test_rating_absent_from_training_counts_as_an_error(create_portfolio, rated_loans):
    other = rated_loans.assign(rating=["C", *rated_loans["rating"][1:].str.lower()])
    actual = create_portfolio(rated_loans, validation=other).training.validation
    assert (actual.accuracy, actual.f_scores["C"]) == (17 / 18, 0)


@pytest.mark.parametrize(
    ("texts", "ratings"),
    [
        (["A1", "a1 ", " A1", "b"], ("A1", "b")),
        (["10", "2", "2.0", "1"], ("1", "2", "10")),
        (["3-", "3", "3+", "3"], ("3", "3+", "3-")),
    ],
)
def test_spellings_of_a_rating_are_one_rating(create_portfolio, texts, ratings):
    portfolio = create_portfolio(pd.DataFrame({"x": [1, 2, 4, 8], "rating": texts}))
    assert portfolio.summary().settings.ratings == ratings


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("loan_id", np.arange(18) * 37),
        ("account", [f"L{n}" for n in range(18)]),
        ("no", np.arange(1001, 1019)),
        ("issued", ["2024-01-31", "2024-02-29"] * 9),
        ("bank", "constant"),
    ],
)
def test_non_feature_column_is_excluded(create_portfolio, rated_loans, name, cells):
    training = create_portfolio(rated_loans.assign(**{name: cells})).training
    assert (training.settings.features.names, list(training.exclusions)) == (FEATURES, [name])


def test_categories_are_normalized_and_substitutions_counted(create_portfolio):
    portfolio = create_portfolio(
        pd.DataFrame({"home": ["Own", "own", "Rent", None], "rating": [*"AABC"]})
    )
    update = portfolio.add(
        pd.DataFrame({"id": range(4), "home": ["OWN ", "rent", "?", "boat"]}), "id"
    )
    assert portfolio.to_frame()["rating"].tolist()[:3] == ["A", "B", "C"]
    assert update.notes["home: missing, taken as a category of its own"] == 1
    assert update.notes["home: unseen or rare, matched to no category"] == 1


def test_mistyped_number_is_an_error(create_portfolio, rated_loans):
    with pytest.raises(FinmrError, match="row 18: 'maturity' needs a number, but holds '1O'"):
        create_portfolio(rated_loans.assign(maturity=[*rated_loans["maturity"][:-1], "1O"]))


def test_unrated_rows_are_counted_up_to_the_limit(create_portfolio, rated_loans, tmp_path):
    unrated = rated_loans[:1].assign(rating=None)
    with pytest.raises(FinmrError, match="line 19: no label"):
        create_portfolio(pd.concat([rated_loans, unrated]))
    assert not list(tmp_path.iterdir())
    training = create_portfolio(pd.concat([rated_loans] * 10 + [unrated])).training
    assert (training.loan_count, list(training.notes.values())) == (180, [1])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (0, {}, "no rated loans"),
        (3, {}, "2 to 1,000 different ratings"),
        (18, {"k": 19}, "k must be from 1 to the 18"),
        (18, {"drop": FEATURES}, "No feature remains"),
        (18, {"drop": ["maturty"]}, "Did you mean 'maturity'"),
    ],
)
def test_invalid_training_input_names_the_cause(
    create_portfolio, rated_loans, rows, options, message
):
    with pytest.raises(FinmrError, match=message):
        create_portfolio(rated_loans[:rows], **options)


@pytest.mark.slow
def test_wide_table_with_many_ratings(create_portfolio):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 1000)) * 1e12).add_prefix("x")
    ratings = [f"R{n % 40}" for n in range(80)]
    portfolio = create_portfolio(table.assign(rating=ratings), paper=True)
    portfolio.add(table.assign(id=range(80)), "id")
    assert portfolio.to_frame()["rating"].tolist() == ratings
