"""Column types in a whole run."""

import numpy as np
import pandas as pd
import pytest

from finmr.support.errors import FinmrError


def make_labels(risks):
    return (np.random.default_rng(1).random(len(risks)) < risks).astype(int)


def test_options_override_the_inferred_types(train_run):
    band, months = np.random.default_rng(0).integers(4, size=(2, 600))
    labels = make_labels((band + months + 1) / 8)
    frame = pd.DataFrame(
        {"band": band, "months": [f"{n + 1:02}" for n in months], "default": labels}
    )
    for options, expected in [
        ({}, {"band": "number", "months": "category"}),
        ({"categorical": "Band", "numeric": ["2"]}, {"band": "category", "months": "number"}),
    ]:
        model = train_run(frame, models=["lr"], **options).get_model()
        assert {feature.name: feature.type for feature in model.features} == expected


def test_codes_that_share_a_float_stay_distinct_in_the_sample(train_run):
    indices = np.arange(800) % 8
    labels = make_labels(0.1 + 0.7 * (indices % 2))
    frame = pd.DataFrame({"product": 4 * 10**18 + indices, "default": labels})
    (feature,) = train_run(frame, models=["lr"]).get_model().features
    assert set(feature.levels) == {str(4 * 10**18 + index) for index in range(8)}


def test_wrongly_decoded_categories_are_not_scored(train_run):
    cities = np.array(["Zürich", "Bern"] * 200)
    labels = make_labels(0.2 + 0.4 * (cities == "Bern"))
    run = train_run(pd.DataFrame({"city": cities, "default": labels}), models=["lr"])
    with pytest.raises(FinmrError, match="--encoding"):
        run.predict(pd.DataFrame({"city": ["Zürich".encode().decode("cp1252")]}))


def test_spanish_flag_scores_as_digits_do(loans, train_run):
    is_set = loans["purpose"] == loans["purpose"].mode()[0]
    table = loans.drop(columns="purpose").assign(owner=is_set.map({True: "Sí", False: "No"}))
    run = train_run(table, models=["lr"], force=["owner"])
    assert "owner" in run.get_model().columns
    assert run.predict(table.assign(owner=is_set.astype(int))).equals(run.predict(table))
