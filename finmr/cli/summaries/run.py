"""Print the summary of a finished run."""

from finmr.cli.display import print_line, print_table
from finmr.cli.summaries.population import print_population
from finmr.models.registry import DEPLOYABLE_MODELS
from finmr.spec.exclusions import SAFEGUARD_REASONS, Exclusion
lazy from finmr.api.runs import Run
lazy from finmr.report.assessments import (
    ModelAssessment,
    format_small_sample_warning,
    list_stability_warnings,
)
lazy from finmr.runs.summary import RunSummary, group_exclusions

_MAX_LISTED_NAMES = 8
_MAX_LISTED_SAFEGUARDS = 30
_TITLE_BY_METRIC = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced",
    "precision": "precision",
    "recall": "recall",
    "f1": "F",
}


def print_run_summary(run: Run) -> None:
    summary = run.summary
    _print_data(summary)
    _print_features(summary)
    _print_exclusions(summary)
    if "models" in summary:
        _print_models(summary)
    if suspicious := summary["suspicious"]:
        print_line(f"\nThese predict suspiciously well: {_format_names(suspicious)}.")
        print_line(
            "If they are not known when the decision is made, "
            f"run again with {summary['drop_suspicious']}"
        )
    print_line(f"\nWrote {run.folder}: open report.html there.")


def _print_data(summary: RunSummary) -> None:
    print_population(summary)
    if mixed_columns := [
        f"{f['name']} ({f['text_cells']:,})" for f in summary["features"] if f["text_cells"]
    ]:
        print_line(
            f"Text among numbers or dates has bins of its own: {_format_names(mixed_columns)}."
        )


def _print_features(summary: RunSummary) -> None:
    features = {feature["name"]: feature for feature in summary["features"]}
    gains = {step["feature"]: step["gain"] for step in summary["search"]}
    models = {n: m for n, m in summary.get("models", {}).items() if n in DEPLOYABLE_MODELS}
    print_line()
    print_table(
        ["feature", "SU", "IV", "gain in R2", *(f"in {name}" for name in models)],
        [
            [
                name,
                f"{features[name]['su']:.4f}",
                f"{features[name]['iv']:.3f}",
                f"{gains[name]:.4f}" if name in gains else "-",
                *("yes" if name in model["features"] else "-" for model in models.values()),
            ]
            for name in summary["selected"]
        ],
    )
    if durations := summary["duration_features"]:
        time_column = summary["options"]["time_column"]
        print_line(f"Measured in days before {time_column}: {_format_names(durations)}.")
    if summary["age_features"]:
        print_line(f"Age is a feature: {_format_names(summary['age_features'])}.")


def _print_exclusions(summary: RunSummary) -> None:
    groups = group_exclusions(summary)
    safeguards = [
        [name, str(Exclusion(reason, detail))]
        for reason in SAFEGUARD_REASONS
        for name, detail in groups.pop(reason, {}).items()
    ]
    for reason, details in groups.items():
        print_line(f"Excluded ({reason}): {_format_names(list(details))}")
    if safeguards:
        print_line()
        print_table(
            ["excluded by default", "reason"],
            safeguards[:_MAX_LISTED_SAFEGUARDS],
            left_column_count=2,
        )
        if (unlisted_count := len(safeguards) - _MAX_LISTED_SAFEGUARDS) > 0:
            print_line(f"report.html lists {unlisted_count:,} more.")
        print_line("To include one of these columns, name it in --use.")


def _print_models(summary: RunSummary) -> None:
    models, default, evaluation = summary["models"], summary["default_model"], summary["evaluation"]
    print_line()
    print_table(
        ["model", "test AUC", "95% interval", *_TITLE_BY_METRIC.values()],
        [
            [
                name + " *" * (name == default),
                f"{model['auc']:.3f}",
                "{:.3f} - {:.3f}".format(*model["auc_interval"]),
                *(f"{dict(model)[metric]:.3f}" for metric in _TITLE_BY_METRIC),
            ]
            for name, model in models.items()
        ],
    )
    print_line("* The default model, which predict, export and validate use.")
    if better := ModelAssessment.from_summary(summary).better_models:
        print_line(
            f"Significantly better on the test rows: {', '.join(better)}. --model picks one."
        )
    if benchmark := summary["benchmark"]:
        lower, upper = benchmark["auc_difference_interval"]
        print_line(
            f"The benchmark {benchmark['name']} has AUC {benchmark['auc']:.3f} on the same rows. "
            f"The difference is {benchmark['auc_difference']:+.3f} ({lower:+.3f} to {upper:+.3f})."
        )
    for name, model in models.items():
        if not model.get("converged", True):
            print_line(
                f"{name} had not converged after {model['rounds']} rounds: raise --max-rounds."
            )
    if warning := format_small_sample_warning(summary):
        print_line(warning)
    if models[default]["auc_interval"][0] <= 0.5:
        print_line("The default model's test AUC is not significantly better than chance.")
    if summary["options"]["time_column"] or summary["options"]["test"]:
        for warning in list_stability_warnings(summary):
            print_line(warning)
    if evaluation["test_rows"] < summary["rows"]["test"]:
        print_line(
            f"All models were scored on the same sample of {evaluation['test_rows']:,} test rows."
        )
    fit_row_count = evaluation["final_fit_rows"]
    if sample_sizes := [
        f"{n} on {m['training_rows']:,}"
        for n, m in models.items()
        if m["training_rows"] < fit_row_count
    ]:
        print_line(f"Trained on a sample of the {fit_row_count:,} rows: {', '.join(sample_sizes)}.")


def _format_names(names: list[str]) -> str:
    unlisted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {unlisted_count:,} more" if unlisted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix
