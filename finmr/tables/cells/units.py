"""Identify the unit or currency of a number, and convert between compatible units."""

import re
import unicodedata
from functools import cache

lazy from price_parser._currencies import CURRENCIES

from finmr.tables.names import normalize_text

# The spellings that untyped parsing accepts. They also fix the meaning of the shared `$` and `¥`.
_CURRENCIES = {
    "usd": r"usd|(?:us)?\$",
    "cad": r"cad|c\$",
    "aud": r"aud|a\$",
    "brl": r"r\$",
    "eur": "eur|€",
    "gbp": "gbp|£",
    "jpy": "jpy|¥",
    "inr": "inr|₹",
    "chf": "chf",
    "cny": "cny",
    "krw": "₩",
    "rub": "₽",
    "try": "₺",
    "ils": "₪",
}
_SPELLINGS = _CURRENCIES | {
    "percent": "%",
    "bps": "bps",
    "years": "years?|yrs?",
    "months": "months?|mos?|mths?",
    "weeks": "weeks?",
    "days": "days?",
}
CURRENCY = f"(?:{'|'.join(_CURRENCIES.values())})"
UNIT = f"(?:{'|'.join(_SPELLINGS.values())})"
_NAMED_UNIT = re.compile("|".join(f"(?P<{unit}>{forms})" for unit, forms in _SPELLINGS.items()))

# Each unit's size in the base unit of its dimension.
DURATION_DAYS = {"years": 365.25, "months": 365.25 / 12, "weeks": 7.0, "days": 1.0}
DURATION_DECIMALS = 9
_DIMENSIONS = (DURATION_DAYS, {"percent": 100.0, "bps": 1.0})
_USUAL_SPELLINGS = {
    "": "",
    "percent": "%",
    "bps": "bps",
    "years": "years year yrs yr",
    "months": "months month mons mon mos mths",
    "weeks": "weeks week",
    "days": "days day",
}
_EXTRA_SYMBOLS = {"元": "cny", "rmb": "cny", "r": "zar"}


def get_unit(text: str) -> str:
    """The canonical unit in the text of a number that untyped parsing accepts, or ""."""
    text = normalize_text(text)
    if re.search("cad|aud|cny", text):  # the ISO code disambiguates the symbol
        text = re.sub("[$¥]", "", text)
    return " ".join(sorted({str(match.lastgroup) for match in _NAMED_UNIT.finditer(text)}))


def find_currency(symbol: str) -> str:
    """The lower-case ISO 4217 code of `symbol`, the symbol if currencies share it, or ""."""
    key = _normalize_symbol(symbol)
    is_sign = len(key) == 1 and unicodedata.category(key) == "Sc"
    return _load_currency_symbols().get(key, key if is_sign else "")


def get_conversion_factor(source: str, target: str) -> float | None:
    """The number of `target` units in one `source` unit, or None if they are incompatible."""
    if source == target:
        return 1.0
    sizes = next((sizes for sizes in _DIMENSIONS if source in sizes and target in sizes), None)
    return sizes[source] / sizes[target] if sizes else None


def list_compatible_units(unit: str) -> list[str]:
    return next((list(sizes) for sizes in _DIMENSIONS if unit in sizes), [unit])


def list_spellings(unit: str) -> list[str]:
    """The usual lower-case spellings of `unit`."""
    if unit in _USUAL_SPELLINGS:
        return _USUAL_SPELLINGS[unit].split()
    symbols = [*"$¥", "us$", "c$", "a$", "r$", *_load_currency_symbols()]
    return [unit, *sorted({s for s in symbols if _get_symbol_unit(s) == unit} - {unit})]


def _get_symbol_unit(symbol: str) -> str:
    return get_unit(symbol) if _NAMED_UNIT.fullmatch(symbol) else find_currency(symbol)


def is_currency(unit: str) -> bool:
    return bool(unit) and not any(unit in sizes for sizes in _DIMENSIONS)


def _normalize_symbol(symbol: str) -> str:
    return re.sub("[ .\u200f]", "", normalize_text(symbol))


@cache
def _load_currency_symbols() -> dict[str, str]:
    codes_by_symbol: dict[str, set[str]] = {}
    for code, currency in CURRENCIES.items():
        for symbol in (currency["s"], currency["sn"], *currency.get("sn2", ())):
            codes_by_symbol.setdefault(_normalize_symbol(symbol), set()).add(code.lower())
    symbols = {
        symbol: min(codes) if len(codes) == 1 else symbol
        for symbol, codes in codes_by_symbol.items()
        if not (symbol.isascii() and len(symbol) < 2)  # K, L or P is more often a grade or a code
    }
    return symbols | {code.lower(): code.lower() for code in CURRENCIES} | _EXTRA_SYMBOLS
