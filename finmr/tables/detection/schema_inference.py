"""Infer a column's schema from its untyped cells. Neither its name nor the label is used."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from finmr.support.errors import FinmrError
from finmr.tables import arrays
from finmr.tables.cells import dates, parsing, units
from finmr.tables.cells.categories import BOOLEAN_PAIRS, normalize_code, parse_boolean
from finmr.tables.cells.quantities import Quantities, parse_quantities
from finmr.tables.column import Column
from finmr.tables.names import find_column, normalize_text
from finmr.tables.options import DateOrder
from finmr.tables.schema import ColumnSchema, ColumnType

_MIN_DATE_FRACTION = 0.9
# Fewer distinct numbers than this could fit a date layout by chance.
_MIN_LAYOUT_DATE_COUNT = 6
_LAYOUT_PROBE_COUNT = 40
_MAX_GRADE_COUNT = 30
_MAX_CODE_COUNT = 200
_MIN_PERCENT_VALUE_COUNT = 20
_MAY_BE_DATE = re.compile(r"\d|[A-Za-z]{3}.*\d")
_SALES_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}


def infer_column_schema(
    name: str,
    column: Column,
    date_order: DateOrder | None = None,
    column_type: ColumnType | None = None,
) -> ColumnSchema:
    """The schema of an untyped column, independent of the order of its cells.

    `column_type` "number" or "category" overrides the inferred type. "date" marks a time column,
    which may still be a number, such as a year or a period index. An ambiguous date order and
    incompatible units raise no error here, but in `ColumnSchema.convert_column`.
    """
    if column_type == "category":
        return _infer_category_schema(name, column)
    if column_type != "number" and (
        schema := _infer_date_schema(name, column, date_order, column_type == "date")
    ):
        return schema
    quantities, numbers = None, column.numbers
    if column.has_formatted_cells:
        texts = column.get_texts()
        quantities = parse_quantities(column, texts)
        numbers = quantities.numbers[texts.codes]
    if column_type == "number" and np.isnan(numbers).all() and column.strings:
        raise FinmrError(f"--numeric names {name!r}, but none of its cells is a number.")
    if column_type is None and (
        not _is_mostly_numbers(column, numbers) or _is_code(column) or _has_notches(column)
    ):
        return _infer_category_schema(name, column)
    return _infer_number_schema(name, column, numbers, quantities)


def find_column_types(
    names: Sequence[str], categorical: Sequence[str], numeric: Sequence[str]
) -> dict[str, ColumnType]:
    """The types that --categorical and --numeric assign to the columns in `names`."""
    types: dict[str, ColumnType] = {find_column(names, name): "category" for name in categorical}
    for name in (find_column(names, name) for name in numeric):
        if types.setdefault(name, "number") != "number":
            raise FinmrError(f"Column {name!r} is named by both --categorical and --numeric.")
    return types


def _count_texts(column: Column) -> Counter[str]:
    """The number of cells with each source text, missing cells included."""
    texts = column.get_texts()
    codes, distinct = arrays.encode_dictionary(texts.entries)
    counts = np.bincount(codes[texts.codes], minlength=len(distinct)).tolist()
    return +Counter(dict(zip(distinct.to_pylist(), counts, strict=True)))


def _find_date_layout(column: Column) -> str | None:
    """A cheap test on quantiles of the cells, which spares most columns the date parser."""
    has_value = np.flatnonzero(~np.isnan(column.numbers))
    if len(has_value) > column.is_string.sum():
        ordered = np.sort(column.numbers[has_value])
        probes = [f"{x:.12g}" for x in ordered[:: len(ordered) // _LAYOUT_PROBE_COUNT + 1].tolist()]
    else:
        probes = sorted(column.strings)[:: len(column.strings) // _LAYOUT_PROBE_COUNT + 1]
    counts = {
        layout: sum(pattern.fullmatch(probe) is not None for probe in probes)
        for layout, pattern in dates.DATE_LAYOUTS.items()
    }
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(probes) else None


def _infer_date_schema(
    name: str, column: Column, order: DateOrder | None, is_time_column: bool
) -> ColumnSchema | None:
    layout = _find_date_layout(column)
    is_present = ~column.is_missing
    if not layout and 2 * column.is_string.sum() <= is_present.sum():
        return None
    if not layout and not any(map(_MAY_BE_DATE.match, column.strings)):
        return None
    counts = _count_texts(column.take_rows(is_present if layout else column.is_string))
    strings = sorted(counts)
    weights = [counts[string] for string in strings]
    if layout:
        if len(strings) < _MIN_LAYOUT_DATE_COUNT and not (is_time_column or column.strings):
            return None
        strings = [dates.expand_layout(string, layout) for string in strings]
    days = np.fmax(dates.parse_dates(strings, "dmy"), dates.parse_dates(strings, "mdy"))
    if np.average(~np.isnan(days), weights=weights) < _MIN_DATE_FRACTION:
        return None
    if layout and np.isnan(days).mean() > 0.25:  # one frequent sentinel, such as 99999, fits
        return None
    with suppress(
        dates.DateOrderError
    ):  # `convert_column` raises it, so an unused column needs no --dates
        order = dates.infer_date_order(strings, name, order)
    return ColumnSchema(name, "date", order, layout, dates.infer_first_year(strings, order))


def _is_mostly_numbers(column: Column, numbers: np.ndarray) -> bool:
    """Whether the strings are exceptions among numbers, such as `unknown` among ages."""
    is_number = ~np.isnan(numbers)
    is_string = column.is_string & ~is_number
    if not is_string.any():
        return True
    string_count = len(set(map(normalize_text, column.take_rows(is_string).strings)))
    number_count = len(np.unique(numbers[is_number]))
    if is_number.sum() >= is_string.sum():
        return number_count >= min(string_count, 3)
    return number_count > max(2 * string_count, 10)


def _is_code(column: Column) -> bool:
    """Whether the spelling of the numbers, or the source's own type, marks them as codes."""
    if column.texts is None:
        return False
    texts, is_present = column.texts, ~column.is_missing
    entries, present_count = texts.entries, is_present.sum()
    numbers = np.unique(column.numbers[~np.isnan(column.numbers)])
    distinct_count = len(numbers) + len(column.strings)

    def count_cells(pattern: str) -> int:
        return int(arrays.match_pattern(entries, pattern)[texts.codes].sum())

    # R1 to R9 and RM0001 to RM9999 are codes, though R and RM are currency symbols.
    if column.strings and 2 * count_cells(r"^[A-Za-z]+-?\d+$") > present_count:
        lengths = set(map(len, column.strings))
        return len(lengths) == 1 or distinct_count <= _MAX_GRADE_COUNT
    if not len(numbers):
        return False
    if texts.is_categorical and count_cells(r"^-?[\d.]+$") == present_count:
        return True
    if (numbers != np.floor(numbers)).any():
        # Clauses 1.1 to 1.10: two spellings of one number, and no fraction such as .05.
        return (
            distinct_count <= _MAX_CODE_COUNT
            and count_cells(r"^[1-9]\d*\.(?:0|[1-9]\d?)$") == present_count
            and _has_colliding_codes(_count_texts(column))
        )
    if max(-numbers[0], numbers[-1]) >= parsing.MAX_EXACT_INTEGER:
        return 2 * count_cells(r"^\d{16,}$") > present_count
    if numbers[0] < 0 and distinct_count <= _MAX_GRADE_COUNT and 0 not in numbers:
        # Rating notches 1, 1-, 2, 2-: each trailing minus modifies a grade that also occurs alone.
        has_base_grades = bool(np.isin(-numbers[numbers < 0], numbers).all())
        return has_base_grades and count_cells(r"^\d\d?-$") > 0
    # Fixed-width exports pad amounts too, but those have many values and nearly all are padded.
    padded_count = count_cells(r"^0\d+$")
    has_few_values = distinct_count <= min(_MAX_CODE_COUNT, present_count / 2)
    # A count or an amount is most often zero, which is seldom the most frequent code.
    if not padded_count or _get_mode(column.numbers) == 0:
        return False
    if has_few_values:
        return True
    width = max(map(len, _count_texts(column.take_rows(is_present))))
    is_fixed_width = count_cells(rf"^\d{{{min(width, 99)}}}$") >= 0.9 * present_count
    return is_fixed_width and 2 * padded_count < present_count


