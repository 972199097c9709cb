"""One-line charts for table cells. Screen readers skip them, because the table has the values."""

from collections.abc import Sequence

from markupsafe import Markup

from finmr.report.charts.axes import Axis
from finmr.report.charts.svg import (
    NEUTRAL_STYLE,
    SERIES_STYLES,
    TEXT_COLOUR,
    Style,
    create_element,
    create_polyline,
)

_HEIGHT, _LEGEND_KEY_WIDTH, _BAR_PAIR_WIDTH = 12, 26, 90
_MIDDLE = _HEIGHT / 2


def draw_bar(
    value: float,
    max_value: float,
    width: int,
    style: Style = NEUTRAL_STYLE,
    reference: float | None = None,
) -> Markup:
    """Return a bar from zero, with a vertical line at `reference`. A negative `value` has none."""
    pixels_per_unit = (width - 1) / max_value if max_value > 0 else 0.0
    bar_width = max(value, 0.0) * pixels_per_unit
    elements = [create_element("rect", y=1, height=_HEIGHT - 2, width=bar_width, fill=style.colour)]
    if reference is not None:
        elements.append(_draw_reference_line(reference * pixels_per_unit))
    return _create_sparkline(width, *elements)


def draw_bar_pair(first: float, second: float, max_value: float, reference: float) -> Markup:
    """Return a coloured bar above a grey one, with a vertical line at `reference`."""
    scale = (_BAR_PAIR_WIDTH - 1) / (max(max_value, reference) or 1)
    bars = [
        create_element("rect", y=y, height=_MIDDLE - 1, width=scale * value, fill=style.colour)
        for y, value, style in ((0, first, SERIES_STYLES[0]), (_MIDDLE, second, Style("#b9c2ce")))
    ]
    return _create_sparkline(_BAR_PAIR_WIDTH, *bars, _draw_reference_line(scale * reference))


def draw_interval(
    value: float,
    bounds: Sequence[float],
    limits: Sequence[float],
    reference: float,
    style: Style,
    width: int = 150,
) -> Markup:
    """Return a dot at `value` and a line between `bounds`, on an axis that spans `limits`."""
    scale = Axis("", limits[0], limits[1]).create_scale(4, width - 4)
    return _create_sparkline(
        width,
        _draw_reference_line(scale(reference)),
        create_polyline([(scale(bound), _MIDDLE) for bound in bounds], Style(style.colour)),
        create_element("circle", cx=scale(value), cy=_MIDDLE, r=3.5, fill=style.colour),
    )


def draw_legend_key(style: Style) -> Markup:
    line = create_polyline([(0, _MIDDLE), (_LEGEND_KEY_WIDTH, _MIDDLE)], style)
    return _create_sparkline(_LEGEND_KEY_WIDTH, line)


def _draw_reference_line(x: float) -> Markup:
    return create_polyline([(x, 0), (x, _HEIGHT)], Style(TEXT_COLOUR, line_width=1))


def _create_sparkline(width: int, *elements: Markup) -> Markup:
    return create_element(
        "svg", *elements, width=width, height=_HEIGHT, class_="sparkline", aria_hidden="true"
    )
