"""Complete charts: the grid, the tick labels and the titles around the data."""

from collections.abc import Sequence

from markupsafe import Markup

from finmr.report.charts.axes import Axis
from finmr.report.charts.marks import Mark, Point, Points
from finmr.report.charts.svg import (
    CHARACTER_WIDTH,
    GRID_COLOUR,
    TEXT_COLOUR,
    Style,
    create_chart,
    create_element,
    create_polyline,
    create_text,
)

_RIGHT_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 24, 10, 42
_GRID_STYLE = Style(GRID_COLOUR, line_width=1)
_DEPTH_FRACTION = 0.25  # of a 3D chart's size that the receding axis spans


def draw_chart(
    title: str,
    x_axis: Axis,
    y_axis: Axis,
    marks: Sequence[Mark],
    width: int = 380,
    height: int = 260,
) -> Markup:
    """Return a chart of `marks`, with later marks on top."""
    left, right, bottom = (
        _compute_left_margin(y_axis),
        width - _RIGHT_MARGIN,
        height - _BOTTOM_MARGIN,
    )
    x_scale, y_scale = x_axis.create_scale(left, right), y_axis.create_scale(bottom, _TOP_MARGIN)
    elements = []
    for value, label in y_axis.ticks:
        y = y_scale(value)
        if x_axis.ticks:
            elements.append(create_polyline([(left, y), (right, y)], _GRID_STYLE))
        elements.append(create_text(label, left - 6, y, "end"))
    for value, label in x_axis.ticks:
        x = x_scale(value)
        elements.append(create_polyline([(x, _TOP_MARGIN), (x, bottom + 3)], _GRID_STYLE))
        elements.append(create_text(label, x, bottom + 12, "middle"))
    elements.append(_draw_axis_title(x_axis, (left + right) / 2, height - 10))
    elements.append(_draw_axis_title(y_axis, 7, (_TOP_MARGIN + bottom) / 2, angle=-90))
    elements += [mark.draw_elements(x_scale, y_scale) for mark in marks]
    return create_chart(title, width, height, elements)


def draw_3d_scatter_chart(
    title: str, axes: Sequence[Axis], points: Points, width: int, height: int
) -> Markup:
    """Return an oblique projection of (x, y, z) points, in which y recedes and z is vertical."""
    x_axis, y_axis, z_axis = axes
    left, bottom = _compute_left_margin(z_axis), height - _BOTTOM_MARGIN
    box_width, box_height = width - left - _compute_left_margin(y_axis), bottom - _TOP_MARGIN
    scales = [axis.create_scale(0, 1) for axis in axes]

    def project_point(x: float, y: float, z: float) -> Point:
        """Map a point of the unit cube to pixels."""
        depth, front = _DEPTH_FRACTION * y, 1 - _DEPTH_FRACTION
        return left + box_width * (front * x + depth), bottom - box_height * (front * z + depth)

    def draw_grid_line(*corners: Point) -> Markup:
        return create_polyline([project_point(*corner) for corner in corners], _GRID_STYLE)

    elements = []
    for value, label in x_axis.ticks:
        x = scales[0](value)
        elements.append(draw_grid_line((x, 0, 0), (x, 1, 0), (x, 1, 1)))
        elements.append(create_text(label, project_point(x, 0, 0)[0], bottom + 14, "middle"))
    for value, label in y_axis.ticks:
        y = scales[1](value)
        label_x, label_y = project_point(1, y, 0)
        elements.append(draw_grid_line((1, y, 0), (0, y, 0), (0, y, 1)))
        elements.append(create_text(label, label_x + 10, label_y))
    for value, label in z_axis.ticks:
        z = scales[2](value)
        elements.append(draw_grid_line((0, 0, z), (0, 1, z), (1, 1, z)))
        elements.append(create_text(label, left - 6, project_point(0, 0, z)[1], "end"))
    elements.append(_draw_axis_title(x_axis, project_point(0.5, 0, 0)[0], height - 10))
    elements.append(_draw_axis_title(y_axis, project_point(1, 0.75, 0)[0], bottom))
    elements.append(_draw_axis_title(z_axis, 7, project_point(0, 0, 0.5)[1], angle=-90))
    pixels = [
        project_point(*(scale(value) for scale, value in zip(scales, point, strict=True)))
        for point in points.points
    ]
    elements.append(Points(pixels, points.colours, points.radius).draw_elements(float, float))
    return create_chart(title, width, height, elements)


def _compute_left_margin(axis: Axis) -> float:
    """Return the width in pixels that the title and the tick labels of a vertical `axis` need."""
    return 26 + CHARACTER_WIDTH * max((len(label) for _, label in axis.ticks), default=0)


def _draw_axis_title(axis: Axis, x: float, y: float, angle: int = 0) -> Markup:
    text = create_text(axis.title, 0, 0, "middle", fill=TEXT_COLOUR)
    return create_element("g", text, transform=f"translate({x:.1f} {y:.1f}) rotate({angle})")
