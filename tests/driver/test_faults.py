"""Bad input, interrupts and a full disk, none of them mocked."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import finmr
from finmr import FinmrError
from finmr.driver.engines.base import JobFailedError
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files


def call_after_stage(stage_name, function):
    """A progress callback that calls `function` when the stage has finished."""
    return lambda line: function() if line.startswith(stage_name) else None


def raise_interrupt():
    raise KeyboardInterrupt


def list_resumed_stages(run):
    return [stage["name"] for stage in run.summary["stages"] if stage["resumed"]]


@pytest.fixture
def input_path(loans_csv, tmp_path):
    return loans_csv.copy(tmp_path / "loans.csv")


@pytest.fixture
def train_to_output(train_run, input_path, tmp_path):
    def start_training(data=input_path, **options):
        return train_run(data, output=tmp_path / "run", models=["lr"], **options)

    return start_training


@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (lambda t: t, {"target": "defualt"}, "Did you mean 'default'"),
        (lambda t: t, {"drop": "nothing"}, "no column 'nothing'"),
        (lambda t: t, {"drop": "default"}, "named by two"),
        (lambda t: t, {"target": "debt"}, "more than 100"),
        (lambda t: t, {"target": "purpose"}, "4 labels.*--positive"),
        (lambda t: t, {"positive": "maybe"}, "'maybe' is not a label"),
        (lambda t: t, {"models": "forest"}, "--models takes"),
        (lambda t: t, {"time_column": "purpose"}, "not a date"),
        (lambda t: t, {"weight": "noise"}, "no usable weight"),
        (lambda t: t.assign(default="no"), {}, "only one class"),
        (lambda t: t[:12], {}, "Too few rows"),
        (lambda t: t[:0], {}, "no rows"),
        (lambda t: t[["loan_id", "default"]], {}, "No column can be a feature"),
        (lambda t: t.assign(default=t["default"].where(t.index % 9 > 0)), {}, "line 2: no label"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(
    loans, train_run, tmp_path, transform, options, message
):
    transform(loans).to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(FinmrError, match=message):
        train_run(tmp_path / "bad.csv", **options)
    assert os.listdir(tmp_path) == ["bad.csv"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, [], "There is no file"),
        ("a,y\n" + "".join(f"{n},{n}\n" for n in range(200)), ["-r", "local"], "more than 100"),
    ],
    ids=["missing file", "error in a task"],
)
def test_command_prints_a_short_error_with_forced_color(
    run_finmr, tmp_path, text, options, message
):
    if text is not None:
        (tmp_path / "bad.csv").write_text(text)
    arguments = ["run", "bad.csv", "--target", "y", "-q", *options]
    environment = os.environ | {"FORCE_COLOR": "1"}
    stderr = run_finmr(*arguments, fails=True, cwd=tmp_path, env=environment).stderr
    assert message in stderr and len(stderr.splitlines()) <= 3


def test_rejected_rows_are_listed_by_file_and_line(loans_csv, train_run, tmp_path):
    lines = loans_csv.read_text().splitlines()
    lines[10] += ",extra"
    lines[2_500] = lines[2_500].rpartition(",")[0] + ",NA"
    path = tmp_path / "loans.csv"
    path.write_text("\n".join(["Loan book", "", *lines, "Total loans: 3000,,,,,,"]))
    run = train_run(path, chunks=7, models=["lr"])
    assert (run.summary["rows"]["read"], run.summary["rows"]["rejected"]) == (3_001, 3)
    assert pd.read_csv(run.folder / "rejected.csv").values.tolist() == [
        [str(path), 13, "wrong field count"],
        [str(path), 2_503, "no label"],
        [str(path), 3_004, "total line"],
    ]
    assert (run.folder / "rejected.csv").stat().st_mode & 0o077 == 0
    row_counts = {stage["name"]: stage["rows"] for stage in run.summary["stages"]}
    assert (row_counts["profiling"], row_counts["encode"]) == (3_001, 3_001)


def test_run_replaces_neither_a_run_nor_an_input(train_to_output, input_path):
    directory = train_to_output().folder
    expected = (directory / "summary.json").read_bytes(), input_path.read_bytes()
    for output in directory, input_path, input_path.parent:
        with pytest.raises(FinmrError, match="exists already"):
            finmr.run(input_path, "default", output=output)
    assert ((directory / "summary.json").read_bytes(), input_path.read_bytes()) == expected


def test_training_file_is_rejected_as_test_file(loans_csv, train_run):
    with pytest.raises(FinmrError, match="also among the training files"):
        train_run(loans_csv, test=loans_csv)


def test_missing_blocks_stop_the_run(train_to_output, tmp_path):
    def remove_part():
        next(tmp_path.glob(".*/*/encode-*/part-00001")).unlink()

    with pytest.raises(FinmrError, match=r"job counted 1,\d+ rows, but 3,000 were expected"):
        train_to_output(chunks=2, progress=call_after_stage("encode", remove_part))


@pytest.mark.slow
def test_traceback_of_a_crashed_task_is_reported(train_to_output, tmp_path):
    def corrupt_part():
        next(tmp_path.glob(".*/*/encode-*/part-00000")).write_text("garbage\n")

    with pytest.raises(JobFailedError, match=r"(?s)job failed:\nTraceback.*ValueError"):
        train_to_output(runner="local", progress=call_after_stage("encode", corrupt_part))


def test_input_replaced_during_run_or_predict_publishes_nothing(
    train_to_output, train_run, loans, loans_csv, input_path, tmp_path
):
    def invert_labels():
        inverted = loans.assign(default=loans["default"].map({"yes": "no", "no": "yes"}))
        inverted.to_csv(input_path, index=False)

    with pytest.raises(FinmrError, match=r"loans\.csv changed"):
        train_to_output(progress=call_after_stage("plan", invert_labels))
    assert os.listdir(tmp_path) == ["loans.csv"]

    model = train_run(loans_csv, models=["lr"]).get_model()
    arguments = model, [str(input_path)], str(tmp_path / "scores.csv"), ExecutionOptions()
    with pytest.raises(FinmrError, match=r"loans\.csv changed"):
        score_files(*arguments, progress=call_after_stage("score", invert_labels))
    assert not list(tmp_path.glob("*scores*"))


def test_invalid_commands_preserve_checkpoints(train_to_output, input_path, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_to_output(progress=call_after_stage("encode", raise_interrupt))
    for options, message in [
        ({"data": tmp_path / "laons.csv"}, "There is no file"),
        ({"data": tmp_path / "laons.csv", "resume": True}, "There is no file"),
        ({"target": "defualt"}, "Did you mean"),
        ({"positive": "maybe"}, "is not a label"),
        ({"seed": 1, "resume": True}, "changed: seed"),
    ]:
        with pytest.raises(FinmrError, match=message):
            train_to_output(**options)
    modified_ns = input_path.stat().st_mtime_ns
    os.utime(input_path, ns=(0, 0))
    with pytest.raises(FinmrError, match="changed: the input"):
        train_to_output(resume=True)
    os.utime(input_path, ns=(modified_ns, modified_ns))
    assert list_resumed_stages(train_to_output(resume=True)) == ["profiling", "encode"]
    assert sorted(os.listdir(tmp_path)) == ["loans.csv", "run"]


def test_valid_new_run_replaces_the_checkpoints(train_to_output, tmp_path):
    for seed in 0, 1:
        with pytest.raises(KeyboardInterrupt):
            train_to_output(seed=seed, progress=call_after_stage("encode", raise_interrupt))
    assert len(list(tmp_path.glob(".run.unfinished/attempt-*"))) == 1
    assert list_resumed_stages(train_to_output(seed=1, resume=True)) == ["profiling", "encode"]


def test_interrupted_run_leaves_no_copy_of_a_data_frame(train_to_output, loans, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_to_output(loans, progress=call_after_stage("encode", raise_interrupt))
    assert os.listdir(tmp_path) == ["loans.csv"]


def test_run_removes_unknown_files_from_its_scratch_directory(train_to_output, tmp_path):
    (tmp_path / ".run.unfinished/encode-0123").mkdir(parents=True)
    train_to_output()
    assert sorted(os.listdir(tmp_path)) == ["loans.csv", "run"]


def test_resume_requires_an_interrupted_run(train_to_output):
    with pytest.raises(FinmrError, match="no interrupted run"):
        train_to_output(resume=True)


def test_second_run_on_a_locked_output_is_rejected(train_to_output):
    def start_second_run():
        with pytest.raises(FinmrError, match="Another finmr command is writing"):
            train_to_output()

    assert train_to_output(progress=call_after_stage("encode", start_second_run)).folder.is_dir()


def test_concurrent_runs_leave_process_state_unchanged(
    train_run, loans_csv, assert_same_results, tmp_path
):
    def get_process_state():
        umask = next(
            line for line in Path("/proc/self/status").read_text().split("\n") if "Umask" in line
        )
        return Path.cwd(), umask, sys.stdin, sys.stdout, sys.stderr, dict(os.environ)

    expected = train_run(loans_csv, models=["lr"])  # some libraries set variables on import
    expected_state = get_process_state()
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(train_run, loans_csv, output=tmp_path / name, models=["lr"])
            for name in "ab"
        ]
        while not all(run.done() for run in runs):
            assert get_process_state() == expected_state
    for run in runs:
        assert_same_results(run.result().summary, expected.summary)


@pytest.mark.parametrize("runner", ["inline", pytest.param("local", marks=pytest.mark.slow)])
def test_output_paths_with_special_characters(train_run, loans_csv, tmp_path, runner):
    directory = tmp_path / "a #1, $HOME [x] %s" / ("ü" * 125)
    run = train_run(loans_csv, output=directory, models=["lr"], runner=runner)
    output = directory.with_name("scores #$HOME.csv")
    score_files(run.get_model(), [str(loans_csv)], str(output), ExecutionOptions(runner=runner))
    assert len(pd.read_csv(output)) == 3_000
    assert set(directory.parent.iterdir()) == {directory, output}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("signal_number", "runner"),
    [(signal.SIGKILL, "inline"), (signal.SIGINT, "local"), (signal.SIGTERM, "inline")],
)
def test_run_resumes_after_a_signal(
    train_run, train_to_output, input_path, assert_same_results, tmp_path, signal_number, runner
):
    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()
    options = ["--target", "default", "--models", "lr", "-o", tmp_path / "run", "-r", runner]
    with subprocess.Popen(
        [sys.executable, "-m", "finmr", "run", input_path, *options],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("encode"))
        process.send_signal(signal_number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode and not os.listdir(temporary_directory)
    assert (tmp_path / ".run.unfinished").stat().st_mode & 0o077 == 0

    run = train_to_output(resume=True, runner=runner)
    assert "encode" in list_resumed_stages(run)
    assert sorted(os.listdir(tmp_path)) == ["loans.csv", "run", "tmp"]
    assert_same_results(run.summary, train_run(input_path, models=["lr"]).summary)


@pytest.mark.parametrize("runner", ["inline", pytest.param("local", marks=pytest.mark.slow)])
def test_full_disk_names_the_file_and_keeps_the_checkpoints(train_to_output, tmp_path, runner):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))

    with pytest.raises(OSError, match=r"File too large: '.*\.run\.unfinished/"):
        try:
            train_to_output(runner=runner, progress=call_after_stage("plan", limit_file_size))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "run").exists()
    assert "profiling" in list_resumed_stages(train_to_output(runner=runner, resume=True))


def test_missing_hadoop_is_explained(train_to_output, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("HADOOP")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FinmrError, match="Set HADOOP_HOME"):
        train_to_output(runner="hadoop")
    with pytest.raises(FinmrError, match="Add -r hadoop"):
        train_to_output("hdfs:///loans")
