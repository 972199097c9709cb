"""Train or retrain a model: read the loans, screen the columns, tune, and measure."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from numbers import Integral

import numpy as np

from finmr.encoding.levels import count_strings
from finmr.encoding.screening.procedure import screen_columns, screen_with_labels
from finmr.portfolio.features import FeatureValues
from finmr.portfolio.model.rating_model import Hyperparameters, RatingModel, TrainingLoans
from finmr.portfolio.model.tuning import (
    HeldOutResult,
    Tuner,
    compute_shuffled_order,
    measure_held_out_accuracy,
    tune_hyperparameters,
)
from finmr.portfolio.settings import ModelSettings
from finmr.portfolio.sources import LoanTable, TableSource, extract_features
from finmr.portfolio.training.groups import assign_groups
from finmr.portfolio.training.rated_loans import RatedLoans, read_rated_loans
from finmr.portfolio.training.ratings import check_ratings, factorize_ratings
from finmr.portfolio.training.validation import ValidationResult, validate_model
from finmr.spec.exclusions import DropReason, Exclusion
from finmr.support.errors import FinmrError
from finmr.support.threads import limit_blas_threads
from finmr.tables.column import Column
from finmr.tables.detection.schema_inference import find_column_types
from finmr.tables.names import (
    find_column,
    find_column_indices,
    normalize_column_name,
    normalize_text,
)
from finmr.tables.options import ReadOptions

_MAX_LISTED_EXCLUSIONS = 10


@dataclass(frozen=True)
class TrainingOptions:
    """The parameters of `Portfolio.create` and `Portfolio.retrain`."""

    k: int | None
    paper: bool | None
    drop: Iterable[str | int]
    group: str | int | None
    allow_ratings: Iterable[str]
    validation: TableSource | None
    reading: ReadOptions | None
    use: Iterable[str | int] = ()
    categorical: Iterable[str | int] = ()
    numeric: Iterable[str | int] = ()


@dataclass(frozen=True)
class TrainingResult:
    """A trained model, and what its training found.

    Attributes
    ----------
    exclusions : why each other column of the training table is not a feature.
    notes : counts of rejected rows and of imputed cells.
    group_column : the column whose equal values stayed in one fold.
    held_out : the accuracy on training loans that were held out of tuning and of the neighbours.
    validation : the metrics on the validation table.
    """

    settings: ModelSettings
    training_set: TrainingLoans = field(repr=False)
    exclusions: dict[str, Exclusion]
    notes: Counter[str] = field(default_factory=Counter)
    group_column: str | None = None
    input_paths: tuple[str, ...] = ()
    held_out: HeldOutResult | None = None
    validation: ValidationResult | None = None

    @property
    def loan_count(self) -> int:
        return len(self.training_set)


def train_model(train: TableSource, target: str | int, options: TrainingOptions) -> TrainingResult:
    table = LoanTable(train, options.reading, [str(target)], "train")
    target = table.find_column(target)
    included = set(_find_columns(table.names, options.use))
    dropped = _exclude_dropped_columns(table.names, options.drop)
    if conflicts := included & dropped.keys():
        raise FinmrError(f"{min(conflicts)!r} is in both --drop and --use.")
    group = _find_group(table, target, options)
    if group is not None and group not in included:
        dropped.setdefault(group, Exclusion(DropReason.IDENTIFIER, "named in --group"))
    # Dropped columns are read too, because they can identify the customer or reveal a leak.
    loans = read_rated_loans(table, target, (), [name for name in table.names if name != target])
    ratings, labels = _read_ratings(loans, target, (), options)
    label_free = screen_columns(
        loans.columns,
        drop=dropped,
        use=included,
        date_order=options.reading.dates if options.reading else None,
        column_types=find_column_types(
            table.names, _list_names(options.categorical), _list_names(options.numeric)
        ),
    )

    def screen_loans(rows: np.ndarray) -> tuple[ModelSettings, FeatureValues, dict[str, Exclusion]]:
        """Only the labels of `rows` decide which columns are features."""
        screening = screen_with_labels(label_free, rows, labels[rows])
        settings = ModelSettings(target, tuple(screening.schemas.values()), ratings)
        exclusions = dropped | screening.exclusions
        _check_has_features(settings, exclusions)
        columns = {name: screening.candidates[name].column for name in settings.features.names}
        settings = _add_missing_markers(settings, columns)
        return settings, extract_features(settings, columns, loans.format_location), exclusions

    def screen_fold(rows: np.ndarray) -> TrainingLoans:
        settings, values, _ = screen_loans(rows)
        return replace(training, features=settings.features, values=values)

    settings, values, exclusions = screen_loans(np.arange(len(labels)))
    group, group_ids = assign_groups(loans.columns, values, group, label_free.identifiers)
    training = TrainingLoans(settings.features, values, labels, len(ratings), group_ids)
    result = TrainingResult(settings, training, exclusions, loans.notes, group, tuple(table.paths))
    return _fit_model(result, options, screen_fold)


def retrain_model(
    settings: ModelSettings,
    training: TrainingLoans,
    train: TableSource | None,
    target: str | int | None,
    options: TrainingOptions,
) -> TrainingResult:
    """Train on `train`, or else on `training`, with the stored features less `options.drop`."""
    stored = settings.features
    exclusions = _exclude_dropped_columns(stored.names, options.drop)
    settings = settings.select_features(set(stored.names) - exclusions.keys())
    _check_has_features(settings, exclusions)
    if train is None:
        if target is not None or options.group is not None:
            raise FinmrError("--target and --group name columns of a new table. Give --train too.")
        values = stored.project_values(training.values, settings.features)
        training = replace(training, features=settings.features, values=values)
        return _fit_model(TrainingResult(settings, training, exclusions), options)

    table = LoanTable(train, options.reading, stored.names, "train")
    target = table.find_column(settings.target if target is None else target)
    feature_keys = set(map(normalize_column_name, settings.features.names))
    if normalize_column_name(target) in feature_keys:
        raise FinmrError(f"{target!r} is a feature of the portfolio. To rate by it, --drop it too.")
    other_names = [
        name
        for name in table.names
        if name != target and normalize_column_name(name) not in feature_keys
    ]
    exclusions = dict.fromkeys(other_names, Exclusion(DropReason.NOT_STORED)) | exclusions
    # The stored loans were converted by these schemas, so the new table is too.
    loans = read_rated_loans(table, target, settings.schemas, other_names)
    ratings, labels = _read_ratings(loans, target, settings.ratings, options)
    settings = _add_missing_markers(
        replace(settings, target=target, ratings=ratings), loans.columns
    )
    values = extract_features(settings, loans.columns, loans.format_location)
    group = _find_group(table, target, options)
    other_columns = {name: loans.columns[name] for name in other_names}
    identifiers = screen_columns(other_columns, drop=other_names).identifiers
    group, group_ids = assign_groups(loans.columns, values, group, identifiers)
    training = TrainingLoans(settings.features, values, labels, len(ratings), group_ids)
    result = TrainingResult(settings, training, exclusions, loans.notes, group, tuple(table.paths))
    return _fit_model(result, options)


def _fit_model(
    result: TrainingResult,
    options: TrainingOptions,
    screen_fold: Callable[[np.ndarray], TrainingLoans] | None = None,
) -> TrainingResult:
    """Complete `result` with the hyperparameters and the metrics.

    `screen_fold` rebuilds `result.training_set`, using the labels of the given rows only.
    """
    order = compute_shuffled_order(result.training_set)
    settings, training = result.settings, result.training_set.take_rows(order)
    k = settings.fixed_k if options.k is None else options.k
    if k is not None:
        if not isinstance(k, Integral) or not 1 <= k <= len(training):
            raise FinmrError(
                f"k must be from 1 to the {len(training):,} training loans, not {k!r}."
            )
        k = int(k)
    is_paper = settings.is_paper if options.paper is None else options.paper
    tune: Tuner = (
        (lambda _: Hyperparameters(k or 1)) if is_paper else partial(tune_hyperparameters, k=k)
    )
    screen = (lambda mask: screen_fold(order[mask]).take_rows(order)) if screen_fold else None
    # With one BLAS thread the learned weights do not depend on the number of cores.
    with limit_blas_threads():
        settings = replace(settings, is_paper=is_paper, fixed_k=k, parameters=tune(training))
        held_out = measure_held_out_accuracy(training, tune, screen)
    model = RatingModel(training, settings.parameters)
    notes = result.notes + model.count_substitutions(training.values)
    result = replace(
        result, settings=settings, training_set=training, notes=notes, held_out=held_out
    )
    return result if options.validation is None else _add_validation(result, model, options)


def _add_validation(
    result: TrainingResult, model: RatingModel, options: TrainingOptions
) -> TrainingResult:
    settings = result.settings
    names = [settings.target, *settings.features.names]
    table = LoanTable(options.validation, options.reading, names, "validation")
    indices = find_column_indices(table.names, names, "The validation table")
    loans = read_rated_loans(table, table.names[indices[settings.target]], settings.schemas, ())
    table_ratings, labels = factorize_ratings(loans.rating_texts, settings.ratings)
    ratings = tuple(dict.fromkeys([*settings.ratings, *table_ratings]))
    labels = np.array(list(map(ratings.index, table_ratings)))[labels]
    values = extract_features(settings, loans.columns, loans.format_location)
    validation = validate_model(model, values, labels, ratings)
    return replace(
        result,
        validation=replace(validation, notes={**loans.notes, **validation.notes}),
        input_paths=(*result.input_paths, *table.paths),
    )


def _read_ratings(
    loans: RatedLoans, target: str, known_ratings: Sequence[str], options: TrainingOptions
) -> tuple[tuple[str, ...], np.ndarray]:
    ratings, labels = factorize_ratings(loans.rating_texts, known_ratings)
    allowed_ratings = [*known_ratings, *_list_names(options.allow_ratings)]
    check_ratings(target, ratings, labels, allowed_ratings, loans.format_location)
    return ratings, labels


def _add_missing_markers(settings: ModelSettings, columns: Mapping[str, Column]) -> ModelSettings:
    """Take the strings in each numeric feature, such as `unknown`, as missing values.

    A string with a digit that occurs once is a mistyped number, and remains an error.
    """
    markers = dict(settings.missing_markers)
    for name in settings.features.numeric:
        if found := {
            normalize_text(string)
            for string, count in count_strings(columns[name]).items()
            if count > 1 or not any(map(str.isdigit, string))
        }:
            markers[name] = tuple(sorted(found.union(markers.get(name, ()))))
    return replace(settings, missing_markers=markers)


def _find_group(table: LoanTable, target: str, options: TrainingOptions) -> str | None:
    group = None if options.group is None else table.find_column(options.group)
    if group == target:
        raise FinmrError(f"--group and --target both name {target!r}.")
    return group


def _list_names(names: Iterable[str | int]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _find_columns(names: Sequence[str], requested: Iterable[str | int]) -> list[str]:
    return [find_column(names, name) for name in _list_names(requested)]


def _exclude_dropped_columns(
    names: Sequence[str], drop: Iterable[str | int]
) -> dict[str, Exclusion]:
    return dict.fromkeys(_find_columns(names, drop), Exclusion(DropReason.DROPPED_BY_USER))


def _check_has_features(settings: ModelSettings, exclusions: Mapping[str, Exclusion]) -> None:
    if not settings.features.names:
        listed = islice(exclusions.items(), _MAX_LISTED_EXCLUSIONS)
        reasons = "".join(f"\n  {name!r}: {exclusion}" for name, exclusion in listed)
        raise FinmrError(f"No feature remains. Add a column, or include one with --use.{reasons}")
