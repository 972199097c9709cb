"""The SQL syntax that differs between databases. Arguments named `operand` are SQL expressions."""

import math
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Literal

from finmr.export.patterns import DECIMAL_PATTERN, NUMBER_PATTERN, TIME_PATTERN
from finmr.support.errors import FinmrError

type TrimSide = Literal["BOTH", "LEADING", "TRAILING"]


class SqlDialect:
    """Standard SQL, as DuckDB implements it.

    Attributes
    ----------
    STAGE_SUFFIX : stops the optimizer from inlining a stage's expressions into each of their uses.
    ROW_INDEX : numbers the input rows, for a database whose joins reorder them.
    """

    NAME_QUOTE = '"'
    FLOAT_TYPE = "DOUBLE PRECISION"
    GREATEST = "GREATEST"
    STAGE_SUFFIX = ""
    ROW_INDEX: str | None = "ROW_NUMBER() OVER ()"

    def quote_name(self, name: str) -> str:
        return (
            self.NAME_QUOTE + name.replace(self.NAME_QUOTE, 2 * self.NAME_QUOTE) + self.NAME_QUOTE
        )

    def quote_text(self, text: str) -> str:
        """Invisible characters are written by code point, so that no editor changes them."""
        parts = [
            "'" + "".join(run).replace("'", "''") + "'" if is_printable else self._format_codes(run)
            for is_printable, run in groupby(text, str.isprintable)
        ]
        return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})" if parts else "''"

    def _format_codes(self, characters: Iterable[str]) -> str:
        return " || ".join(f"CHR({ord(character)})" for character in characters)

    def format_float(self, number: float) -> str:
        """With an exponent, as some databases read other literals as less precise decimals."""
        if math.isinf(number):
            return self._format_infinity("-" * (number < 0))
        text = repr(float(number) + 0.0)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def _format_infinity(self, sign: str) -> str:
        return f"CAST('{sign}Infinity' AS {self.FLOAT_TYPE})"

    def format_threshold(self, threshold: float) -> str:
        return self.format_float(threshold)

    def format_membership(self, operand: str, texts: Iterable[str]) -> str:
        return f"{operand} IN ({', '.join(map(self.quote_text, dict.fromkeys(texts)))})"

    def cast_to_text(self, operand: str) -> str:
        return f"CAST({operand} AS VARCHAR)"

    def cast_to_float(self, operand: str) -> str:
        """`operand` is a text that `is_number` accepts."""
        return f"CAST({operand} AS {self.FLOAT_TYPE})"

    def read_number(self, cell: str, text: str) -> str:
        """The plain number in `cell`, whose trimmed lower-case text is `text`, or NULL."""
        return f"CASE WHEN {self.is_number(text)} THEN {self.cast_to_float(text)} END"

    def trim_characters(self, operand: str, characters: str, side: TrimSide = "BOTH") -> str:
        return f"TRIM({side} {self.quote_text(characters)} FROM {operand})"

    def find_substring(self, operand: str, substring: str) -> str:
        """The 1-based index of the expression `substring`, or 0."""
        return f"POSITION({substring} IN {operand})"

    def replace_texts(self, operand: str, replacements: Mapping[str, str]) -> str:
        for old, new in replacements.items():
            operand = f"REPLACE({operand}, {self.quote_text(old)}, {self.quote_text(new)})"
        return operand

    def map_characters(self, operand: str, mapping: Mapping[str, str]) -> str:
        """Replace each key of `mapping`. No replacement may contain a key."""
        single = {old: new for old, new in mapping.items() if len(new) == 1}
        old, new = (self.quote_text("".join(side)) for side in (single, single.values()))
        expansions = {old: new for old, new in mapping.items() if old not in single}
        return self.replace_texts(f"TRANSLATE({operand}, {old}, {new})", expansions)

    def _search_regex(self, operand: str, regex: str) -> str:
        return f"REGEXP_MATCHES({operand}, {self.quote_text(regex)})"

    def contains_any(self, operand: str, *character_classes: str) -> str:
        """Whether adjacent characters of `operand` are in the classes, such as `0-9`."""
        return self._search_regex(operand, f"[{']['.join(character_classes)}]")

    def contains_nul(self, operand: str) -> str | None:
        return f"{self.find_substring(operand, self.quote_text('\0'))} > 0"

    def matches_pattern(self, operand: str, pattern: str) -> str:
        """`pattern` holds only literals and character classes, so it is a regex and a glob."""
        return self._search_regex(operand, f"^{pattern}$")

    def is_number(self, operand: str) -> str:
        return f"LENGTH({operand}) < 400 AND {self._search_regex(operand, f'^{NUMBER_PATTERN}$')}"

    def is_decimal(self, operand: str) -> str:
        """Digits with optional thousands commas and a decimal point, but no sign or exponent."""
        return self._search_regex(operand, f"^{DECIMAL_PATTERN}$")

    def is_time(self, operand: str) -> str:
        """A lower-case time of day, with optional seconds and UTC offset."""
        return self._search_regex(operand, f"^{TIME_PATTERN}$")


