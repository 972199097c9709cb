"""Dates in SQL, by arithmetic on their text, as a failed cast would abort the whole query.

In a template, Y, M, D and Q are digits of the year, month, day and quarter, NNN is the month's
name, a hyphen is a separator, and `_` is a trailing zero that a number has lost.
"""

import re
import string
from itertools import product

from finmr.export.sql.builder import QueryBuilder, format_case
from finmr.export.sql.dialects import SqlDialect
from finmr.export.terms import DAYS_FROM_MARCH_OF_YEAR_0_TO_1970
from finmr.tables.schema import ColumnSchema

_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"

_ISO_TEMPLATE = "YYYY-MM-DD"
_TEMPLATES_BY_SEPARATORS = {
    "-/.": (_ISO_TEMPLATE, "YYYY-M-D", "YYYY-MM-D", "YYYY-M-DD"),
    "-/ ": ("DD-NNN-YYYY", "D-NNN-YYYY", "DD-NNN-YY", "D-NNN-YY", "NNN-YYYY", "NNN-YY"),
    "-/": ("YYYY-MM", "MM-YYYY", "M-YYYY"),
    "-": ("YY-NNN", "Y-NNN", "DDNNNYYYY"),
}
_LAYOUT_TEMPLATES = {
    "YYYYMMDD": ("YYYYMMDD", "YYYYMMDD.0"),
    "YYYYMM": ("YYYYMM", "YYYYMM.0", "YYYYmMM"),
    "YYYY.MM": ("YYYY.MM", "YYYY.M_"),
    "MMYYYY": ("MMYYYY", "MYYYY", "MMYYYY.0", "MYYYY.0"),
    "MM.YYYY": ("MM.YYYY", "M.YYYY", "MM.YYY_", "M.YYY_", "MM.Y___", "M.Y___"),
    "YYYYQN": ("YYYYqQ", "YYYY-qQ"),
    "QNYYYY": ("qQYYYY", "qQ-YYYY"),
    "DDMMYYYY dmy": ("DDMMYYYY", "DMMYYYY", "DDMMYYYY.0", "DMMYYYY.0"),
    "DDMMYYYY mdy": ("MMDDYYYY", "MDDYYYY", "MMDDYYYY.0", "MDDYYYY.0"),
}


def define_days(builder: QueryBuilder, schema: ColumnSchema, text: str) -> tuple[str, str]:
    """The days since 1970 or NULL, and a condition under which the text is certainly no date.

    `text` is the cell's trimmed lower-case text.
    """
    dialect, define = builder.dialect, builder.define_variable
    colon = dialect.find_substring(text, "':'")
    date = dialect.trim_characters(f"SUBSTR({text}, 1, {colon} - 1)", string.digits, "TRAILING")
    date = dialect.trim_characters(date, " t", "TRAILING")
    date = define("date", f"CASE WHEN {colon} > 0 THEN {date} ELSE {text} END")
    time = define("time", f"SUBSTR({text}, LENGTH({date}) + 2)")

    digits = define("yyyymmdd", format_case(_list_branches(dialect, schema, date, text)))
    year = define("year", f"FLOOR({digits} / 1e4)")
    month = define("month", f"FLOOR({digits} / 1e2) - 100 * FLOOR({digits} / 1e4)")
    day = define("day", f"{digits} - 100 * FLOOR({digits} / 1e2)")
    start, end = (define("days", _format_month_start(year, month, offset)) for offset in (0, 1))
    is_valid = (
        f"{year} >= 1000 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {end} - {start}"
    )

    days = f"{start} + {day} - 1"
    shift = f" + {_format_utc_shift(builder, time)}" if schema.is_version_1 else ""
    branches = [(f"NOT ({is_valid})", "NULL"), (f"{date} = {text}", days)]
    value = define("value", format_case([*branches, (dialect.is_time(time), days + shift)]))
    is_iso = dialect.matches_pattern(date, _format_pattern(_ISO_TEMPLATE, "-"))
    return value, f"{is_iso} AND NOT ({is_valid})"


