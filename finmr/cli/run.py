"""`finmr run`, `finmr select` and `finmr prepare`."""

import shlex
from typing import Any

import click
from click.core import ParameterSource

from finmr.cli.decisions import decision_options
from finmr.cli.display import make_progress_callback, print_line
from finmr.cli.options import (
    compose_decorators,
    database_option,
    linear_options,
    make_list_option,
    runner_options,
    selection_options,
)
from finmr.cli.summaries.run import print_run_summary
from finmr.driver.options import Options
from finmr.models.registry import MODEL_NAMES
lazy from finmr.api.runs import load
lazy from finmr.driver.pipeline import prepare_jobs, run_pipeline, run_until_selection
lazy from finmr.driver.run_context import RunRequest
lazy from finmr.driver.specification import build_options

_output_options = compose_decorators(
    click.option(
        "-o",
        "--output",
        metavar="RUN",
        help="A new directory for the results.  [default: runs/NAME]",
    ),
    click.option(
        "--resume", is_flag=True, help="Continue an interrupted run after its last finished job."
    ),
    database_option,
)


def _build_request(
    data: tuple[str, ...],
    output: str | None,
    quiet: bool,
    spec: str | None,
    resume: bool = False,
    database: str | None = None,
    **options: Any,
) -> RunRequest:
    get_source = click.get_current_context().get_parameter_source
    given = {k: v for k, v in options.items() if get_source(k) is not ParameterSource.DEFAULT}
    return RunRequest(
        data, build_options(given, spec), output, resume, database, make_progress_callback(quiet)
    )


@click.command()
@selection_options
@_output_options
@make_list_option(
    "--models", metavar="NAME,...", default=[",".join(MODEL_NAMES)], help="The models to train."
)
@linear_options
@decision_options
@click.option(
    "--max-rounds", default=Options.max_rounds, help="The maximum number of jobs for a fit."
)
@runner_options
def run(models: tuple[str, ...], **options: Any) -> None:
    """Select features, then train and compare risk models.

    DATA is files, directories or globs. URIs such as hdfs:///loans need -r hadoop or -r spark.
    """
    request = _build_request(models=tuple(name.lower() for name in models), **options)
    print_run_summary(load(run_pipeline(request)))


@click.command()
@selection_options
@_output_options
@runner_options
def select(**options: Any) -> None:
    """Select features, and train no models."""
    print_run_summary(load(run_until_selection(_build_request(**options))))


@click.command()
@selection_options
@click.option("-o", "--output", metavar="DIR", required=True, help="A new directory.")
@linear_options
def prepare(**options: Any) -> None:
    """Write blocks and a plan, to run one job directly."""
    directory = prepare_jobs(_build_request(**options))
    print_line(f"Wrote {directory}. Now run a job on it, such as:")
    for job in "entropy", "logistic_regression", "svm":
        print_line(f"  python -m mr_jobs.{job} {shlex.quote(options['output'])}")
