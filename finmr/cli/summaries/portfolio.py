"""Print a portfolio's training result, updates, counts and loans."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from finmr.cli.display import print_line, print_table
lazy from finmr.portfolio.portfolio import Portfolio
lazy from finmr.portfolio.summary import Loan, PortfolioSummary, UpdateResult
lazy from finmr.portfolio.training.procedure import TrainingResult
lazy from finmr.portfolio.training.validation import ValidationResult

_MAX_LISTED_PROBABILITIES = 10


def format_loan_count(count: int) -> str:
    return f"{count:,} loan{'' if count == 1 else 's'}"


def _format_score(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


def _format_accuracy(correct_count: int, loan_count: int) -> str:
    fraction = f"{correct_count:,} of {format_loan_count(loan_count)}"
    return f"{correct_count / loan_count:.1%} ({fraction})"


def print_loan_count(portfolio: Portfolio) -> None:
    print_line(f"The portfolio holds {format_loan_count(portfolio.summary().loan_count)}.")


def _print_notes(notes: Mapping[str, int]) -> None:
    for note, count in notes.items():
        print_line(f"Note: {note}: {count:,}")


def _print_matrix(title: str, names: Sequence[str], rows: Mapping[str, Sequence[int]]) -> None:
    print_table([title, *names], ([name, *(f"{n:,}" for n in row)] for name, row in rows.items()))


def print_training(training: TrainingResult | None) -> None:
    assert training is not None
    settings = training.settings
    print_line(f"Trained on {format_loan_count(training.loan_count)} with k = {settings.k}.")
    print_line(f"Ratings: {', '.join(settings.ratings)}")
    features = settings.features
    for label, names in ("Numeric", features.numeric), ("Categorical", features.categorical):
        if names:
            print_line(f"{label} features: {', '.join(names)}")
    for name, exclusion in training.exclusions.items():
        print_line(f"Excluded {name}: {exclusion}")
    if weights := settings.parameters.weights:
        selected = ", ".join(f"{name} ({weight:g})" for name, weight in weights.items())
        print_line(f"Selected for the distance, with their weights: {selected}")
    _print_notes(training.notes)
    if held_out := training.held_out:
        accuracy = _format_accuracy(held_out.correct_count, held_out.loan_count)
        print_line(
            f"\nHeld-out accuracy: {accuracy}. "
            f"Always predicting the most frequent rating gives {held_out.baseline_accuracy:.1%}."
        )
        if training.group_column:
            print_line(f"Loans with the same {training.group_column} were held out together.")
    if training.validation is not None:
        _print_validation(training.validation)


def _print_validation(result: ValidationResult) -> None:
    accuracy = _format_accuracy(result.confusion.trace(), result.confusion.sum())
    print_line(f"\nValidation accuracy: {accuracy}")
    _print_notes(result.notes)
    print_line()
    print_table(
        ["rating", "F-score"],
        ((rating, _format_score(score)) for rating, score in result.f_scores.items()),
    )
    print_line()
    rows = dict(zip(result.ratings, result.confusion.tolist(), strict=True))
    _print_matrix("actual \\ predicted", result.ratings, rows)
    print_line()
    print_table(["k", "accuracy"], ((k, f"{x:.1%}") for k, x in result.accuracy_by_k.items()))
    print_line()
    print_table(
        ["feature", "shuffled accuracy", "ratio"],
        (
            (name, _format_score(importance.shuffled_accuracy), _format_score(importance.ratio))
            for name, importance in result.importance.items()
        ),
    )


def _format_update_counts(update: UpdateResult) -> str:
    if update.action == "add":
        return f"{update.added:,} added, {update.rerated:,} changed, {update.skipped:,} unchanged"
    if update.action == "remove":
        return f"{update.removed:,} removed, {update.skipped:,} not in the portfolio"
    migrated = sum(count for (before, after), count in update.migration.items() if before != after)
    return f"{update.rerated:,} rated again, {migrated:,} with a new rating"


def print_update(update: UpdateResult, heading: str = "Loans") -> None:
    print_line(f"{heading}: {_format_update_counts(update)}.")
    _print_notes(update.notes)
    if migration := update.migration:
        names = update.ratings
        rows = {before: [migration.get((before, after), 0) for after in names] for before in names}
        print_line()
        _print_matrix("before \\ after", names, rows)
        print_line()


def print_summary(summary: PortfolioSummary) -> None:
    settings, update, fractions = summary.settings, summary.last_update, summary.shares
    print_line(
        f"{format_loan_count(summary.loan_count)}, rated with k = {settings.k} "
        f"by {', '.join(settings.selected_features)}.\n"
    )
    change = update.net_change if update else Counter[str]()
    print_table(
        ["rating", "loans", "share", "last update"],
        (
            (rating, f"{count:,}", f"{fractions[rating]:.1%}", f"{change[rating]:+,}")
            for rating, count in summary.counts.items()
        ),
    )
    if update:
        print_line()
        print_update(update, f"Last update ({update.action}, {update.time:%Y-%m-%d %H:%M} UTC)")


def print_loan(loan: Loan) -> None:
    print_line(f"Loan {loan.id} is rated {loan.rating}.\n")
    print_table(
        ["feature", "value"],
        (
            (name, f"{value:.15g}" if isinstance(value, float) else value or "missing")
            for name, value in loan.features.items()
        ),
    )
    print_line()
    top = list(loan.probabilities.items())[:_MAX_LISTED_PROBABILITIES]
    print_table(["rating", "probability"], ((rating, f"{p:.3f}") for rating, p in top))
