"""Axes: their limits, their ticks, and the mapping from values to pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from finmr.report.charts.svg import truncate_label

type AxisScale = Callable[[float], float]
type TickFormat = Literal["decimal", "integer", "percent"]

_INTERVAL_COUNT = 5
_TOLERANCE = 1e-9
_MIN_RELATIVE_STEP = 1e-4  # of the largest magnitude, so that labels have at most six digits


@dataclass(frozen=True)
class Axis:
    """`start` is the value at the left or bottom end. A tick is a value and its label."""

    title: str
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()

    @staticmethod
    def from_values(
        title: str, values: Sequence[float], tick_format: TickFormat = "decimal"
    ) -> Axis:
        """Return an axis that covers the finite `values`, with a step of 1, 2 or 5 times 10**n."""
        low, high = min(values), max(values)
        min_step = max(
            (high - low) / _INTERVAL_COUNT,
            max(abs(low), abs(high)) * _MIN_RELATIVE_STEP or 0.1,
            1 if tick_format == "integer" else 1e-300,
        )
        power = 10.0 ** math.floor(math.log10(min_step))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= min_step * (1 - _TOLERANCE))
        first, last = math.floor(low / step + _TOLERANCE), math.ceil(high / step - _TOLERANCE)
        if first == last:
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        ticks = [
            (i * step, _format_tick(i * step, step, tick_format)) for i in range(first, last + 1)
        ]
        return Axis(title, first * step, last * step, ticks)

    @staticmethod
    def from_labels(
        title: str,
        labels: Sequence[str],
        *,
        max_tick_count: int | None = None,
        reverse: bool = False,
    ) -> Axis:
        """Return an axis with `labels[i]` at value `i`. `reverse` puts the first label on top."""
        stride = math.ceil(len(labels) / max_tick_count) if max_tick_count else 1
        ticks = [(i, truncate_label(label)) for i, label in enumerate(labels)][::stride]
        start, end = sorted((-0.5, len(labels) - 0.5), reverse=reverse)
        return Axis(title, start, end, ticks)

    def create_scale(self, start_pixel: float, end_pixel: float) -> AxisScale:
        pixel_span, value_span = end_pixel - start_pixel, self.end - self.start
        return lambda value: start_pixel + pixel_span * ((value - self.start) / value_span)


def _format_tick(value: float, step: float, tick_format: TickFormat) -> str:
    if tick_format == "percent":
        return _format_tick(100 * value, 100 * step, "decimal") + "%"
    if not 1e-6 <= step <= 1e7:
        return f"{value:g}"
    return f"{value:,.{max(0, -math.floor(math.log10(step) + _TOLERANCE))}f}"
