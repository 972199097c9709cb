"""`finmr runs`: list, show and compare the runs in the results database."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import click

from finmr.cli.display import print_line, print_table
from finmr.cli.options import database_option
from finmr.support.errors import FinmrError
lazy from finmr.api.runs import load
lazy from finmr.runs import results_database
lazy from finmr.runs.results_schema import DatabaseRow, RunRows, convert_summary_to_rows

_METRIC_LABELS = {
    "gini": "Gini",
    "ks": "KS",
    "average_precision": "avg precision",
    "brier": "Brier",
    "accuracy": "accuracy",
    "f1": "F",
}
# These options change the fingerprint of an unchanged file.
_FINGERPRINT_OPTIONS = ("drop", "target", "weight", "time_column")
_SPLIT_OPTIONS = ("seed", "group", "time_column", "test_from")
_MISSING_CELL = "-"


@click.group(invoke_without_command=True)
@database_option
@click.pass_context
def runs(context: click.Context, database: str | None) -> None:
    """List, show and compare earlier runs."""
    if context.invoked_subcommand:
        return
    if not (run_rows := results_database.list_runs(database)):
        print_line(f"No runs are recorded in {results_database.resolve_database_path(database)}.")
        return
    print_table(
        [
            "id",
            "created (UTC)",
            "directory",
            "target",
            "model",
            "test AUC",
            "features",
            "rows",
            "verdict",
        ],
        [
            [
                run["run_id"],
                _format_created(run),
                PurePath(run["folder"]).name,
                run["target"],
                run["default_model"] or _MISSING_CELL,
                _format_number(run["auc"]),
                run["feature_count"],
                f"{run['rows_read']:,}",
                run["verdict"] or _MISSING_CELL,
            ]
            for run in run_rows
        ],
        left_column_count=5,
    )


@runs.command("show")
@click.argument("run")
@database_option
def show_run(run: str, database: str | None) -> None:
    """Show one run. RUN is an id or a run directory."""
    tables = _load_run(run, database)
    (run_row,) = tables["runs"]
    print_line(
        f"{run_row['folder']}, {_format_created(run_row)} UTC, finmr {run_row['finmr_version']}"
    )
    print_line(f"The event is {run_row['target']} = {run_row['positive']}.")
    print_line(
        "{rows_read:,} rows with fingerprint {fingerprint}: {rows_train:,} training, "
        "{rows_validation:,} validation, {rows_test:,} test, {rows_rejected:,} rejected.".format(
            **run_row
        )
    )
    _print_section(
        ["input", "bytes"],
        [[f["name"] + " (test)" * f["is_test"], f"{f['bytes']:,}"] for f in tables["inputs"]],
    )
    _print_section(
        ["option", "value"],
        [
            [o["name"], _format_option(o)]
            for o in tables["options"]
            if _format_option(o) != _MISSING_CELL
        ],
        left_column_count=2,
    )
    _print_section(
        ["feature", "SU", "IV", "gain in R2", "in default model"],
        [
            [
                f["name"],
                _format_number(f["su"], 4),
                _format_number(f["iv"]),
                _format_number(f["gain"], 4),
                "yes" if f["is_used"] and run_row["default_model"] else _MISSING_CELL,
            ]
            for f in _get_selected_features(tables)
        ],
    )
    if suspicious := [f["name"] for f in tables["features"] if f["is_suspicious"]]:
        print_line(f"These predict suspiciously well: {', '.join(suspicious)}.")
    _print_section(
        ["subset", "last feature", "validation AUC", "accuracy"],
        [
            [s["size"], s["last_feature"], _format_number(s["auc"]), _format_number(s["accuracy"])]
            for s in tables["subsets"]
        ],
        left_column_count=2,
    )
    _print_models([run], [tables])
    _print_validations(results_database.list_validations(run_row, _get_database_option(database)))
    _print_section(
        ["stage", "rows", "seconds"],
        [
            [
                s["name"] + " (job)" * s["is_job"],
                _format_number(s["rows"], 0),
                _format_number(s["seconds"], 2),
            ]
            for s in tables["stages"]
        ]
        + [["whole run", _MISSING_CELL, _format_number(run_row["seconds"], 2)]],
    )


@runs.command("compare")
@click.argument("names", metavar="RUN RUN...", nargs=-1)
@database_option
def compare_runs(names: tuple[str, ...], database: str | None) -> None:
    """Compare runs. Each RUN is an id or a run directory."""
    if len(names) < 2:
        raise click.UsageError("Give two or more runs to compare.")
    loaded_runs = [_load_run(name, database) for name in names]
    run_rows = [tables["runs"][0] for tables in loaded_runs]
    print_line(_describe_inputs(loaded_runs))
    formatters: dict[str, Callable[[DatabaseRow], Any]] = {
        "created (UTC)": _format_created,
        "finmr": lambda run_row: run_row["finmr_version"],
        "fingerprint": lambda run_row: run_row["fingerprint"],
        "event": lambda run_row: f"{run_row['target']} = {run_row['positive']}",
        "rows": lambda run_row: _format_number(run_row["rows_read"], 0),
        "test rows": lambda run_row: _format_number(run_row["rows_test"], 0),
        "seconds": lambda run_row: _format_number(run_row["seconds"], 1),
    }
    _print_section(
        ["run", *names],
        [[label, *map(formatter, run_rows)] for label, formatter in formatters.items()],
    )

    options = _align_by_key(
        [{o["name"]: _format_option(o) for o in tables["options"]} for tables in loaded_runs]
    )
    if differing := [row for row in options if len(set(row[1:])) > 1]:
        _print_section(["option that differs", *names], differing)
    else:
        print_line("\nThe options were the same.")
    ranks = [
        {f["name"]: f["rank"] for f in tables["features"] if f["is_used"]} for tables in loaded_runs
    ]
    _print_section(["rank of used feature", *names], _align_by_key(ranks))
    _print_models(names, loaded_runs)
    if len({_identify_test_rows(tables) for tables in loaded_runs}) > 1:
        print_line(
            "These runs have different test rows, so their metrics cannot rank them. To compare "
            "two on the same loans, use `finmr validate RUN DATA --benchmark OTHER_RUN`."
        )


def _identify_test_rows(tables: RunRows) -> tuple[Any, ...]:
    (run,) = tables["runs"]
    options = {o["name"]: _format_option(o) for o in tables["options"]}
    split = (options.get(name, _MISSING_CELL) for name in _SPLIT_OPTIONS)
    return run["fingerprint"], run["finmr_version"], run["rows_test"], *split


def _print_validations(validations: Sequence[DatabaseRow]) -> None:
    _print_section(
        ["validated (UTC)", "model", "verdict", "loans", "AUC", "PSI", "event rate", "predicted"],
        [
            [
                *(_format_created(row), row["model"], row["verdict"], f"{row['row_count']:,}"),
                *(_format_number(row[key]) for key in ("auc", "psi")),
                *(_format_number(row[key], 4) for key in ("event_rate", "mean_probability")),
            ]
            for row in validations
        ],
        left_column_count=3,
    )
    if validations and validations[-1]["causes"]:
        print_line(f"The latest validation found: {validations[-1]['causes']}")


def _describe_inputs(loaded_runs: Sequence[RunRows]) -> str:
    def are_equal(
        table: str, *columns: str, predicate: Callable[[DatabaseRow], bool] = bool
    ) -> bool:
        first, *others = (
            [[row[column] for column in columns] for row in tables[table] if predicate(row)]
            for tables in loaded_runs
        )
        return all(other == first for other in others)

    if are_equal("runs", "fingerprint"):
        return "The inputs were the same: their fingerprints match."
    if are_equal(
        "options", "value", predicate=lambda option: option["name"] in _FINGERPRINT_OPTIONS
    ):
        return "The inputs differed, so a change in a metric may come from the data."
    files = (
        "have the same names and sizes"
        if are_equal("inputs", "name", "bytes")
        else "differ in name or size"
    )
    return f"The input files {files}. Fingerprints cannot be compared across these options."


def _load_run(name: str, database: str | None) -> RunRows:
    """Load a run by id or from its directory. A directory named 7 is given as ./7."""
    if name.isdecimal():
        return results_database.fetch_run(int(name), _get_database_option(database))
    run = load(name)
    try:
        return convert_summary_to_rows(run.summary, run.folder)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FinmrError(f"The summary.json in {name} is damaged: {error!r}.") from None


def _get_database_option(database: str | None) -> str | None:
    """`--database` overrides FINMR_DATABASE, whether it precedes or follows the subcommand."""
    context = click.get_current_context()
    is_given = context.get_parameter_source("database") is click.core.ParameterSource.COMMANDLINE
    return database if is_given or not context.parent else context.parent.params["database"]


def _print_models(names: Sequence[str], loaded_runs: Sequence[RunRows]) -> None:
    by_model: dict[str, list[list[str]]] = {}
    for name, tables in zip(names, loaded_runs, strict=True):
        for model in tables["models"]:
            is_default = model["model"] == tables["runs"][0]["default_model"]
            by_model.setdefault(model["model"], []).append(
                [
                    model["model"] + " *" * is_default,
                    name,
                    _format_number(model["auc"]),
                    f"{_format_number(model['auc_low'])} - {_format_number(model['auc_high'])}",
                    *(_format_number(model[metric]) for metric in _METRIC_LABELS),
                ]
            )
    if by_model:
        header = ["model", "run", "test AUC", "95% interval", *_METRIC_LABELS.values()]
        _print_section(
            header, [row for rows in by_model.values() for row in rows], left_column_count=2
        )
        print_line("* The run's default model.")


def _print_section(
    header: Sequence[str], rows: Sequence[Sequence[object]], left_column_count: int = 1
) -> None:
    if rows:
        print_line()
        print_table(header, rows, left_column_count)


def _align_by_key(columns: Sequence[dict[str, Any]]) -> list[list[Any]]:
    keys = dict.fromkeys(key for column in columns for key in column)
    return [[key, *(column.get(key, _MISSING_CELL) for column in columns)] for key in keys]


def _get_selected_features(tables: RunRows) -> list[DatabaseRow]:
    return [feature for feature in tables["features"] if feature["rank"]]


def _format_option(option: DatabaseRow) -> Any:
    return _MISSING_CELL if option["value"] in (None, "[]") else option["value"]


def _format_number(value: float | None, decimals: int = 3) -> str:
    return _MISSING_CELL if value is None else f"{value:,.{decimals}f}"


def _format_created(run: DatabaseRow) -> str:
    return run["created"][:16].replace("T", " ")
