"""The report's charts, drawn from the summary's fields."""

from typing import Any

from markupsafe import Markup

from finmr.models.registry import MODEL_NAMES
from finmr.report.charts.axes import Axis, TickFormat
from finmr.report.charts.heatmap import draw_heatmap
from finmr.report.charts.layout import draw_chart
from finmr.report.charts.marks import Band, Line, Mark
from finmr.report.charts.svg import (
    NEUTRAL_STYLE,
    REFERENCE_STYLE,
    SERIES_STYLES,
    Style,
    truncate_label,
)

Models = dict[str, dict[str, Any]]

_DIAGONAL = Line([(0, 0), (1, 1)], REFERENCE_STYLE)
_MAX_PERIOD_TICKS, _MAX_PERIOD_LABEL_LENGTH = 8, 14


def get_model_style(name: str) -> Style:
    """Return the style at the model's index in the registry, which is the same in every report."""
    return SERIES_STYLES[MODEL_NAMES.index(name) % len(SERIES_STYLES)]


def draw_redundancy(redundancy: dict[str, Any]) -> Markup:
    """Return the lower triangle of the matrix of pairwise SU, without its diagonal."""
    names = redundancy["features"]
    triangle = [row[:index] for index, row in enumerate(redundancy["su"])][1:]
    return draw_heatmap(
        "SU between pairs of features", names[1:], names[:-1], triangle, min_printed_magnitude=0.1
    )


def draw_subset_metric(
    subsets: list[dict[str, Any]], selected_count: int, metric: str, title: str
) -> Markup:
    points = [(subset["size"], subset[metric]) for subset in subsets]
    x_axis = Axis.from_values("Number of features", [0, points[-1][0]], "integer")
    y_axis = Axis.from_values(title, [value for _, value in points])
    marks = [
        Line([(selected_count, y_axis.start), (selected_count, y_axis.end)], REFERENCE_STYLE),
        Line(points, SERIES_STYLES[0], has_markers=True),
    ]
    return draw_chart(f"{title} by subset size", x_axis, y_axis, marks)


def draw_roc_curves(models: Models) -> Markup:
    curves = [Line(model["roc"], get_model_style(name)) for name, model in models.items()]
    axes = _create_rate_axis("False positive rate"), _create_rate_axis("True positive rate")
    return draw_chart("ROC curves", *axes, [_DIAGONAL, *curves])


def draw_precision_recall_curves(models: Models, event_rate: float) -> Markup:
    curves = [Line([(0, event_rate), (1, event_rate)], REFERENCE_STYLE)]
    curves += [
        Line(model["precision_recall"], get_model_style(name)) for name, model in models.items()
    ]
    max_precision = max(precision for curve in curves for _, precision in curve.points)
    axes = _create_rate_axis("Recall"), _create_rate_axis("Precision", max_precision)
    return draw_chart("Precision-recall curves", *axes, curves)


def draw_calibration_curves(models: Models) -> Markup:
    curves = []
    for name, model in models.items():
        points = [(decile["predicted"], decile["observed"]) for decile in model["deciles"]]
        curves.append(Line(points, get_model_style(name), has_markers=True))
    max_rate = max(max(point) for curve in curves for point in curve.points)
    x_axis = _create_rate_axis("Mean predicted probability", max_rate)
    y_axis = _create_rate_axis("Observed event rate", max_rate)
    diagonal = Line([(0, 0), (x_axis.end, y_axis.end)], REFERENCE_STYLE)
    return draw_chart("Calibration by decile", x_axis, y_axis, [diagonal, *curves])


def draw_gains_curves(models: Models) -> Markup:
    curves = []
    for name, model in models.items():
        recalls = [0, *(decile["risks_caught"] for decile in model["deciles"])]
        points = [(index / 10, recall) for index, recall in enumerate(recalls)]
        curves.append(Line(points, get_model_style(name)))
    axes = (
        _create_rate_axis("Rows, highest probability first"),
        _create_rate_axis("Events captured"),
    )
    return draw_chart("Cumulative gains", *axes, [_DIAGONAL, *curves])


