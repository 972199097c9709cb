import numpy as np
import pandas as pd
import pytest
import tomlkit

import finmr


@pytest.fixture(scope="module")
def first_run(loans_csv, tmp_path_factory):
    output = tmp_path_factory.mktemp("spec") / "run"
    return finmr.run(loans_csv, "default", output=output, models=["lr"], seed=3, max_bins=5)


@pytest.fixture
def train_with_spec(first_run, loans_csv, tmp_path):
    """Train with the first run's spec, after `edit_spec` has changed it in place."""

    def start_training(edit_spec=lambda spec: None, data=loans_csv):
        spec = tomlkit.parse((first_run.folder / "spec.toml").read_text())
        edit_spec(spec)
        path = tmp_path / "edited.toml"
        path.write_text(tomlkit.dumps(spec))
        return finmr.run(data, spec=path, output=tmp_path / "run", models=["lr"])

    return start_training


def get_labels(run):
    bins = run.summary["models"]["lr"]["bins"]
    return {name: sorted(entry["label"] for entry in entries) for name, entries in bins.items()}


def test_an_unedited_spec_gives_the_same_scorecard(first_run, loans_csv, run_finmr, tmp_path):
    spec = first_run.folder / "spec.toml"
    run_finmr("run", loans_csv, "--spec", spec, "-o", tmp_path / "run", "--models=lr")
    assert finmr.load(tmp_path / "run").scorecard() == first_run.scorecard()
    assert (tmp_path / "run/spec.toml").read_text() == spec.read_text()


def test_new_data_refits_the_same_structure(first_run, train_with_spec, make_loans):
    run = train_with_spec(data=make_loans(5_000, seed=9))
    assert get_labels(run) == get_labels(first_run)
    assert run.scorecard() != first_run.scorecard()


def test_an_edited_spec_gives_exactly_the_requested_scorecard(train_with_spec, loans):
    def edit_spec(spec):
        spec["features"]["age"].update(edges=[21, 33.5], special=[40], reason="Age of applicant")
        spec["features"]["age"]["groups"] = [["< 21", "(missing)"]]
        spec["features"]["purpose"]["groups"] = [["car", "home"], ["Übung"]]
        spec["features"]["arrears"] = {"ban": True}
        spec["features"]["noise"] = {"force": True}
        spec["scaling"].update(base_score=500, points_to_double=40)
        spec["calibration"].update(min_probability=0.01, calibrate_to=0.05)

    run = train_with_spec(edit_spec)
    labels, scores = get_labels(run), run.predict(loans, reasons=2)
    assert labels.keys() == {"debt", "age", "purpose", "noise"}
    assert labels["age"] == ["(other)", "21 to < 33.5", "40", "< 21; (missing)", ">= 33.5"]
    assert labels["purpose"] == ["(missing)", '(other); o\'hare "inc"', "car; Home", "Übung"]
    assert "Age of applicant: 21 to < 33.5" in set(scores["reason_1_text"])
    assert scores["probability"].min() == 0.01
    assert scores["probability"].mean() == pytest.approx(0.05, abs=0.003)
    scorecard = run.scorecard()
    assert (
        scorecard["base_score"],
        scorecard["points_to_double"],
        scorecard["base_points"] % 1,
    ) == (500, 40, 0)


@pytest.mark.parametrize(
    ("feature", "changes", "message"),
    [
        ("age", {"edge": [1]}, "features.age.edge is not a known key. Did you mean edges"),
        ("age", {"edges": [30, 20]}, "features.age.edges must be .* increasing"),
        ("age", {"edges": "30"}, "features.age.edges cannot be '30'"),
        ("age", {"monotone": "up"}, "features.age.monotone cannot be 'up'"),
        (
            "age",
            {"groups": [["< 3"]], "force": True},
            "'age' names '< 3', which is none of its bins",
        ),
        ("purpose", {"edges": [1]}, "'purpose' is a category"),
        ("agee", {"force": True}, "features.agee: .* Did you mean 'age'"),
    ],
)
def test_spec_error_names_the_key_and_the_correction(train_with_spec, feature, changes, message):
    with pytest.raises(finmr.FinmrError, match=message):
        train_with_spec(lambda spec: spec["features"].update({feature: changes}))


def test_options_make_the_common_edits(loans, train_run):
    options = {"special": {"age": [40, 41]}, "monotone": {"debt": "decreasing"}, "force": ["noise"]}
    bins = train_run(loans, models=["lr"], max_bins=3, **options).summary["models"]["lr"]["bins"]
    age = pd.DataFrame(bins["age"])
    assert {"40", "41"} <= set(age["label"][age["type"] == "special"])
    assert np.count_nonzero(age["type"] == "range") == 3
    assert "noise" in bins
    assert "debt" not in bins