def _list_branches(
    dialect: SqlDialect, schema: ColumnSchema, date: str, text: str
) -> list[tuple[str, str]]:
    """For each notation, its condition and the date as the number YYYYMMDD."""
    branches = []
    layout = f"{schema.date_layout} {schema.date_order}"
    for template in _LAYOUT_TEMPLATES.get(
        schema.date_layout or "", _LAYOUT_TEMPLATES.get(layout, ())
    ):
        matches = dialect.matches_pattern(text, _format_pattern(template, "-/ ."))
        year = _format_field(dialect, text, template, "Y")
        low, high = (1950, 2049) if schema.date_layout == "MM.YYYY" else (1900, 2099)
        is_year = f"{year} BETWEEN {low} AND {high}" + f" OR {year} = 9999" * (low == 1900)
        digits = _format_digits(dialect, schema, text, template)
        branches.append((matches, f"CASE WHEN {is_year} THEN {digits} END"))

    templates = [(t, marks) for marks, group in _TEMPLATES_BY_SEPARATORS.items() for t in group]
    if schema.date_order:
        first, second = schema.date_order[0].upper(), schema.date_order[1].upper()
        fields = product((2 * first, first), (2 * second, second), ("YYYY", "YY"))
        templates += [("-".join(names), "-/.") for names in fields]
    for template, separators in templates:
        source = date if "D" in template else text  # only a date with a day can have a time
        matches = dialect.matches_pattern(source, _format_pattern(template, separators))
        branches.append((matches, _format_digits(dialect, schema, source, template)))
    return branches


def _format_pattern(template: str, separators: str) -> str:
    classes = dict.fromkeys("YMD", "[0-9]") | {"Q": "[1-4]", "N": "[a-z]", ".": "[.]", "_": ""}
    return template.translate(str.maketrans(classes | {"-": f"[{separators}]"}))


def _format_field(dialect: SqlDialect, text: str, template: str, letter: str) -> str:
    match = re.search(f"({letter}+)(_*)", template)
    assert match
    field = f"SUBSTR({text}, {match.start() + 1}, {len(match[1])})"
    if letter == "N":
        return f"FLOOR(({dialect.find_substring(f"'{_MONTH_NAMES}'", field)} + 3) / 4e0)"
    return f"CAST({field} AS INTEGER)" + f" * {10 ** len(match[2])}" * bool(match[2])


def _format_digits(dialect: SqlDialect, schema: ColumnSchema, text: str, template: str) -> str:
    fields = {k: _format_field(dialect, text, template, k) for k in "YMNQD" if k in template}
    year = fields["Y"]
    if template.count("Y") + template.count("_") < 4:
        year = f"({schema.first_year} + ({year} + {-schema.first_year % 100}) % 100)"
    month = fields.get("M") or fields.get("N") or f"(3 * {fields['Q']} - 2)"
    return f"{year} * 10000 + {month} * 100 + {fields.get('D', 1)}"


def _format_month_start(year: str, month: str, offset: int) -> str:
    """The days from 1970 to month `month + offset`. Years start in March, after the leap day."""
    is_early = f"{month} < {3 - offset}"
    year = f"({year} - CASE WHEN {is_early} THEN 1 ELSE 0 END)"
    month = f"({month} + CASE WHEN {is_early} THEN {9 + offset} ELSE {offset - 3} END)"
    leap_days = f"FLOOR({year} / 4e0) - FLOOR({year} / 1e2) + FLOOR({year} / 4e2)"
    days_in_year = f"FLOOR((153 * {month} + 2) / 5e0)"
    return f"365 * {year} + {leap_days} + {days_in_year} - {DAYS_FROM_MARCH_OF_YEAR_0_TO_1970}"


def _format_utc_shift(builder: QueryBuilder, time: str) -> str:
    """The days to add to the local date to get the UTC date, which version 1 models use."""
    dialect = builder.dialect
    zone = dialect.trim_characters(time, f"{string.digits}:. z", "LEADING")
    zone = builder.define_variable("zone", f"REPLACE({zone}, ':', '') || '00000'")
    colon = dialect.find_substring(time, "':'")
    hour, minute, zone_hour, zone_minute = (
        f"CAST(SUBSTR({arguments}) AS INTEGER)"
        for arguments in (
            f"{time}, 1, {colon} - 1",
            f"{time}, {colon} + 1, 2",
            f"{zone}, 2, 2",
            f"{zone}, 4, 2",
        )
    )
    sign = f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
    return f"FLOOR((60 * {hour} + {minute} - {sign} * (60 * {zone_hour} + {zone_minute})) / 1440e0)"
