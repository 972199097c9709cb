import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import finmr
from finmr.encoding import sampling
from finmr.linear.additive import solver as solver_module
from finmr.linear.additive.solver import AdditiveSolver
from finmr.linear.additive.terms import AdditiveTerm, GroupKind
from finmr.linear.solver import Chunk, Fit, solve_in_process

DEALER_EFFECTS = np.random.default_rng(0).normal(0, 0.6, 500)


def make_table(row_count, seed):
    """A U-shaped curve, a pair without main effects, and dealers nested in regions."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(row_count, 6)).round(2), columns=list("uabxyz"))
    dealers = rng.integers(0, 500, row_count)
    table["dealer"], table["region"] = [f"d{n}" for n in dealers], [f"r{n // 10}" for n in dealers]
    log_odds = 0.4 * table["u"] ** 2 + np.tanh(2 * table["a"]) * np.tanh(2 * table["b"]) - 2
    log_odds += DEALER_EFFECTS[dealers] + DEALER_EFFECTS[dealers // 10]
    return table.assign(default=rng.random(row_count) < expit(log_odds)), log_odds


@pytest.fixture(scope="module")
def table():
    return make_table(60_000, 1)[0]


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    """The sample has about four rows of each dealer, so only the jobs can learn their effects."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "MAX_CLASS_ROWS", (400,) * 5)
        output = tmp_path_factory.mktemp("additive") / "run"
        return finmr.run(table, "default", output=output, models=["lr", "additive"], chunks=3)


def test_jobs_learn_nearly_the_true_log_odds_from_all_rows(run):
    unseen, log_odds = make_table(30_000, 2)
    entry, probabilities = run.summary["models"]["additive"], run.predict(unseen)["probability"]
    assert run.summary["default_model"] == "additive"
    assert entry["converged"]
    assert sorted(entry["pairs"][0]) == ["a", "b"]
    best_auc = roc_auc_score(unseen["default"], log_odds)
    assert roc_auc_score(unseen["default"], probabilities) > best_auc - 0.025
    assert probabilities.mean() == pytest.approx(expit(log_odds).mean(), rel=0.03)


def test_contributions_add_up_to_the_log_odds(run):
    model = run.get_model("additive")
    rng = np.random.default_rng(0)
    codes = np.array([rng.integers(0, feature.code_count, 200) for feature in model.features])
    contributions = model.predictor.compute_contributions(codes, None, model.reference_codes, 1)
    expected = logit(model.compute_probabilities(codes, None, 1))
    np.testing.assert_allclose(model.predictor.intercept + contributions.sum(0), expected)
    assert "a & b" in set(
        run.predict(make_table(50, 3)[0], reasons=1)["reason_1"].replace("b & a", "a & b")
    )


def test_rare_levels_are_named_in_no_report(run):
    model = run.get_model("additive")
    dealer = model.binned_features[model.columns.index("dealer")]
    assert len(dealer.feature.levels) == 500
    text = (run.folder / "report.html").read_text() + (run.folder / "summary.json").read_text()
    words = set(text.translate(str.maketrans('",<>', "    ")).split())
    assert not words & set(dealer.feature.levels[-dealer.rare_level_count :])


def test_a_monotone_feature_is_monotone_whatever_the_others(table, train_run):
    run = train_run(
        table[:8_000], models=["additive"], monotone={"u": "increasing", "a": "decreasing"}
    )
    grid = pd.concat([table[:1]] * 81).assign(u=np.linspace(-4, 4, 81))
    steps = np.diff(run.predict(grid)["probability"])
    assert (steps >= -1e-12).all() and steps.sum() > 0.05
    assert not {"u", "a"} & {
        name for pair in run.summary["models"]["additive"]["pairs"] for name in pair
    }


def test_solver_reaches_the_optimum_of_scikit_learn_for_its_variances(monkeypatch):
    monkeypatch.setattr(solver_module, "_TOLERANCE", 1e-6)
    rng = np.random.default_rng(0)
    cells, basis = (
        np.array([rng.integers(0, n, 4_000) for n in (12, 150)]),
        rng.normal(size=(12, 5)),
    )
    log_odds = (basis @ rng.normal(0, 0.4, 5))[cells[0]] + rng.normal(0, 0.7, 150)[cells[1]] - 1
    rows = Chunk(cells, rng.random(4_000) < expit(log_odds))
    terms = [
        AdditiveTerm((0,), basis, [5], [GroupKind.STEPS]),
        AdditiveTerm((1,), None, [150], [GroupKind.LEVELS]),
    ]
    solver = AdditiveSolver(terms, (1.0, 1.0))
    state = solve_in_process(Fit(solver, solver.initialize_state(rows)), rows).state

    deviations = np.sqrt(np.repeat(state.variances, [5, 150]))
    inputs = np.hstack([basis[cells[0]], np.eye(150)[cells[1]]]) * deviations
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(inputs, rows.is_event)
    assert state.converged
    np.testing.assert_allclose(state.theta[1:], oracle.coef_[0] * deviations, atol=1e-4)
    assert state.theta[0] == pytest.approx(oracle.intercept_[0], abs=1e-4)
    assert deviations[-1] == pytest.approx(0.7, abs=0.15)


def test_a_blank_loan_has_the_average_risk(train_run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6_000, 2)).round(3), columns=["x", "z"])
    table["default"] = rng.random(6_000) < expit(1.2 * table["x"] + table["z"] - 2.3)
    run = train_run(table, models=["additive"])
    blank_loan = run.predict({"x": None, "z": None})
    assert blank_loan["probability"] == pytest.approx(table["default"].mean(), rel=0.15)
