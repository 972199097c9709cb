from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.report.charts.axes import Axis
from finmr.report.charts.heatmap import draw_heatmap
from finmr.report.charts.layout import draw_3d_scatter_chart, draw_chart
from finmr.report.charts.marks import Band, Bars, Line, Points
from finmr.report.charts.sparklines import draw_bar
from finmr.report.charts.svg import NEUTRAL_STYLE, save_chart
from finmr.support.errors import FinmrError

AXIS = Axis("<x>", 0, 2, [(1, "1")])


def find_elements(markup, tag):
    return ElementTree.fromstring(f"<root>{markup}</root>").findall(f".//{{*}}{tag}")


def get_numbers(element, *attributes):
    return [float(element.get(attribute)) for attribute in attributes]


def get_vertices(element):
    return [tuple(map(float, pair.split(","))) for pair in element.get("points").split()]


@given(
    st.lists(st.floats(-1e300, 1e300), min_size=1),
    st.sampled_from(["decimal", "percent", "integer"]),
)
def test_axis_covers_its_values_with_accurate_distinct_labels(values, tick_format):
    axis = Axis.from_values("", values, tick_format)
    tolerance = 1e-8 * (axis.end - axis.start)
    assert axis.start - tolerance <= min(values) <= max(values) <= axis.end + tolerance
    assert 2 <= len(axis.ticks) == len({label for _, label in axis.ticks}) <= 7
    for value, label in axis.ticks:
        actual = float(label.replace(",", "").rstrip("%")) / (100 if "%" in label else 1)
        assert actual == pytest.approx(value, abs=tolerance)


def test_point_is_drawn_where_its_grid_lines_cross():
    chart = draw_chart('"', AXIS, AXIS, [Line([(1, 1)], NEUTRAL_STYLE, has_markers=True)])
    horizontal, vertical, _ = map(get_vertices, find_elements(chart, "polyline"))
    (dot,) = find_elements(chart, "circle")
    expected = [vertical[0][0], horizontal[0][1]]
    assert get_numbers(dot, "cx", "cy") == pytest.approx(expected, abs=0.06)


def test_3d_points_on_the_walls_lie_on_their_grid_lines():
    points = Points([(1, 0, 0), (2, 1, 0), (0, 0, 1)], ["red"] * 3)
    chart = draw_3d_scatter_chart("", [AXIS] * 3, points, 600, 400)
    dots, grid_lines = find_elements(chart, "circle"), find_elements(chart, "polyline")
    for dot, grid_line in zip(dots, grid_lines, strict=True):
        assert get_numbers(dot, "cx", "cy") == pytest.approx(get_vertices(grid_line)[0], abs=0.06)


def test_band_follows_the_lower_bounds_and_returns_along_the_upper_bounds():
    band = Band([(0, 1, 2), (5, 3, 4)], NEUTRAL_STYLE).draw_elements(float, float)
    assert get_vertices(find_elements(band, "polygon")[0]) == [(0, 1), (5, 3), (5, 4), (0, 2)]


@pytest.mark.parametrize(("series_index", "top"), [(0, -0.4), (1, 0)])
def test_grouped_bars_start_at_zero_and_do_not_overlap(series_index, top):
    bars = Bars([3, -2], ["red"] * 2, series_index=series_index, series_count=2)
    rectangles = find_elements(bars.draw_elements(float, float), "rect")
    actual = [get_numbers(rectangle, "x", "width", "y", "height") for rectangle in rectangles]
    assert actual == [[0, 3, top, 0.4], [-2, 2, top + 1, 0.4]]


def test_heatmap_shades_by_magnitude_and_sign_and_prints_large_values():
    chart = draw_heatmap("", ["<a>", "b\0"], "xy", [[0.01], [0.5, -0.5]], min_printed_magnitude=0.1)
    tooltips = [title.text for title in find_elements(chart, "title")]
    assert tooltips == ["<a> and x: 0.01", "b  and x: 0.50", "b  and y: -0.50"]
    small, positive, negative = (cell.attrib for cell in find_elements(chart, "rect"))
    assert small["opacity"] < positive["opacity"] == negative["opacity"]
    assert small["fill"] == positive["fill"] != negative["fill"]
    texts = {text.text for text in find_elements(chart, "text")}
    assert texts == {"<a>", "b ", "x", "y", "0.50", "-0.50"}


@pytest.mark.parametrize(
    ("value", "max_value", "expected_width"), [(1, 4, 25), (-1, 4, 0), (0, 0, 0), (-1, -1, 0)]
)
def test_sparkline_bar_is_proportional_to_its_value(value, max_value, expected_width):
    (rectangle,) = find_elements(draw_bar(value, max_value, width=101), "rect")
    assert get_numbers(rectangle, "width") == [expected_width]


@pytest.mark.parametrize(
    ("name", "signature"), [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_chart_is_saved_in_the_format_of_the_suffix(tmp_path, name, signature):
    save_chart(draw_chart("", AXIS, AXIS, []), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(signature)


def test_unknown_suffix_is_rejected(tmp_path):
    with pytest.raises(FinmrError, match=r"must end in \.png, \.svg or \.pdf"):
        save_chart(draw_chart("", AXIS, AXIS, []), tmp_path / "a.gif")
    assert list(tmp_path.iterdir()) == []