def _get_mode(numbers: np.ndarray) -> float:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    return float(values[counts.argmax()])


def _has_notches(column: Column) -> bool:
    """Whether a plus sign modifies grades that also occur alone, as in 2 and 2+."""
    notches = [text[:-1] for text in column.strings if re.fullmatch(r"\d\d?\+", text)]
    return sum(float(notch) in column.numbers for notch in notches) > 1


def _has_colliding_codes(counts: Counter[str]) -> bool:
    """Whether two texts spell one number, apart from the `.0` that float formatting appends."""
    codes = {text.removesuffix(".0") for text in counts}
    return len(set(map(normalize_code, codes))) < len(codes)


def _infer_category_schema(name: str, column: Column) -> ColumnSchema:
    counts = _count_texts(column)
    is_missing = parsing.is_missing(arrays.make_string_array(counts))
    missing = {text for text, flag in zip(list(counts), is_missing, strict=True) if flag}
    for text in missing:
        del counts[text]
    # R writes NA for every missing value, so NA is a code only beside other evidence.
    na_is_category = (
        "NA" in missing
        and all(text.isupper() and text.isalpha() and len(text) > 1 for text in counts)
        and (len(missing) > 1 or not _SALES_REGIONS.isdisjoint(counts))
    )
    schema = ColumnSchema(
        name,
        "category",
        boolean_labels=_find_boolean_labels(counts),
        na_is_category=na_is_category,
    )
    if np.isnan(column.numbers).all():
        return schema
    widths = {len(text) for text in counts if text.isdecimal() and text[0] == "0" and text != "0"}
    return replace(
        schema, code_width=min(widths, default=0), exact_codes=_has_colliding_codes(counts)
    )