class PostgresqlDialect(SqlDialect):
    STAGE_SUFFIX = " OFFSET 0"

    def quote_text(self, text: str) -> str:
        """An escape string is safe under either value of `standard_conforming_strings`."""
        escaped = "".join(
            character
            if character.isprintable() and character != "\\"
            else f"\\U{ord(character):08x}"
            for character in text.replace("'", "''")
        )
        return "E" * ("\\" in escaped) + f"'{escaped.replace('\\U0000', '\\u')}'"

    def cast_to_text(self, operand: str) -> str:
        """Under the C collation, LOWER and character ranges do not depend on the locale."""
        return f'CAST({operand} AS VARCHAR) COLLATE "C"'

    def cast_to_float(self, operand: str) -> str:
        """A direct cast raises an error beyond the range of a double."""
        exact = f"CAST({operand} AS NUMERIC)"
        return (
            f"CASE WHEN ABS({exact}) > 1.7976931348623158e308 THEN SIGN({exact}) * "
            f"{self.format_float(math.inf)} WHEN ABS({exact}) < 3e-324 THEN 0 "
            f"ELSE {super().cast_to_float(operand)} END"
        )

    def _search_regex(self, operand: str, regex: str) -> str:
        return f"{operand} ~ {self.quote_text(regex)}"

    def contains_nul(self, operand: str) -> None:
        """PostgreSQL's text cannot hold NUL."""


class SparkDialect(SqlDialect):
    NAME_QUOTE = "`"
    FLOAT_TYPE = "DOUBLE"
    ROW_INDEX = None

    def quote_name(self, name: str) -> str:
        if "${" in name or ";" in name:
            raise FinmrError(f"Hive and Spark would not take the name {name!r} as text. Rename it.")
        return super().quote_name(name)

    def quote_text(self, text: str) -> str:
        """`$` and `;` are escaped too, as the shells substitute and split before they parse."""
        escaped = (
            character
            if character.isprintable() and character not in "\\'$;"
            else "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
            for character in text
        )
        return f"'{''.join(escaped)}'"

    def cast_to_text(self, operand: str) -> str:
        return f"CAST({operand} AS STRING)"

    def find_substring(self, operand: str, substring: str) -> str:
        return f"INSTR({operand}, {substring})"

    def _search_regex(self, operand: str, regex: str) -> str:
        return f"{operand} RLIKE {self.quote_text(regex)}"


class SqliteDialect(SqlDialect):
    """SQLite has no regular expressions and no TRANSLATE."""

    FLOAT_TYPE = "REAL"
    GREATEST = "MAX"
    STAGE_SUFFIX = " LIMIT -1 OFFSET 0"
    ROW_INDEX = None

    def _format_codes(self, characters: Iterable[str]) -> str:
        return f"CHAR({', '.join(str(ord(character)) for character in characters)})"

    def _format_infinity(self, sign: str) -> str:
        return f"{sign}9e999"

    def format_threshold(self, threshold: float) -> str:
        """Many values equal a threshold, and SQLite may parse a fraction one ulp too high."""
        return self.format_float(
            math.nextafter(threshold, -math.inf) if threshold % 1 else threshold
        )

    def read_number(self, cell: str, text: str) -> str:
        """A stored number is used directly, as its text may have only 15 digits."""
        return (
            f"CASE WHEN TYPEOF({cell}) IN ('integer', 'real') THEN CAST({cell} AS REAL) "
            f"WHEN {self.is_number(text)} THEN {self.cast_to_float(text)} END"
        )

    def trim_characters(self, operand: str, characters: str, side: TrimSide = "BOTH") -> str:
        function = {"BOTH": "TRIM", "LEADING": "LTRIM", "TRAILING": "RTRIM"}[side]
        return f"{function}({operand}, {self.quote_text(characters)})"

    def find_substring(self, operand: str, substring: str) -> str:
        return f"INSTR({operand}, {substring})"

    def map_characters(self, operand: str, mapping: Mapping[str, str]) -> str:
        """A loop over the characters, as about 30 nested REPLACE calls overflow the parser."""
        character = f"SUBSTR({operand}, i, 1)"
        branches = " ".join(
            f"WHEN {self.quote_text(old)} THEN {self.quote_text(new)}"
            for old, new in mapping.items()
        )
        return (
            "(WITH RECURSIVE steps(i, mapped) AS (SELECT 1, '' UNION ALL "
            f"SELECT i + 1, mapped || CASE {character} {branches} ELSE {character} END "
            f"FROM steps WHERE i <= LENGTH({operand})) "
            f"SELECT mapped FROM steps WHERE i > LENGTH({operand}))"
        )

    def contains_any(self, operand: str, *character_classes: str) -> str:
        return self.matches_pattern(operand, f"*[{']['.join(character_classes)}]*")

    def matches_pattern(self, operand: str, pattern: str) -> str:
        return f"{operand} GLOB {self.quote_text(pattern)}"

    def is_number(self, operand: str) -> str:
        """The comparison converts its right side only if that is a well-formed number."""
        return f"CAST({operand} AS NUMERIC) = {operand}"

    def is_decimal(self, operand: str) -> str:
        digits, padded = f"REPLACE({operand}, ',', '')", f"{operand} || '.'"
        is_grouped = f"PRINTF('%,d.', {digits}) = SUBSTR({padded}, 1, INSTR({padded}, '.'))"
        return (
            f"{operand} GLOB '[0-9]*' AND {operand} NOT GLOB '*[^0-9.,]*' AND "
            f"{self.is_number(digits)} AND "
            f"({operand} NOT GLOB '*,*' OR {operand} NOT GLOB '*.*,*' AND {is_grouped})"
        )

    def is_time(self, operand: str) -> str:
        """TIME needs a two-digit hour, and minutes in a UTC offset."""
        padded = f"CASE WHEN {operand} GLOB '?:*' THEN '0' ELSE '' END || UPPER({operand})"
        minutes = f"CASE WHEN {operand} GLOB '*[-+]??' THEN ':00' ELSE '' END"
        return f"TIME({padded} || {minutes}) IS NOT NULL AND {operand} NOT GLOB '24*'"


DIALECTS = {
    "sqlite": SqliteDialect(),
    "duckdb": SqlDialect(),
    "postgresql": PostgresqlDialect(),
    "hive": SparkDialect(),
    "spark": SparkDialect(),
}
