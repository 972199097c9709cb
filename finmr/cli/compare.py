"""`finmr compare`: cross-validate finmr's classifiers beside scikit-learn's."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import click

from finmr.cli.display import print_line, print_table, show_progress_bar
from finmr.cli.options import make_list_option
from finmr.cli.reading import add_read_options
from finmr.spec.exclusions import SAFEGUARD_REASONS, Exclusion
lazy from finmr.compare.candidates import select_candidates
lazy from finmr.compare.cross_validation import ModelResult, cross_validate
lazy from finmr.compare.experiment import (
    MAX_BALANCED_RATIO,
    Experiment,
    compute_imbalance_ratio,
    plan_experiment,
)
lazy from finmr.compare.screening import screen_folds
lazy from finmr.compare.table import ComparisonTable, TableOptions, load_table

_METRIC_TITLES = {
    "auc": "AUC",
    "average_precision": "Avg precision",
    "event_recall": "Event recall",
    "top_decile_recall": "Top 10% recall",
    "accuracy": "Accuracy",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
}


def _parse_fold_count(_context: click.Context, _option: click.Parameter, text: str) -> int | None:
    if text.lower() == "loo":
        return None
    if not text.isdecimal() or int(text) < 2:
        raise click.BadParameter("expected a number of folds from 2, or loo.")
    return int(text)


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--target",
    metavar="COL",
    required=True,
    help="The target column: a name, a 1-based index, or `last`.",
)
@click.option(
    "--positive",
    multiple=True,
    metavar="LABEL",
    help="The label of the event, against all others. Repeat for several."
    "  [default: of two labels, one such as bad, else the rarer]",
)
@click.option(
    "--negative",
    multiple=True,
    metavar="LABEL",
    help="A label of non-events. With --positive, rows with any other label are excluded.",
)
@click.option(
    "--time-column",
    metavar="COL",
    help="Test out of time: each fold is a period, and is predicted from the earlier rows.",
)
@click.option(
    "--group",
    metavar="COL",
    help="Keep rows with the same value in one fold; `none` disables it."
    "  [default: an identifier that repeats]",
)
@click.option("--weight", metavar="COL", help="The column of sample weights.")
@click.option(
    "--cv",
    "fold_count",
    metavar="N|loo",
    default="5",
    callback=_parse_fold_count,
    help="The number of folds, or loo for leave-one-out.",
)
@click.option(
    "--smote", is_flag=True, help="Oversample training rows if the imbalance ratio is above 1.5."
)
@make_list_option("--drop", help="Columns to exclude.")
@make_list_option("--use", help="Columns to include that would be excluded by default.")
@make_list_option(
    "--models",
    metavar="NAME,...",
    help="From scorecard, additive, d1nn, jungle, knn, plain-jungle, nb, 1nn, lr, mlp, svm, "
    "adaboost, forest.  [default: all that suit the table]",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="The random seed of the folds, SMOTE and the models.",
)
@add_read_options
def compare(
    data: tuple[str, ...],
    fold_count: int | None,
    smote: bool,
    models: tuple[str, ...],
    seed: int,
    **table_options: Any,
) -> None:
    """Cross-validate finmr's and scikit-learn's classifiers.

    The target may have 2 to 100 classes. Columns are excluded as in `finmr run`. Every step that
    uses labels, and imputation, scaling and SMOTE, are fitted inside each fold. The
    limit is 200,000 rows, or 5,000 with --cv loo.
    """
    table = load_table(data, TableOptions(**table_options))
    # The folds and the randomized models depend on the order of the columns.
    table = replace(table, features=table.features.sort_index(axis="columns"))
    experiment = plan_experiment(
        table.features,
        table.labels,
        fold_count,
        weights=table.weights,
        groups=table.group_ids,
        times=table.times,
        smote=smote,
        seed=seed,
    )
    row_count, feature_count = table.features.shape
    candidates, skip_reasons = select_candidates(
        models, row_count, feature_count, experiment.fold_count, len(experiment.class_sizes)
    )
    experiment, fold_exclusions = screen_folds(experiment, table)
    _print_table_summary(table, fold_exclusions)
    _print_experiment_summary(experiment, smote)
    _print_fold_summary(table, experiment)
    for name, reason in skip_reasons.items():
        print_line(f"Skipped {name}: {reason}.")
    labels = list(experiment.class_sizes)
    event_class = None if table.event_label is None else labels.index(table.event_label)
    with show_progress_bar("Folds", experiment.fold_count) as advance:
        results = cross_validate(experiment, candidates, event_class, advance)
    _print_results(results, experiment)


def _print_table_summary(
    table: ComparisonTable, fold_exclusions: list[dict[str, Exclusion]]
) -> None:
    fold_counts = Counter(name for excluded in fold_exclusions for name in excluded)
    row_count, feature_count = table.features.shape
    feature_count -= list(fold_counts.values()).count(len(fold_exclusions))
    print_line(f"Target: {table.roles.target}. Rows: {row_count:,}. Features: {feature_count:,}.")
    if table.event_label is not None:
        print_line(f"The event is {table.roles.target} = {table.event_label}.")
    for reason, count in table.removed_row_counts.items():
        print_line(f"Rows excluded ({reason}): {count:,}")
    reasons = {name: exclusion.reason for name, exclusion in table.exclusions.items()}
    for excluded in fold_exclusions:
        for name, exclusion in excluded.items():
            remark = f" (in {fold_counts[name]} folds)" * (fold_counts[name] < len(fold_exclusions))
            reasons[name + remark] = exclusion.reason
    for reason in dict.fromkeys(reasons.values()):
        names = (name for name in reasons if reasons[name] == reason)
        print_line(f"Columns excluded ({reason}): {', '.join(names)}")
    if set(reasons.values()) & set(SAFEGUARD_REASONS):
        print_line("To include a column that was excluded by default, name it in --use.")
    for name, count in table.unreadable_cell_counts.items():
        print_line(f"Cells of {name} taken as missing (text among numbers or dates): {count:,}")


def _print_fold_summary(table: ComparisonTable, experiment: Experiment) -> None:
    if table.roles.weight:
        print_line(f"The fits and the metrics are weighted by {table.roles.weight}.")
    if table.roles.time:
        print_line(
            f"Out of time: each of {experiment.fold_count} periods of {table.roles.time} is "
            "predicted from the earlier rows."
        )
    if table.group_column and table.roles.time:
        count = experiment.split_group_count
        print_line(f"Values of {table.group_column} that occur in several periods: {count:,}.")
    elif table.group_column:
        print_line(f"Rows with the same {table.group_column} stay in one fold.")


def _print_experiment_summary(experiment: Experiment, is_smote_requested: bool) -> None:
    sizes = experiment.class_sizes
    print_line("Classes: " + ", ".join(f"{name} ({size:,})" for name, size in sizes.items()))
    ratio = compute_imbalance_ratio(sizes.values())
    remark = ""
    if experiment.uses_smote:
        remark = " SMOTE balances the classes in each fold's training rows."
    elif is_smote_requested:
        remark = f" That is not above {MAX_BALANCED_RATIO}, so SMOTE is not applied."
    elif ratio > MAX_BALANCED_RATIO and experiment.weights is None:
        remark = " --smote would balance the classes."
    print_line(f"Imbalance ratio {ratio:.2f}.{remark}")
    if experiment.duplicate_count:
        split_count = experiment.split_duplicate_count
        remark = "Duplicates stay in one fold."
        if split_count:
            remark = f"{split_count:,} of them are treated as separate loans, in several folds."
        print_line(f"Rows that repeat another's features: {experiment.duplicate_count:,}. {remark}")


def _format_metric(result: ModelResult, name: str) -> str:
    deviation = result.deviation[name]
    return f"{result.mean[name]:.3f}" + ("" if math.isnan(deviation) else f" ({deviation:.3f})")


def _print_results(results: list[ModelResult], experiment: Experiment) -> None:
    titles = {name: title for name, title in _METRIC_TITLES.items() if name in results[0].mean}
    print_line()
    print_table(
        ["Model", *titles.values(), "Fit ms", "Predict ms"],
        (
            [
                result.title,
                *(_format_metric(result, name) for name in titles),
                f"{1000 * result.fit_seconds:,.1f}",
                f"{1000 * result.predict_seconds:,.1f}",
            ]
            for result in sorted(results, key=lambda result: -result.mean["auc"])
        ),
    )
    print_line()
    if experiment.is_leave_one_out:
        print_line("Leave-one-out: all rows pooled (bootstrap standard error). Times are per fold.")
    else:
        print_line("Mean (standard deviation) over the folds. Times are per fold.")
    if "event_recall" in titles:
        print_line(
            "Event recall is the fraction of the events that a model finds when it flags as many "
            "rows as there are events."
        )
        print_line("Top 10% recall is the fraction of the events in its highest-scoring tenth.")
    print_line(
        "The other metrics take the highest-scoring class as the prediction. Recall, precision "
        "and F1 are means over the classes."
    )
