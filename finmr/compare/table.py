"""From a user's files to the rows, labels and features that `finmr compare` works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from finmr.encoding.labels import (
    check_requested_labels,
    choose_event_label,
    choose_target,
    count_labels,
    factorize_labels,
)
from finmr.encoding.levels import find_canonical_forms
from finmr.encoding.partitioning.groups import compute_group_ids, find_group_column
from finmr.encoding.population.row_filter import ColumnRoles, RowFilter
from finmr.encoding.population.times import check_time_order, read_times
from finmr.encoding.screening.procedure import Screening, screen_columns
from finmr.spec.exclusions import DropReason, Exclusion
from finmr.spec.population import Population
from finmr.support.errors import FinmrError
from finmr.tables.batch import Batch
from finmr.tables.column import Column
from finmr.tables.detection.schema_inference import infer_column_schema
from finmr.tables.names import find_column, normalize_text
from finmr.tables.options import ReadOptions
from finmr.tables.table_reader import RowLimitError, TableReader

_MAX_ROWS = 200_000
_MAX_BYTES = 300_000_000
_SIZE_REMEDY = "Compare on a sample, or use `finmr run`, which takes tables of any size."


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """These options mean what they do in `finmr run`."""

    target: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    time_column: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True, kw_only=True)
class ComparisonTable:
    """`features` holds the columns that pass `screening`, which has not seen the labels."""

    roles: ColumnRoles
    features: pd.DataFrame
    labels: np.ndarray
    event_label: str | None  # None for more than two classes
    weights: np.ndarray | None
    times: np.ndarray | None
    group_column: str | None
    group_ids: np.ndarray | None
    screening: Screening
    exclusions: dict[str, Exclusion]
    removed_row_counts: dict[str, int]  # by reason
    unreadable_cell_counts: dict[str, int]  # by column of numbers or dates


def load_table(paths: Sequence[str], options: TableOptions) -> ComparisonTable:
    """Read the usable rows, and exclude the columns that no model should see."""
    role_options = options.target, options.weight, options.time_column
    reader = TableReader(paths, options.reading, list(filter(None, role_options)))
    names = reader.names
    dropped = [find_column(names, name) for name in options.drop]
    roles = ColumnRoles.from_options(names, dropped, *role_options)
    columns, removed_row_counts = _read_rows(reader, roles, options)

    weights = columns[roles.weight].numbers if roles.weight else None
    labels, event_label = _read_labels(roles.target, columns[roles.target], weights, options)
    time = None
    if roles.time:
        column = columns[roles.time]
        time = infer_column_schema(roles.time, column, options.reading.dates, "date"), column
        check_time_order(time[0], np.unique(read_times(*time)))
    group_column = None
    if options.group and (options.group != "none" or "none" in names):
        group_column = find_column(names, options.group)
    used = [find_column(names, name) for name in options.use]
    exclusions = dict.fromkeys(dropped, Exclusion(DropReason.DROPPED_BY_USER))
    if group_column and group_column not in (*used, *dropped, *roles.names):
        exclusions[group_column] = Exclusion(DropReason.IDENTIFIER, "named in --group")
    screening = screen_columns(
        {name: c for name, c in columns.items() if name not in roles.names},
        use=used,
        drop=list(exclusions),
        date_order=options.reading.dates,
        time=time,
        target=columns[roles.target],
    )
    screening.check_has_features()
    if not options.group:
        group_column = find_group_column(screening.identifiers)
    features, unreadable_cell_counts = _build_features(screening)
    return ComparisonTable(
        roles=roles,
        features=features,
        labels=labels,
        event_label=event_label,
        weights=weights,
        times=read_times(*time) if time else None,
        group_column=group_column,
        group_ids=compute_group_ids(columns[group_column]) if group_column else None,
        screening=screening,
        exclusions=exclusions | screening.exclusions,
        removed_row_counts=removed_row_counts,
        unreadable_cell_counts=unreadable_cell_counts,
    )


def _read_rows(
    reader: TableReader, roles: ColumnRoles, options: TableOptions
) -> tuple[dict[str, Column], dict[str, int]]:
    if (size := sum(Path(path).stat().st_size for path in reader.paths)) > _MAX_BYTES:
        raise FinmrError(
            f"The data is {size / 1e6:,.0f} MB, and compare reads at most "
            f"{_MAX_BYTES // 10**6} MB. {_SIZE_REMEDY}"
        )
    try:
        columns, counts = reader.read_columns(max_rows=_MAX_ROWS)
    except RowLimitError as error:
        raise FinmrError(f"{error} {_SIZE_REMEDY}") from None
    label_counts = count_labels(columns[roles.target])
    if not label_counts:
        raise FinmrError(f"The target {roles.target!r} is empty in every row. Check --target.")
    check_requested_labels(roles.target, label_counts, "--positive", options.positive)
    check_requested_labels(roles.target, label_counts, "--negative", options.negative)
    population = Population(positive=options.positive, negative=options.negative)
    row_filter = RowFilter(roles, reader.names).select_labels(population)
    row_count = len(columns[roles.target])
    rows = row_filter.filter_batch(Batch(row_count, columns, {}, row_count), is_test_file=False)
    counts |= {why: len(x) for why, x in (rows.rejected | rows.excluded).items() if len(x)}
    if not rows.is_kept.any():
        listing = ", ".join(f"{reason} ({count:,})" for reason, count in counts.items())
        raise FinmrError(f"No row is usable: {listing}.")
    return rows.columns, counts


def _read_labels(
    name: str, column: Column, weights: np.ndarray | None, options: TableOptions
) -> tuple[np.ndarray, str | None]:
    """Each row's label in its most frequent spelling, and the event's label."""
    label_counts = count_labels(column)
    if options.positive or options.negative:
        target, _ = choose_target(name, label_counts, options.positive, options.negative)
        labels = np.where(target.find_events(column), target.event_label, target.non_event_label)
        return labels.astype(object), target.event_label
    canonical_forms, (texts, indices) = find_canonical_forms(label_counts), factorize_labels(column)
    labels = np.array([canonical_forms[normalize_text(text)] for text in texts], object)[indices]
    totals = pd.Series(1.0 if weights is None else weights, labels).groupby(level=0).sum()
    return labels, choose_event_label(totals.to_dict(), name)[0] if len(totals) == 2 else None


def _build_features(screening: Screening) -> tuple[pd.DataFrame, dict[str, int]]:
    features, unreadable_cell_counts = {}, {}
    duration_names = screening.duration_names
    for name, schema in screening.schemas.items():
        column = screening.candidates[name].column
        if schema.type == "category":
            features[name] = column.to_categories(missing=None)
            continue
        features[name] = column.numbers
        if screening.time and name in duration_names:
            features[name] = screening.time.column.numbers - column.numbers
        if count := int(column.is_string.sum()):
            unreadable_cell_counts[name] = count
    return pd.DataFrame(features), unreadable_cell_counts
