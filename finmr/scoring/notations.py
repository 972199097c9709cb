"""How a column's schema reads a number's notation, such as `< # year`, where `#` is the digits.

The reader itself evaluates each notation, so SQL, PMML and single loans repeat none of its grammar.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from finmr.tables.cells import units
from finmr.tables.cells.parsing import parse_strings
from finmr.tables.cells.quantities import parse_quantities
from finmr.tables.schema import ColumnSchema, UnitConversion

# For a column that had no unit in training, and for version 1 models, which store none.
_COMMON_CURRENCIES = ("$", "€", "£")
_COMMON_SPELLINGS = ("%", *_COMMON_CURRENCIES, "years", "year", "months", "month", "days", "day")
_BOUNDS = ("<{}", "< {}", ">{}", "> {}", "<={}", "<= {}", ">={}", ">= {}", "less than {}")


class NotationReading(NamedTuple):
    """`integer_offset` moves an integer beyond a strict bound, before the conversion."""

    sign: int
    integer_offset: int
    conversion: UnitConversion


def read_notations(
    schema: ColumnSchema, notations: Sequence[str]
) -> dict[NotationReading, list[str]]:
    """Group the notations that `schema` accepts by its reading of an integer and a fraction."""
    column = parse_strings([n.replace("#", digits) for n in notations for digits in ("7", "7.5")])
    texts = column.get_texts()
    quantities = parse_quantities(column, texts, extended=not schema.is_version_1)
    groups = defaultdict(list)
    for notation, entries in zip(notations, texts.codes.reshape(-1, 2), strict=True):
        integer, fraction = quantities.numbers[entries].tolist()
        conversion = schema.get_unit_conversion(quantities.units[entries[0]])
        if conversion and abs(fraction) == 7.5 and not math.isnan(integer):
            sign = 1 if fraction > 0 else -1
            groups[NotationReading(sign, int(integer) - 7 * sign, conversion)].append(notation)
    return groups


def list_usual_notations(schema: ColumnSchema) -> list[str]:
    """The lower-case notations that an export tries. The reader may reject some of them."""
    spellings = [
        s for u in units.list_compatible_units(schema.unit) for s in units.list_spellings(u)
    ]
    notations = ["#", "-#", "+#", "#-", "(#)", "#+", *(bound.format("#") for bound in _BOUNDS)]
    for spelling in spellings if schema.unit else _COMMON_SPELLINGS:
        forms = ["#{}", "# {}", "-#{}", "-# {}"]
        if units.is_currency(schema.unit) or spelling in _COMMON_CURRENCIES:
            forms += ["{}#", "{} #", "-{}#", "{}-#", "({}#)"]
        notations += [form.format(spelling) for form in forms]
    if schema.unit in units.DURATION_DAYS:
        for spelling in dict.fromkeys([*units.list_spellings(schema.unit), "years", "year"]):
            notations += [f"#+ {spelling}", *(bound.format(f"# {spelling}") for bound in _BOUNDS)]
    return notations
