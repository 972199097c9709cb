"""Canonical spellings of booleans, and of category codes that look like numbers."""

import re

from finmr.tables.names import normalize_text

# (false, true), including the words that localized versions of Excel write.
BOOLEAN_PAIRS = (
    ("0", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("falso", "verdadero"),
    ("falso", "verdadeiro"),
    ("falso", "vero"),
    ("onwaar", "waar"),
    ("nein", "ja"),
    ("non", "oui"),
    ("no", "sí"),
    ("no", "si"),
    ("não", "sim"),
    ("nee", "ja"),
    ("nie", "tak"),
    ("нет", "да"),
    ("否", "是"),
)
_TRUTH_VALUES = {text: bool(value) for pair in BOOLEAN_PAIRS for value, text in enumerate(pair)}
_DECIMAL_CODE = re.compile(r"0*([0-9]+)(?:(\.[0-9]*[1-9])0*|\.0*)?")


def parse_boolean(text: str) -> bool | None:
    return _TRUTH_VALUES.get(normalize_code(normalize_text(text)))


def normalize_code(text: str, width: int = 0) -> str:
    """One spelling for each number: `7`, `07` and `7.0` give `007` if `width` is 3.

    Other text is unchanged. No float is involved, so codes of any length stay distinct.
    """
    sign = "-" * text.startswith("-")
    if not (match := _DECIMAL_CODE.fullmatch(text, len(sign))):
        return text
    return sign + (match[1] + match[2] if match[2] else match[1].zfill(0 if sign else width))
