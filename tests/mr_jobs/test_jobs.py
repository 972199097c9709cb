"""Each job, run alone on a prepared directory, against an oracle on the rows of its blocks."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.svm import SVC

from finmr.cli.main import finmr as finmr_command
from finmr.encoding.blocks import Block, BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.split import LAST_TRAINING, TEST
from finmr.linear.cascade import CascadeSolver
from finmr.linear.logistic import LogisticSolver, LogisticState
from finmr.linear.solver import Fit
from finmr.support import codec
from mr_jobs.entropy import EntropyJob
from mr_jobs.logistic_regression import LogisticRegressionJob
from mr_jobs.svm import SvmJob
from tests.hinge_objective import compute_hinge_objective


@pytest.fixture(scope="module", params=["woe", "linear"])
def prepared_directory(request, loans, tmp_path_factory):
    """Weighted rows in one part file for each class, so that no mapper alone can be right."""
    directory = tmp_path_factory.mktemp("jobs") / "prepared"
    path = directory.with_name("loans.csv")
    loans.assign(weight=1 + loans["age"] % 3).to_csv(path, index=False)
    options = ["--target", "default", "--weight", "weight", "--transform", request.param]
    arguments = ["prepare", str(path), *options, "-o", str(directory)]
    assert CliRunner().invoke(finmr_command, arguments, catch_exceptions=False).exit_code == 0
    (part,) = (directory / "blocks").glob("part-*")
    block = Block.from_line(part.read_bytes().rstrip(b"\n"))
    rows = block.decode_batch(BlockProjection(range(block.feature_count), TEST, with_keys=True))
    for class_index in 0, 1:
        line = Block.from_batch(rows.take_rows(rows.is_event == class_index)).to_line()
        part.with_name(f"part-0000{class_index}").write_bytes(line + b"\n")
    return directory


@pytest.fixture
def run_job(prepared_directory, tmp_path):
    """Run a job with mrjob's own inline runner, and return its output by key."""

    def run_with_params(job_class, params):
        (tmp_path / "params.json").write_bytes(codec.encode_json(params))
        arguments = ["--no-conf", "--params", str(tmp_path / "params.json")]
        job = job_class([str(prepared_directory / "blocks"), *arguments])
        with job.make_runner() as runner:
            runner.run()
            return dict(job.parse_output(runner.cat_output()))

    return run_with_params


def load_params(directory, job_class):
    return codec.decode_json((directory / f"{job_class.NAME}.json").read_bytes(), job_class.PARAMS)


def load_training_rows(directory, projection):
    projection = replace(projection, last_partition=LAST_TRAINING)
    lines = [part.read_bytes().rstrip(b"\n") for part in (directory / "blocks").glob("part-*")]
    return EncodedBatch.from_batches([Block.from_line(x).decode_batch(projection) for x in lines])


def load_training_chunk(directory, design):
    return design.build_chunk(load_training_rows(directory, design.projection))


def iterate_job(run_job, job_class, params):
    for iteration in range(1, 100):
        fits, row_count = run_job(job_class, replace(params, iteration=iteration))[iteration]
        params = replace(params, fits=fits)
        if all(fit.state.converged for fit in fits):
            return fits, row_count
    pytest.fail(f"{job_class.NAME} did not converge in {iteration} iterations.")


def test_entropy_job_matches_scikit_learn(prepared_directory, run_job):
    params = load_params(prepared_directory, EntropyJob)
    params = replace(params, paired=list(range(len(params.features))))
    rows = load_training_rows(prepared_directory, params.projection)
    rows = rows.take_rows(np.repeat(np.arange(len(rows)), rows.weights.astype(int)))
    bins = [f.bin_by_code[codes] for f, codes in zip(params.features, rows.codes, strict=True)]
    output = run_job(EntropyJob, params)
    assert len(output) == len(params.features)
    for index, measures in output.items():
        expected_counts = np.zeros_like(measures.counts.sum_weights())
        np.add.at(expected_counts, (rows.is_event.astype(int), rows.codes[index]), 1)
        np.testing.assert_equal(measures.counts.sum_weights(), expected_counts)
        others = [rows.is_event, *bins[index + 1 :]]
        expected = [normalized_mutual_info_score(bins[index], other) for other in others]
        assert [measures.su, *measures.pair_su] == pytest.approx(expected)


@pytest.mark.parametrize("uses_gradient_descent", [False, True])
def test_logistic_regression_job_from_zero_matches_scikit_learn_for_each_subset(
    prepared_directory, run_job, uses_gradient_descent
):
    params = load_params(prepared_directory, LogisticRegressionJob)
    chunk = load_training_chunk(prepared_directory, params.design)
    solver = LogisticSolver(2.0, uses_gradient_descent=uses_gradient_descent)
    input_counts = [params.design.count_inputs(2), params.design.count_inputs()]
    states = [LogisticState(np.zeros(count)) for count in input_counts]
    if uses_gradient_descent:
        states = solver.initialize_nested_states(chunk, input_counts)
    params = replace(params, fits=[Fit(solver, state) for state in states])
    fits, row_count = iterate_job(run_job, LogisticRegressionJob, params)
    assert row_count == len(chunk)
    for fit, input_count in zip(fits, input_counts, strict=True):
        oracle = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)
        oracle.fit(chunk.inputs[1:input_count].T, chunk.is_event, chunk.weights)
        expected = np.r_[oracle.intercept_, oracle.coef_[0]]
        assert fit.state.theta == pytest.approx(
            expected, abs=5e-3 if uses_gradient_descent else 1e-4
        )


@pytest.mark.parametrize("is_cascade", [False, True])
def test_svm_job_reaches_the_objective_of_libsvm(prepared_directory, run_job, is_cascade):
    params = load_params(prepared_directory, SvmJob)
    chunk, solver = load_training_chunk(prepared_directory, params.design), params.fits[0].solver
    solver = CascadeSolver(solver.class_costs) if is_cascade else solver
    state = solver.initialize_state(chunk.slice_rows(slice(None, None, 20)))
    (fit,), _ = iterate_job(run_job, SvmJob, replace(params, fits=[Fit(solver, state)]))
    costs = np.take(solver.class_costs, chunk.is_event) * chunk.weights
    oracle = SVC(kernel="linear", tol=1e-4).fit(chunk.inputs[1:].T, chunk.is_event, costs)
    actual, expected = (
        compute_hinge_objective(theta, chunk.inputs * chunk.signs, costs)
        for theta in (fit.state.theta, np.r_[oracle.intercept_, oracle.coef_[0]])
    )
    assert fit.round_count > 1
    assert actual == pytest.approx(expected, rel=1e-3)
    assert fit.state.objective == pytest.approx(actual)


@pytest.mark.slow
@pytest.mark.parametrize("prepared_directory", ["woe"], indirect=True)
@pytest.mark.parametrize(
    ("job_name", "runner", "expected_text"),
    [
        ("header", "inline", "loan_id, debt"),
        ("profiling", "inline", "rows: 3000"),
        ("encode", "local", "block of 3000 rows"),
        ("entropy", "local", "  debt"),
        ("sample", "inline", "partition 4: "),
        ("logistic_regression", "inline", "theta: intercept"),
        ("svm", "local", "W: intercept"),
        ("score", "inline", "scored 3000 loans"),
    ],
)
def test_job_module_runs_as_a_command(
    prepared_directory, job_name, runner, expected_text, tmp_path
):
    arguments = ["-m", f"mr_jobs.{job_name}", str(prepared_directory), "-r", runner]
    result = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert expected_text in result.stdout, result.stderr
