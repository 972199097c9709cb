"""`finmr export`."""

import click

from finmr.cli.display import print_line
from finmr.cli.options import make_list_option
from finmr.cli.predict import model_option
from finmr.export.sql.dialects import DIALECTS
from finmr.models.registry import SCORECARD_MODEL
lazy from finmr.api.runs import Run, load
lazy from finmr.export.scorecard import format_scorecard_csv
lazy from finmr.support.files import open_output


@click.command()
@click.argument("run_directory", metavar="RUN")
@click.option("--sql", "export_format", flag_value="sql", help="One query that scores a table.")
@click.option(
    "--scorecard", "export_format", flag_value="scorecard", help="The points of lr, as CSV."
)
@click.option("--pmml", "export_format", flag_value="pmml", help="A PMML 4.4 scorecard.")
@model_option
@click.option(
    "-o", "--output", metavar="FILE", help="The file to write.  [default: standard output]"
)
@click.option("--dialect", default="sqlite", type=click.Choice(DIALECTS), help="SQL: the database.")
@click.option("--table", default="loans", help="SQL: the table to score.")
@make_list_option("--keep", help="SQL: columns to select beside the scores.")
@click.option(
    "--reasons",
    type=int,
    metavar="N",
    help="The number of reasons for each score.  [default: 0 in SQL, 4 in PMML]",
)
@click.option("--points", is_flag=True, help="SQL: add each loan's score in points.")
@click.option("--grades", is_flag=True, help="SQL and PMML: add each loan's rating grade.")
@click.option("--base-score", type=float, help="Scorecard: the score at the base odds.")
@click.option("--base-odds", type=float, help="Scorecard: non-events to one event at that score.")
@click.option("--points-to-double", type=float, help="Scorecard: the points that double the odds.")
def export(
    run_directory: str,
    export_format: str | None,
    model: str | None,
    output: str | None,
    dialect: str,
    table: str,
    keep: tuple[str, ...],
    reasons: int | None,
    points: bool,
    grades: bool,
    **scaling: float | None,
) -> None:
    """Write a model from RUN as SQL, PMML or a points table."""
    if not export_format:
        raise click.UsageError("Give --sql, --pmml or --scorecard.")
    run = load(run_directory)
    if export_format == "sql":
        query = run.to_sql(
            dialect, table, keep, model=model, reasons=reasons or 0, points=points, grades=grades
        )
        content = query.encode()
    elif export_format == "pmml":
        content = run.to_pmml(
            model, reasons=4 if reasons is None else reasons, grades=grades
        ).encode()
    else:
        content = _format_scorecard(run, model, scaling)
    with open_output(output or "-", run.input_paths) as file:
        file.write(content)


def _format_scorecard(run: Run, model: str | None, scaling: dict[str, float | None]) -> bytes:
    if model not in (None, SCORECARD_MODEL):
        raise click.UsageError(f"--scorecard writes {SCORECARD_MODEL}. For {model}, use --pmml.")
    content = format_scorecard_csv(run.scorecard(**scaling))
    if model is None and run.default_model != SCORECARD_MODEL:
        print_line(
            f"This is the model {SCORECARD_MODEL}. `finmr predict` uses {run.default_model} "
            f"unless you pass --model {SCORECARD_MODEL}.",
            to_stderr=True,
        )
    return content
