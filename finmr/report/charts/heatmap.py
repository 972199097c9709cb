"""Heat maps: a matrix of shaded cells with row and column labels."""

import math
from collections.abc import Sequence

from markupsafe import Markup

from finmr.report.charts.svg import (
    CHARACTER_WIDTH,
    TEXT_COLOUR,
    create_chart,
    create_element,
    create_text,
    truncate_label,
)

_BLUE, _RED = "#1f3a5f", "#b34700"
_LABEL_ANGLE = 45


def draw_heatmap(
    title: str,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    values: Sequence[Sequence[float]],
    *,
    max_magnitude: float = 1,
    min_printed_magnitude: float = 0,
    decimal_places: int = 2,
    is_positive_red: bool = False,
) -> Markup:
    """Return a heat map whose hue shows each value's sign, and whose opacity shows its magnitude.

    A row of `values` may be shorter than `column_labels`, as in a triangular matrix. Every cell
    has a tooltip, and cells that round to at least `min_printed_magnitude` also print their value.
    """
    rows, columns = ([*map(truncate_label, labels)] for labels in (row_labels, column_labels))
    cell_width, cell_height = (23, 17) if len(columns) > 20 else (32, 22)
    column_label_extent = _estimate_width(columns) * math.sin(math.radians(_LABEL_ANGLE))
    left, bottom = max(_estimate_width(rows), column_label_extent) + 6, cell_height * len(rows)
    elements = []
    for i, (row_label, row) in enumerate(zip(rows, values, strict=True)):
        y = (i + 0.5) * cell_height
        elements.append(create_text(row_label, left - 6, y, "end", fill=TEXT_COLOUR))
        for j, value in enumerate(row):
            text, intensity = f"{value:z.{decimal_places}f}", min(abs(value) / max_magnitude, 1)
            cell = [
                create_element("title", f"{row_label} and {columns[j]}: {text}"),
                create_element(
                    "rect",
                    x=left + j * cell_width,
                    y=i * cell_height,
                    width=cell_width - 1,
                    height=cell_height - 1,
                    fill=_RED if (value > 0 if is_positive_red else value < 0) else _BLUE,
                    opacity=0.04 + 0.96 * math.sqrt(intensity),
                ),
            ]
            if abs(float(text)) >= min_printed_magnitude:
                x, colour = left + (j + 0.5) * cell_width, "#fff" if intensity > 0.4 else "#000"
                cell.append(create_text(text, x, y - 1, "middle", fill=colour, font_size=9))
            elements.append(create_element("g", *cell))
    for j, label in enumerate(columns):
        x, y = left + (j + 0.5) * cell_width, bottom + 6
        rotation = f"rotate({-_LABEL_ANGLE} {x:.1f} {y})"
        elements.append(create_text(label, x, y, "end", fill=TEXT_COLOUR, transform=rotation))
    width, height = left + cell_width * len(columns), bottom + column_label_extent + 16
    return create_chart(title, math.ceil(width), math.ceil(height), elements)


def _estimate_width(labels: Sequence[str]) -> float:
    return CHARACTER_WIDTH * max(map(len, labels), default=0)
