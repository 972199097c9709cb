"""Numbers in SQL: plain ones, and those with a unit, a currency, a bound or a time span."""

import math
import string

from finmr.export.sql.builder import QueryBuilder, format_case
from finmr.export.sql.dialects import SqlDialect
from finmr.scoring.notations import list_usual_notations, read_notations
from finmr.tables.cells import units
from finmr.tables.cells.categories import BOOLEAN_PAIRS
from finmr.tables.schema import ColumnSchema, UnitConversion

_SPAN_YEARS = ("y", "yr", "yrs", "year", "years")
_SPAN_MONTHS = ("m", "mo", "mos", "mon", "mons", "month", "months")
_MAX_DIGITS = 30


def define_number(builder: QueryBuilder, schema: ColumnSchema, cell: str, text: str) -> str:
    """The number in `schema.unit`, or NULL. `text` is the trimmed lower-case text of `cell`."""
    dialect = builder.dialect
    plain = builder.define_variable("plain", dialect.read_number(cell, text))
    branches = [
        (f"{plain} IS NOT NULL", _convert_unit(dialect, schema.get_unit_conversion(""), plain))
    ]
    constants = {
        math.inf: ["inf", "+inf", "infinity", "+infinity"],
        -math.inf: ["-inf", "-infinity"],
    }
    if schema.boolean_labels:
        constants |= {value: [pair[value] for pair in BOOLEAN_PAIRS[1:]] for value in (0, 1)}
    branches += [
        (dialect.format_membership(text, texts), dialect.format_float(value))
        for value, texts in constants.items()
    ]
    formatted = f"CASE WHEN {plain} IS NULL THEN {text} END"
    branches += _list_formatted_branches(builder, schema, formatted)
    return builder.define_variable("value", format_case(branches))


def _list_formatted_branches(
    builder: QueryBuilder, schema: ColumnSchema, text: str
) -> list[tuple[str, str]]:
    dialect, define = builder.dialect, builder.define_variable
    notations = read_notations(schema, list_usual_notations(schema))
    has_spans = schema.unit in units.DURATION_DAYS
    affixes = [notation for group in notations.values() for notation in group]
    affixes += [*_SPAN_YEARS, *_SPAN_MONTHS] * has_spans
    replacements = {"\xa0": " ", "\u202f": " "}
    if units.is_currency(schema.unit):  # the full stop in `Rs. 500` is not a decimal point
        replacements |= {f"{s}.": s for s in units.list_spellings(schema.unit) if s.isalpha()}
    text = define("formatted", dialect.replace_texts(text, replacements))
    digits = define("digits", dialect.trim_characters(text, "".join(sorted(set("".join(affixes))))))
    notation = define("notation", f"REPLACE({text}, {digits}, '#')")

    is_short = f"LENGTH({digits}) <= {_MAX_DIGITS} AND {text} NOT LIKE '%#%'"
    is_readable = f"{is_short} AND {dialect.is_decimal(digits)}"
    if not units.is_currency(schema.unit):  # `1,200` is 1.2 in a file with decimal commas
        is_readable += f" AND NOT ({digits} LIKE '%,___' AND LENGTH({digits}) <= 7)"
    as_float = f"CAST(REPLACE({digits}, ',', '') AS {dialect.FLOAT_TYPE})"
    size = define("size", f"CASE WHEN {is_readable} THEN {as_float} END")

    branches = []
    for (sign, integer_offset, conversion), group in notations.items():
        number = size if sign > 0 else f"(0 - {size})"
        if integer_offset:
            number = (
                f"({number} + CASE WHEN {size} = FLOOR({size}) THEN {integer_offset} ELSE 0 END)"
            )
        condition = f"{size} IS NOT NULL AND {dialect.format_membership(notation, group)}"
        branches.append((condition, _convert_unit(dialect, conversion, number)))
    if has_spans:
        condition, months = _define_span(builder, digits, notation)
        branches.append(
            (
                f"{is_short} AND {condition}",
                _convert_unit(dialect, schema.get_unit_conversion("months"), months),
            )
        )
    return branches


def _convert_unit(dialect: SqlDialect, conversion: UnitConversion | None, number: str) -> str:
    """The converted `number`, or NULL if the reader would refuse its magnitude."""
    assert conversion
    if conversion.factor != 1:  # as `np.round(number * factor, 12)`
        number = f"(ROUND({number} * {dialect.format_float(conversion.factor)} * 1e12) / 1e12)"
    if not conversion.magnitude_range:
        return number
    low, high, infinity = map(dialect.format_float, (*conversion.magnitude_range, math.inf))
    is_in_range = f"ABS({number}) BETWEEN {low} AND {high} OR ABS({number}) IN (0, {infinity})"
    return f"CASE WHEN {is_in_range} THEN {number} END"


def _define_span(builder: QueryBuilder, digits: str, notation: str) -> tuple[str, str]:
    """The condition for a span such as `2yrs 3mon`, and its months."""
    dialect = builder.dialect
    middle = builder.define_variable("middle", dialect.trim_characters(digits, string.digits))
    start = dialect.find_substring(digits, middle)
    years, months = (
        f"CAST(SUBSTR({digits}, {arguments}) AS {dialect.FLOAT_TYPE})"
        for arguments in (f"1, {start} - 1", f"{start} + LENGTH({middle})")
    )
    middles = [f"{a}{unit}{b}" for unit in _SPAN_YEARS for a in ("", " ") for b in ("", " ")]
    ends = [f"#{space}{unit}" for unit in _SPAN_MONTHS for space in ("", " ")]
    conditions = (
        dialect.format_membership(middle, middles),
        dialect.format_membership(notation, ends),
    )
    return " AND ".join(conditions), f"(12 * {years} + {months})"
