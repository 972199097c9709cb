"""The marks that `draw_chart` layers on a pair of axes. Coordinates are in the axes' units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from markupsafe import Markup

from finmr.report.charts.axes import AxisScale
from finmr.report.charts.svg import (
    Style,
    create_element,
    create_polyline,
    create_text,
    format_points,
)

type Point = Sequence[float]

_BAR_GROUP_HEIGHT = 0.8  # as a fraction of the distance between two categories


class Mark(Protocol):
    def draw_elements(self, x_scale: AxisScale, y_scale: AxisScale) -> Markup: ...


@dataclass(frozen=True)
class Points:
    """A dot at each (x, y), with one colour for each."""

    points: Sequence[Point]
    colours: Sequence[str]
    radius: float = 3

    def draw_elements(self, x_scale: AxisScale, y_scale: AxisScale) -> Markup:
        return Markup().join(
            create_element("circle", cx=x_scale(x), cy=y_scale(y), r=self.radius, fill=colour)
            for (x, y), colour in zip(self.points, self.colours, strict=True)
        )


@dataclass(frozen=True)
class Line:
    """A line through each (x, y)."""

    points: Sequence[Point]
    style: Style
    has_markers: bool = False

    def draw_elements(self, x_scale: AxisScale, y_scale: AxisScale) -> Markup:
        line = create_polyline(((x_scale(x), y_scale(y)) for x, y in self.points), self.style)
        if not self.has_markers:
            return line
        markers = Points(self.points, [self.style.colour] * len(self.points))
        return line + markers.draw_elements(x_scale, y_scale)


@dataclass(frozen=True)
class Band:
    """An uncertainty band through each (x, low, high). A single interval is a vertical stroke."""

    intervals: Sequence[Point]
    style: Style

    def draw_elements(self, x_scale: AxisScale, y_scale: AxisScale) -> Markup:
        lower_edge = [(x_scale(x), y_scale(low)) for x, low, _ in self.intervals]
        upper_edge = [(x_scale(x), y_scale(high)) for x, _, high in reversed(self.intervals)]
        return create_element(
            "polygon",
            points=format_points(lower_edge + upper_edge),
            fill=self.style.colour,
            stroke=self.style.colour,
            stroke_width=6 if len(self.intervals) == 1 else 0,
            opacity=0.2,
        )


@dataclass(frozen=True)
class Bars:
    """A horizontal bar from zero for each category of a y axis from `Axis.from_labels`.

    For grouped bars, add one `Bars` for each series, with its `series_index` of `series_count`.
    """

    values: Sequence[float]
    colours: Sequence[str]
    labels: Sequence[str] = ()
    series_index: int = 0
    series_count: int = 1

    def draw_elements(self, x_scale: AxisScale, y_scale: AxisScale) -> Markup:
        thickness = _BAR_GROUP_HEIGHT / self.series_count
        offset = self.series_index * thickness - _BAR_GROUP_HEIGHT / 2
        elements = []
        for i, (value, colour) in enumerate(zip(self.values, self.colours, strict=True)):
            left, right = sorted((x_scale(0), x_scale(value)))
            top, bottom = sorted((y_scale(i + offset), y_scale(i + offset + thickness)))
            elements.append(
                create_element(
                    "rect", x=left, y=top, width=right - left, height=bottom - top, fill=colour
                )
            )
            if self.labels:
                elements.append(create_text(self.labels[i], right + 4, (top + bottom) / 2))
        return Markup().join(elements)
