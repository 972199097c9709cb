"""Run finmr and its peers as whole processes, and print time, peak memory and AUC as Markdown.

Run it from the project's root, with the `bench` extra: python -m scripts.benchmark DIRECTORY

DIRECTORY keeps the generated tables (6 GB for all cases) between runs. "Speed" is the time of the
nearest reference row above, which has no speed, divided by the row's own time.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.benchmark.cases import CASES, SAMPLE_PATH, BenchmarkContext, Program
from scripts.benchmark.markdown import print_markdown_table
from scripts.benchmark.measure import Measurement, measure_process

HEADER = ("Program", "Runs", "Seconds", "Speed", "CPU seconds", "Peak MB", "Test AUC", "Jobs")


@dataclass(frozen=True)
class ProgramResult:
    measurement: Measurement
    auc: float | None
    job_count: int | None


def measure_program(program: Program, output_directory: Path) -> ProgramResult:
    """Measure one run. The AUC is of finmr's default model, or the first that a peer prints."""
    shutil.rmtree(output_directory, ignore_errors=True)
    measurement = measure_process(program.command)
    summary_path = output_directory / "summary.json"
    if summary_path.exists():
        summary = json.loads(summary_path.read_bytes())
        # A baseline of release 0.1.1 has only `best_model`, and `finmr select` has neither key.
        model = summary.get("default_model") or summary.get("best_model")
        return ProgramResult(
            measurement, model and summary["models"][model]["auc"], summary["jobs"]
        )
    match = re.search(r"^(?:LogisticRegression|\d+ trees, AUC) (0\.\d+)", measurement.output, re.M)
    return ProgramResult(measurement, float(match[1]) if match else None, None)


def measure_programs(
    programs: list[Program], output_directory: Path, repeat_count: int
) -> dict[Program, list[ProgramResult]]:
    """Return each program's results. Interleaving spreads any drift in machine speed evenly."""
    results: dict[Program, list[ProgramResult]] = {program: [] for program in programs}
    for repetition in range(repeat_count):
        for program in programs:
            if repetition == 0 or program.is_repeated:
                results[program].append(measure_program(program, output_directory))
    return results


def format_rows(results: dict[Program, list[ProgramResult]]) -> Iterator[list[str]]:
    """Yield one table row for each program, from its run with the median time."""
    reference_seconds = 0.0
    for program, runs in results.items():
        result = sorted(runs, key=lambda run: run.measurement.seconds)[len(runs) // 2]
        seconds = result.measurement.seconds
        speed = "" if program.is_reference else f"{reference_seconds / seconds:.2f}x"
        yield [
            program.name,
            str(len(runs)),
            f"{seconds:.2f}",
            speed if reference_seconds else "",
            f"{result.measurement.cpu_seconds:.1f}",
            f"{result.measurement.megabytes:,.0f}",
            f"{result.auc:.4f}" if result.auc else "",
            str(result.job_count or ""),
        ]
        if program.is_reference:
            reference_seconds = seconds


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:12}{text}" for name, (text, _) in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CASES,
        default=[name for name in CASES if name != "yarn"],
        metavar="CASE",
        help="the default is every case except yarn",
    )
    parser.add_argument(
        "--repeat",
        type=int,
        choices=range(1, 100),
        default=3,
        metavar="N",
        help="report the median of N runs; the slowest programs always run once",
    )
    parser.add_argument("--seed", type=int, default=2, help="the seed of the generated tables")
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="CHECKOUT",
        help="another commit of finmr, as the reference in the cases that have no peer",
    )
    parser.add_argument(
        "--shrink", type=int, default=1, help="divide the row counts by this, for a smoke test"
    )
    return parser.parse_args(arguments)


def create_context(options: argparse.Namespace, scratch_directory: str) -> BenchmarkContext:
    os.environ["FINMR_DATABASE"] = f"{scratch_directory}/results.db"
    baseline_directory = options.baseline and options.baseline.resolve()
    return BenchmarkContext(
        options.directory.resolve(),
        Path(scratch_directory).resolve(),
        baseline_directory,
        options.shrink,
        options.seed,
    )


def main(arguments: list[str] | None = None) -> None:
    options = parse_arguments(arguments)
    options.directory.mkdir(parents=True, exist_ok=True)
    # An installed package has bytecode and, after its first run, compiled kernels.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch_directory:
        context = create_context(options, scratch_directory)
        warmup_run = context.build_run(SAMPLE_PATH, target="creditability")
        for program in context.list_with_baseline(warmup_run):
            measure_program(program, context.output_directory)

    failed_cases = []
    for name in options.only:
        description, list_programs = CASES[name]
        print(f"### {name}: {description}\n", flush=True)
        with tempfile.TemporaryDirectory(dir=options.directory) as scratch_directory:
            context = create_context(options, scratch_directory)
            try:
                programs = list(list_programs(context))
                results = measure_programs(programs, context.output_directory, options.repeat)
            except subprocess.CalledProcessError as error:
                print(error, error.output or "", sep="\n", file=sys.stderr)
                failed_cases.append(name)
            else:
                print_markdown_table(HEADER, format_rows(results))
    if failed_cases:
        sys.exit(f"These cases failed: {', '.join(failed_cases)}")


if __name__ == "__main__":
    main()
