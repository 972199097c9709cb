"""SVG elements, series styles and image files.

Styles are presentation attributes, so a chart needs no style sheet and complies with the report's
content security policy. All text is escaped.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup, escape
lazy import vl_convert

from finmr.support.errors import FinmrError
from finmr.support.files import write_atomically

TEXT_COLOUR, MUTED_TEXT_COLOUR, GRID_COLOUR = "#1c2430", "#586272", "#e8ebef"
CHARACTER_WIDTH = 6.5  # approximate, in pixels
_FONT_FAMILY = "system-ui, Liberation Sans, Arial, sans-serif"
_MAX_LABEL_LENGTH = 30


@dataclass(frozen=True)
class Style:
    """The appearance of one series. `dashes` is an SVG `stroke-dasharray`."""

    colour: str
    dashes: str = "none"
    line_width: float = 2


NEUTRAL_STYLE = Style("#7d8ea3")
REFERENCE_STYLE = Style(MUTED_TEXT_COLOUR, "4 4", line_width=1)
# Okabe and Ito's colours. The dash patterns distinguish the series in greyscale.
SERIES_STYLES = (
    Style("#0072b2"),
    Style("#e69f00", "7 3"),
    Style("#cc79a7", "2 2"),
    Style("#009e73", "14 3"),
    Style("#d55e00", "8 2 2 2"),
    Style("#56b4e9", "4 2"),
    Style("#000000", "12 2 2 2 2 2"),
)


def create_element(name: str, *children: str, **attributes: object) -> Markup:
    """Return an element. The keywords `class_` and `text_anchor` become class and text-anchor."""
    markup = ""
    for key, value in attributes.items():
        text = round(value, 2) if isinstance(value, float) else escape(value)
        markup += f' {key.strip("_").replace("_", "-")}="{text}"'
    return Markup(f"<{name}{markup}>{Markup().join(children)}</{name}>")


def create_text(
    text: str, x: float, y: float, anchor: str = "start", **attributes: object
) -> Markup:
    """Return a text element that is vertically centred on `y`."""
    return create_element("text", text, x=x, y=y + 4, text_anchor=anchor, **attributes)


def create_polyline(pixels: Iterable[Sequence[float]], style: Style) -> Markup:
    return create_element(
        "polyline",
        points=format_points(pixels),
        fill="none",
        stroke=style.colour,
        stroke_width=style.line_width,
        stroke_dasharray=style.dashes,
        stroke_linejoin="round",
    )


def create_chart(title: str, width: float, height: float, elements: Iterable[Markup]) -> Markup:
    """Return the root element. `title` is the chart's accessible name."""
    return create_element(
        "svg",
        *elements,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:g} {height:g}",
        width=width,
        height=height,
        font_family=_FONT_FAMILY,
        font_size=11,
        fill=MUTED_TEXT_COLOUR,
        class_="chart",
        role="img",
        aria_label=title,
    )


def format_points(pixels: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)


def truncate_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Elide the middle of `text`, because long names often differ only in their suffix.

    Non-printable characters, some of which XML forbids, become spaces.
    """
    text = "".join(character if character.isprintable() else " " for character in text)
    half_length = (max_length - 1) // 2
    return text if len(text) <= max_length else f"{text[:half_length]}…{text[-half_length:]}"


def save_chart(chart: Markup, path: Path) -> None:
    """Write `chart` atomically, in the format that the suffix of `path` names."""
    match path.suffix.lower():
        case ".svg":
            content = chart.encode()
        case ".png":
            content = vl_convert.svg_to_png(str(chart), scale=1.5)
        case ".pdf":
            content = vl_convert.svg_to_pdf(str(chart))
        case _:
            raise FinmrError(
                f"Cannot write a plot to {path}: its name must end in .png, .svg or .pdf."
            )
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
