"""The jobs must carry the work: the driver's sample is 2% of the table, and four map tasks run.

The mutation tests break one mapper or reducer at a time, and expect the same checks to fail.
"""

import copy
import inspect
import pkgutil
from dataclasses import replace
from importlib import import_module
from itertools import count

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.svm import LinearSVC

import finmr
import mr_jobs
from finmr.cli.main import finmr as finmr_command
from finmr.driver.executor import JobExecutor
from finmr.encoding import sampling
from finmr.encoding.blocks import Block, BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.split import LAST_TRAINING, TEST
from finmr.linear.solver import Fit
from mr_jobs.support.block_job import BlockJob
from mr_jobs.svm import SvmJob

ROW_COUNT = 20_000
FEATURE_NAMES = ["a", "b", "c"]
JOB_CLASSES = [
    job_class
    for module in pkgutil.iter_modules(mr_jobs.__path__, "mr_jobs.")
    if module.name != "mr_jobs.header"  # it runs only on a cluster
    for _, job_class in inspect.getmembers(import_module(module.name), inspect.isclass)
    if job_class.__module__ == module.name and hasattr(job_class, "mapper")
]


def invoke_command(*arguments):
    result = CliRunner().invoke(finmr_command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module", autouse=True)
def small_sample():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "MAX_CLASS_ROWS", (40,) * len(sampling.MAX_CLASS_ROWS))
        yield


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    """Sorted by one feature, so that no chunk represents the table."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (ROW_COUNT, 3)).round(4), columns=FEATURE_NAMES)
    table["bad"] = (table @ [1.0, -0.9, 0.8] + rng.logistic(size=ROW_COUNT) > 1).astype(int)
    path = tmp_path_factory.mktemp("table") / "table.csv"
    table.sort_values("a").to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def table(table_path):
    """With each row's `partition`, found by matching the rows to the encode job's by rank."""
    directory = table_path.with_name("prepared")
    invoke_command("prepare", table_path, "--target=bad", "--transform=linear", "-o", directory)
    lines = b"".join(path.read_bytes() for path in directory.glob("blocks/part-*")).split(b"\n")
    projection = BlockProjection([0, 1, 2], TEST)
    rows = EncodedBatch.from_batches(
        [Block.from_line(line).decode_batch(projection) for line in lines if line]
    )
    table = pd.read_csv(table_path)
    # Values are clipped to a range, so the ranks of clipped cells must tie in both tables.
    clipped = [
        np.clip(
            table[name],
            np.sort(table[name])[np.sum(values == values.min()) - 1],
            np.sort(table[name])[-np.sum(values == values.max())],
        )
        for name, values in zip(FEATURE_NAMES, rows.values, strict=True)
    ]
    table, rows = table.iloc[np.lexsort(clipped)], rows.take_rows(np.lexsort(rows.values))
    np.testing.assert_array_equal(rows.is_event, table["bad"])
    return table.assign(partition=rows.partitions).sort_index()


def train_linear_models(table_path, output, **options):
    return finmr.run(
        table_path, "bad", output=output, transform="linear", models=["lr", "svm"], **options
    )


@pytest.fixture(scope="module")
def single_task_run(table_path):
    return train_linear_models(table_path, table_path.with_name("run"), chunks=1)


def standardize_inputs(model, rows):
    scales = {feature.name: feature.standardization for feature in model.features}
    return np.column_stack(
        [(rows[name].clip(s.low, s.high) - s.mean) / s.deviation for name, s in scales.items()]
    )


def get_theta(run, name):
    entry = run.summary["models"][name]
    coefficients = [entry["coefficients"][column] for column in run.get_model(name).columns]
    return np.r_[entry["intercept"], coefficients]


def check_counts(run, table):
    assert run.summary["labels"] == table["bad"].astype(str).value_counts().to_dict()
    training = table[table["partition"] <= LAST_TRAINING]
    assert run.summary["rows"]["train"] == len(training)
    actual_su = {feature["name"]: feature["su"] for feature in run.summary["features"]}
    for binned in run.get_model("svm").binned_features:
        bins = np.searchsorted(binned.coarse_edges, training[binned.name], "right")
        expected_su = normalized_mutual_info_score(training["bad"], bins)
        assert actual_su[binned.name] == pytest.approx(expected_su)


def check_logistic_regression(run, training):
    inputs = standardize_inputs(run.get_model("lr"), training)
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(inputs, training["bad"])
    assert get_theta(run, "lr") == pytest.approx(
        np.r_[oracle.intercept_, oracle.coef_[0]], abs=2e-3
    )


def check_svm(run, training):
    inputs, labels = standardize_inputs(run.get_model("svm"), training), training["bad"].to_numpy()
    oracle = LinearSVC(loss="hinge", class_weight="balanced", max_iter=100_000, random_state=0)
    oracle.fit(inputs, labels)
    costs = len(labels) / (2 * np.bincount(labels))[labels]
    actual, expected = (
        theta[1:] @ theta[1:] / 2
        + costs @ np.maximum(1 - (2 * labels - 1) * (theta[0] + inputs @ theta[1:]), 0)
        for theta in (get_theta(run, "svm"), np.r_[oracle.intercept_, oracle.coef_[0]])
    )
    assert actual == pytest.approx(expected, rel=1e-3)
    assert run.summary["models"]["svm"]["objective"] == pytest.approx(actual)


def check_scores(run, table, table_path, output):
    invoke_command("predict", run.folder, table_path, "-o", output, "--model=lr", "--chunks=4")
    model, theta = run.get_model("lr"), get_theta(run, "lr")
    scores = theta[0] + standardize_inputs(model, table) @ theta[1:]
    expected = 1 / (1 + np.exp(-model.calibration.offset - model.calibration.slope * scores))
    np.testing.assert_allclose(pd.read_csv(output)["probability"], expected, rtol=1e-9)


@pytest.fixture(scope="module")
def check_pipeline(table_path, table, single_task_run, tmp_path_factory):
    """Checks the default run once itself, so that a mutation is the only cause of a failure."""

    def check_run(**options):
        directory = tmp_path_factory.mktemp("check")
        run = train_linear_models(table_path, directory / "run", chunks=4, **options)
        training = table[table["partition"] <= LAST_TRAINING]
        assert run.summary["evaluation"] == single_task_run.summary["evaluation"]
        assert run.summary["evaluation"]["test_rows"] <= 80
        check_counts(run, table)
        check_logistic_regression(run, training)
        check_svm(run, training)
        check_scores(run, table, table_path, directory / "scores.csv")
        # The test AUC is computed on the sample, so it shows whether the same rows were drawn.
        expected_auc = single_task_run.summary["models"]["lr"]["auc"]
        assert run.summary["models"]["lr"]["auc"] == pytest.approx(expected_auc, abs=1e-3)

    check_run(max_rounds=10)
    return check_run


def test_default_and_paper_algorithms_match_scikit_learn_on_all_rows(check_pipeline):
    check_pipeline(paper=True)


@pytest.fixture(scope="module")
def check_split_jobs(tmp_path_factory):
    """The jobs that only some runs need, and those of `partitions` and `validate`."""
    rng, directory = np.random.default_rng(0), tmp_path_factory.mktemp("split")
    x, z = rng.normal(size=(2, 62_000)).round(4)
    table = pd.DataFrame({"x": x, "z": z, "bad": x + rng.logistic(size=len(x)) > 1})
    table.loc[::20, ["x", "z"]] = -9  # frequent identical rows, in a table beyond the sample
    repeated = table[1:60_000:600]
    paths = directory / "train.csv", directory / "test.csv"
    table[:60_000].to_csv(paths[0], index=False)
    pd.concat([repeated, table[60_000:]]).to_csv(paths[1], index=False)

    def check_run():
        output = tmp_path_factory.mktemp("check")
        options = {"test": paths[1], "models": ["lr"], "chunks": 4}
        run = finmr.run(paths[0], "bad", output=output / "run", **options)
        rows = run.summary["rows"]
        assert (rows["train"] + rows["validation"], rows["test"]) == (60_000, 2_000)
        assert len(run.list_partitions(chunks=4)) == 62_000 + len(repeated)
        assert run.validate(paths[0], output / "validation", chunks=4)["row_count"] == 60_000

    check_run()
    return check_run


def skip_first_input(mapper):
    calls = count()
    return lambda self, key, value: mapper(self, key, value) if next(calls) else ()


def shuffle_labels(mapper):
    """The row and event counts of each block stay correct."""

    def map_shuffled_block(self, key, block):
        rows = block.decode_batch(BlockProjection(range(block.feature_count), TEST, with_keys=True))
        order = np.lexsort([np.random.default_rng(0).random(len(rows)), rows.partitions])
        return mapper(self, key, Block.from_batch(replace(rows, is_event=rows.is_event[order])))

    return map_shuffled_block


def skip_first_value(reducer):
    return lambda self, key, values: reducer(self, key, iter(list(values)[1:]))


MUTATIONS = [
    pytest.param(job_class, method_name, mutate, id=f"{job_class.NAME}-{mutate.__name__}")
    for job_class in JOB_CLASSES
    for method_name, mutate, applies in [
        ("mapper", skip_first_input, True),
        ("mapper", shuffle_labels, issubclass(job_class, BlockJob)),
        ("reducer", skip_first_value, "reducer" in vars(job_class)),
    ]
    if applies
]


@pytest.mark.slow
@pytest.mark.parametrize(("job_class", "method_name", "mutate"), MUTATIONS)
def test_checks_fail_with_a_mutated_mapper_or_reducer(
    check_pipeline, check_split_jobs, monkeypatch, job_class, method_name, mutate
):
    monkeypatch.setattr(job_class, method_name, mutate(getattr(job_class, method_name)))
    # The driver's own check of the row counts would hide a weak oracle.
    monkeypatch.setattr(JobExecutor, "check_row_count", lambda *arguments: None)
    with pytest.raises((AssertionError, finmr.FinmrError)):
        check_pipeline(max_rounds=10)
        check_split_jobs()


@pytest.mark.slow
@pytest.mark.parametrize("solver_name", ["LogisticSolver", "SvmSolver"])
def test_checks_fail_if_a_reducer_keeps_the_initial_theta(check_pipeline, monkeypatch, solver_name):
    apply_summary = Fit.apply_summary

    def keep_initial_theta(fit, total, row_count):
        updated = apply_summary(fit, total, row_count)
        if type(fit.solver).__name__ != solver_name or row_count < ROW_COUNT / 2:
            return updated
        return replace(
            updated, state=copy.replace(updated.state, theta=fit.state.theta, converged=True)
        )

    monkeypatch.setattr(Fit, "apply_summary", keep_initial_theta)
    with pytest.raises(AssertionError):
        check_pipeline()


def test_driver_detects_a_job_that_drops_rows(table_path, tmp_path, monkeypatch):
    monkeypatch.setattr(SvmJob, "reducer", skip_first_value(SvmJob.reducer))
    with pytest.raises(finmr.FinmrError, match="svm job"):
        train_linear_models(table_path, tmp_path / "run", chunks=4)