def draw_auc_by_period(periods: list[dict[str, Any]], model_name: str) -> Markup:
    labels = [truncate_label(period["period"], _MAX_PERIOD_LABEL_LENGTH) for period in periods]
    x_axis = Axis.from_labels("Period", labels, max_tick_count=_MAX_PERIOD_TICKS)
    marks: list[Mark] = [Line([(x_axis.start, 0.5), (x_axis.end, 0.5)], REFERENCE_STYLE)]
    for partition, style in ("validation", NEUTRAL_STYLE), ("test", get_model_style(model_name)):
        scored = [
            (index, period)
            for index, period in enumerate(periods)
            if period["part"] == partition and period["auc"] is not None
        ]
        marks.append(Band([(index, *period["auc_interval"]) for index, period in scored], style))
        points = [(index, period["auc"]) for index, period in scored]
        marks.append(Line(points, style, has_markers=True))
    bounds = [bound for period in periods for bound in period["auc_interval"] or ()]
    y_axis = Axis.from_values("AUC", [0.5, *bounds])
    return draw_chart("AUC by period", x_axis, y_axis, marks, width=780)


def find_max_event_rate(bins: list[dict[str, Any]]) -> float:
    """The scale of a feature's bars. A tiny test bin may exceed it, and is then clipped."""
    return 1.2 * max(entry["event_count"] / entry["row_count"] for entry in bins)


def find_max_effect(bins: list[dict[str, Any]]) -> float:
    return max(abs(entry["effect"]) + 2 * entry["standard_error"] for entry in bins) or 1.0


def draw_curve(name: str, ranges: list[dict[str, Any]]) -> Markup:
    """Each range is one step along the axis, and is labelled by its lower edge."""
    labels = [entry["label"].partition(" to ")[0].removeprefix(">= ") for entry in ranges]
    x_axis = Axis.from_labels("", labels, max_tick_count=5)
    intervals = [
        (
            index,
            entry["effect"] - 2 * entry["standard_error"],
            entry["effect"] + 2 * entry["standard_error"],
        )
        for index, entry in enumerate(ranges)
    ]
    y_axis = Axis.from_values(
        "Log odds", [-0.2, 0.2, *(x for _, *bounds in intervals for x in bounds)]
    )
    style, points = get_model_style("additive"), [(i, x["effect"]) for i, x in enumerate(ranges)]
    marks: list[Mark] = [
        Line([(x_axis.start, 0), (x_axis.end, 0)], REFERENCE_STYLE),
        Band(intervals, style),
        Line(points, Style(style.colour), has_markers=len(points) < 13),
    ]
    return draw_chart(f"Effect of {name}", x_axis, y_axis, marks, height=190)


def draw_pair(names: list[str], table: dict[str, Any], all_tables: list[dict[str, Any]]) -> Markup:
    """All pairs share one colour scale."""
    limit = max(abs(x) for other in all_tables for row in other["effects"] for x in row)
    title, labels = f"Effect of {' and '.join(names)}", (table["rows"], table["columns"])
    return draw_heatmap(
        title, *labels, table["effects"], max_magnitude=limit or 1, is_positive_red=True
    )


def draw_strategy(
    rows: list[dict[str, Any]], key: str, title: str, tick_format: TickFormat
) -> Markup:
    points = [(row["approval_rate"], row[key]) for row in rows if row[key] is not None]
    y_axis = Axis.from_values(title, [0, *(value for _, value in points)], tick_format)
    rate = next(row["approval_rate"] for row in rows if row["is_stored"])
    marks = [
        Line([(rate, y_axis.start), (rate, y_axis.end)], REFERENCE_STYLE),
        Line(points, SERIES_STYLES[0], has_markers=True),
    ]
    return draw_chart(
        f"{title} by approval rate", _create_rate_axis("Approval rate"), y_axis, marks
    )


def _create_rate_axis(title: str, max_rate: float = 1) -> Axis:
    return Axis.from_values(title, [0, max_rate], "percent")
