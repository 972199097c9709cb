"""The portfolio plot: loans in feature space, coloured by rating, beside the counts by rating."""

import colorsys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup

from finmr.portfolio.settings import ModelSettings
from finmr.report.charts.axes import Axis
from finmr.report.charts.layout import draw_3d_scatter_chart, draw_chart
from finmr.report.charts.marks import Bars, Points
from finmr.report.charts.svg import (
    SERIES_STYLES,
    TEXT_COLOUR,
    create_chart,
    create_element,
    create_text,
    save_chart,
    truncate_label,
)

MAX_POINTS = 5_000
_SCATTER_WIDTH, _BAR_CHART_WIDTH = 600, 420
_TITLE_HEIGHT, _PANEL_HEIGHT, _MAX_PANEL_HEIGHT, _BAR_HEIGHT = 36, 420, 3_200, 18
_MAX_COORDINATE = 1e300  # so that the span of an axis cannot overflow


def save_plot(
    path: Path, settings: ModelSettings, counts: dict[str, int], rows: Sequence[tuple[bytes, str]]
) -> None:
    """Plot `counts`, and the loans in `rows` over the three heaviest numeric features.

    Each of `rows` is a loan's packed features and its rating.
    """
    features, ratings = settings.features, [rating for _, rating in rows]
    ranked = dict.fromkeys([*settings.selected_features, *features.numeric])
    colours = dict(zip(counts, _get_colours(len(counts)), strict=True))
    height = min(max(_BAR_HEIGHT * (len(counts) + 3), _PANEL_HEIGHT), _MAX_PANEL_HEIGHT)
    panels = [("Loans by rating", _BAR_CHART_WIDTH, _draw_counts(counts, colours, height))]
    if names := [name for name in ranked if name in features.numeric][:3]:
        numbers = features.unpack_records([record for record, _ in rows]).numbers
        coordinates = numbers[:, list(map(features.numeric.index, names))]
        is_complete = ~np.isnan(coordinates).any(axis=1)
        point_colours = [colours[ratings[index]] for index in np.flatnonzero(is_complete).tolist()]
        title = f"{len(point_colours):,} of {sum(counts.values()):,} loans"
        scatter = _draw_loans(title, names, coordinates[is_complete], point_colours)
        panels.insert(0, (title, _SCATTER_WIDTH, scatter))
    elements, left = [create_element("rect", width="100%", height="100%", fill="#fff")], 0
    for title, width, panel in panels:
        elements.append(
            create_text(title, left + width / 2, 18, "middle", fill=TEXT_COLOUR, font_size=14)
        )
        elements.append(create_element("g", panel, transform=f"translate({left} {_TITLE_HEIGHT})"))
        left += width
    save_chart(create_chart("Portfolio", left, _TITLE_HEIGHT + height, elements), path)


def _get_colours(count: int) -> list[str]:
    """Return the series colours if there are enough, or else `count` hues from blue to red."""
    if count <= len(SERIES_STYLES):
        return [style.colour for style in SERIES_STYLES[:count]]
    channels = (colorsys.hsv_to_rgb(hue, 0.85, 215) for hue in np.linspace(0.72, 0, count))
    return ["#" + bytes(map(round, rgb)).hex() for rgb in channels]


def _draw_loans(
    title: str, names: Sequence[str], coordinates: np.ndarray, colours: Sequence[str]
) -> Markup:
    """Return a scatter chart of `coordinates`, which has one to three columns."""
    coordinates = coordinates.clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    axes = [
        Axis.from_values(truncate_label(name), column or [0])
        for name, column in zip(names, coordinates.T.tolist(), strict=True)
    ]
    if len(names) == 1:
        jitter = np.random.default_rng(0).random(len(coordinates))
        coordinates = np.column_stack([coordinates, jitter])
        axes.append(Axis("", 0, 1))
    points = Points(coordinates.tolist(), colours, radius=2.2)
    if len(names) == 3:
        return draw_3d_scatter_chart(title, axes, points, _SCATTER_WIDTH, _PANEL_HEIGHT)
    return draw_chart(title, axes[0], axes[1], [points], _SCATTER_WIDTH, _PANEL_HEIGHT)


def _draw_counts(counts: dict[str, int], colours: dict[str, str], height: int) -> Markup:
    total = max(1, sum(counts.values()))
    labels = [f"{count:,} ({count / total:.1%})" for count in counts.values()]
    x_axis = Axis("", 0, 1.6 * max(1, *counts.values()))  # with room for the labels
    y_axis = Axis.from_labels("", list(counts), reverse=True)
    bars = Bars(list(counts.values()), list(colours.values()), labels)
    return draw_chart("Loans by rating", x_axis, y_axis, [bars], _BAR_CHART_WIDTH, height)
