"""Arrange named expressions into a chain of common table expressions (CTEs)."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from finmr.export.sql.dialects import DIALECTS, SqlDialect
from finmr.support.errors import FinmrError

_VARIABLE_NAME = re.compile(r"\b[a-z_]+_\d+\b")


@dataclass(frozen=True)
class _Variable:
    expression: str
    stage: int
    join: str = ""


class QueryBuilder:
    """Each variable is computed once, in the first stage after those of the variables it uses.

    `headers` holds the columns whose spelling in the training table differs from their name.
    """

    def __init__(self, dialect: SqlDialect, headers: Mapping[str, str]) -> None:
        self.dialect, self._headers = dialect, headers
        self._variables: dict[str, _Variable] = {}
        self._last_stages: dict[str, int] = {}
        self._lookup_tables: list[str] = []

    @staticmethod
    def from_dialect_name(name: str, headers: Mapping[str, str]) -> QueryBuilder:
        if name not in DIALECTS:
            raise FinmrError(f"The dialect must be one of {', '.join(DIALECTS)}, not {name!r}.")
        return QueryBuilder(DIALECTS[name], headers)

    def define_variable(self, prefix: str, expression: str, join: str = "") -> str:
        """Return the variable's name. `expression` may use earlier variables, but no column."""
        used = self._find_variables(expression + " " + join)
        stage = 1 + max((self._variables[name].stage for name in used), default=0)
        for name in used:
            self._last_stages[name] = max(self._last_stages[name], stage - 1)
        return self._add_variable(prefix, _Variable(expression, stage, join))

    def define_column(self, column_name: str) -> str:
        # Qualified, as SQLite takes an unknown quoted name for a string.
        column = self.dialect.quote_name(self._headers.get(column_name, column_name))
        return self._add_variable("cell", _Variable(f"loan.{column}", 0))

    def define_lookup(self, key: str, literal_by_text: Mapping[str, str]) -> str:
        """The literal for the variable `key`, or NULL, by a join with a table of literals."""
        table = f"finmr_lookup_{len(self._lookup_tables)}"
        rows = ",\n".join(
            f"  ({self.dialect.quote_text(text)}, {literal})"
            for text, literal in literal_by_text.items()
        )
        self._lookup_tables.append(f"{table}(level_key, level_value) AS (VALUES\n{rows}\n)")
        join = f"\nLEFT JOIN {table} ON {table}.level_key = {key}"
        return self.define_variable("lookup", f"{table}.level_value", join)

    def build_query(self, table: str, outputs: Mapping[str, str]) -> str:
        """Select the expressions of `outputs` under their names. Dots separate a table's schema."""
        order = ""
        if self._lookup_tables and self.dialect.ROW_INDEX:
            order = f"\nORDER BY {self._add_variable('row', _Variable(self.dialect.ROW_INDEX, 0))}"
        stage_count = 1 + max(variable.stage for variable in self._variables.values())
        for name in self._find_variables(" ".join([*outputs.values(), order])):
            self._last_stages[name] = stage_count

        tables = list(self._lookup_tables)
        source = ".".join(map(self.dialect.quote_name, table.split("."))) + " AS loan"
        for stage in range(stage_count):
            body = self._format_stage(stage, source) + self.dialect.STAGE_SUFFIX
            source = f"finmr_stage_{stage}"
            tables.append(f"{source} AS (\n{body}\n)")
        columns = [f"{sql} AS {self.dialect.quote_name(name)}" for name, sql in outputs.items()]
        return f"WITH {',\n'.join(tables)}\n{_format_select(columns, source)}{order}\n"

    def _add_variable(self, prefix: str, variable: _Variable) -> str:
        name = f"{prefix}_{len(self._variables)}"
        self._variables[name], self._last_stages[name] = variable, variable.stage
        return name

    def _find_variables(self, sql: str) -> set[str]:
        """A match inside a string literal only keeps a variable for longer than needed."""
        return self._variables.keys() & _VARIABLE_NAME.findall(sql)

    def _format_stage(self, stage: int, source: str) -> str:
        variables = self._variables.items()
        carried = [name for name, v in variables if v.stage < stage <= self._last_stages[name]]
        defined = {name: variable for name, variable in variables if variable.stage == stage}
        columns = [", ".join(carried)] if carried else []
        columns += [f"{variable.expression} AS {name}" for name, variable in defined.items()]
        return _format_select(columns, source + "".join(v.join for v in defined.values()))


def format_case(branches: Iterable[tuple[str, str]], default: str = "", operand: str = "") -> str:
    """A CASE expression with one line for each (condition, result). It is NULL by default."""
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return default or "NULL"
    lines = [f"CASE {operand}".strip(), *lines, *([f"ELSE {default}"] if default else [])]
    return "\n    ".join(lines) + " END"


def _format_select(columns: Iterable[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"
