"""Formats for the report's numbers and model names."""

from collections.abc import Iterable

from finmr.models.registry import MODEL_TITLES

_MISSING_VALUE = "\N{EN DASH}"


def format_decimal(value: float | None, decimal_places: int = 3, sign: str = "") -> str:
    if value is None:
        return _MISSING_VALUE
    text = f"{value:{sign if round(value, decimal_places) else ''}z,.{decimal_places}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def format_count(value: float | None) -> str:
    """Keep the decimals of a small weighted count, so that it does not round to zero."""
    if value and value % 1 and value < 100:
        return f"{value:.3g}"
    return format_decimal(value, 0)


def format_points(value: float, sign: str = "") -> str:
    return format_decimal(value, 1 if value % 1 else 0, sign)


def format_p_value(value: float | None) -> str:
    return "<0.0001" if value is not None and value < 0.0001 else format_decimal(value, 4)


def format_percent(fraction: float | None, decimal_places: int = 1) -> str:
    """Format `fraction` as a percentage, with more decimal places below 10% and below 1%."""
    if fraction is None:
        return _MISSING_VALUE
    if 0 < fraction < 0.000005:
        return "<0.001%"
    min_places = 3 if 0 < fraction < 0.01 else 2 if 0 < fraction < 0.1 and decimal_places else 0
    return f"{fraction:.{max(decimal_places, min_places)}%}"


def format_quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_model_title(model: str) -> str:
    title = MODEL_TITLES[model].removeprefix("the ")
    return title[0].upper() + title[1:] if " " in title else title


def format_model_list(models: Iterable[str], conjunction: str = "and") -> str:
    """For the middle of a sentence: "the linear SVM, kNN and the decision jungle"."""
    *others, final = (MODEL_TITLES[model] for model in models)
    return f"{', '.join(others)} {conjunction} {final}" if others else final