def _find_boolean_labels(counts: Counter[str]) -> tuple[str, str] | None:
    """The most frequent spellings of false and true, if the column is a flag."""
    if len(counts) > 4 * len(BOOLEAN_PAIRS):
        return None
    texts = sorted(counts, key=lambda text: (-counts[text], text))
    booleans = [text for text in texts if parse_boolean(text) is not None]
    spellings = set(map(normalize_text, booleans))
    other_count = len(set(map(normalize_text, texts)) - spellings)
    # One further value, such as `unknown`, is allowed only beside a matching pair.
    is_pair = any(spellings == set(pair) for pair in BOOLEAN_PAIRS)
    if not booleans or other_count > is_pair:
        return None
    labels = {parse_boolean(text): text for text in reversed(booleans)}
    return labels.get(False, "false"), labels.get(True, "true")


def _infer_number_schema(
    name: str, column: Column, numbers: np.ndarray, quantities: Quantities | None
) -> ColumnSchema:
    is_number = ~np.isnan(numbers)
    counts = Counter[str]()
    if quantities is not None:
        cell_units = quantities.units[column.get_texts().codes]
        counts.update(cell_units[is_number].tolist())
    found = sorted(filter(None, counts), key=lambda unit: (-counts[unit], unit))
    # Conversion to the smallest compatible unit keeps integers exact.
    unit = min(
        found, key=lambda unit: units.get_conversion_factor(unit, found[0]) or math.inf, default=""
    )
    is_flag = not unit and is_number.any() and np.isin(numbers[is_number], (0, 1)).all()
    schema = ColumnSchema(name, "number", unit=unit, boolean_labels=("0", "1") if is_flag else None)
    schema = replace(schema, has_decimal_comma=column.has_decimal_comma)
    if units.is_currency(unit) or not all(units.get_conversion_factor(u, unit) for u in found):
        return schema
    if unit:
        numbers = schema.convert_column(column).numbers
    if unit and "" in counts:
        # Bare numbers beside a unit are accepted, unless they are fractions beside percentages.
        numbers = numbers[cell_units != ""]
        if unit != "percent" or len(np.unique(numbers)) < _MIN_PERCENT_VALUE_COUNT:
            return schema
    magnitudes = np.abs(numbers)
    magnitudes = magnitudes[(magnitudes > 1e-300) & (magnitudes < 1e300)]
    if not len(magnitudes):
        return schema
    # Powers of two leave a margin, and reveal no customer's value.
    low, high = (math.frexp(bound)[1] for bound in (magnitudes.min(), magnitudes.max()))
    return replace(schema, magnitude_range=(2.0 ** (low - 2), 2.0 ** (high + 1)))
