"""Group times into periods for a report."""

import numpy as np

from finmr.tables.names import format_number

MAX_PERIODS = 16


def assign_periods(times: np.ndarray, are_dates: bool) -> tuple[list[str], np.ndarray]:
    """The periods' names in order, and each row's index among them.

    Dates are grouped by the finest calendar unit that gives at most `MAX_PERIODS`.
    """
    if not are_dates:
        starts = np.unique(times)
        is_exact = len(starts) <= MAX_PERIODS
        if not is_exact:
            starts = np.unique(np.quantile(times, np.arange(10) / 10, method="lower"))
        names = [("" if is_exact else "from ") + format_number(start) for start in starts]
        return names, np.searchsorted(starts, times, side="right") - 1
    days = np.floor(times).astype(np.int64).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    quarters = (months.astype(int) // 3 * 3).astype("datetime64[M]")
    units = {"day": days, "month": months, "quarter": quarters}
    if (days == months).all():
        del units["day"]
    unit = next((u for u, starts in units.items() if len(np.unique(starts)) <= MAX_PERIODS), "year")
    starts, indices = np.unique(units.get(unit, days.astype("datetime64[Y]")), return_inverse=True)
    if unit == "quarter":
        return [f"{str(start)[:4]} Q{start.astype(int) % 12 // 3 + 1}" for start in starts], indices
    return list(map(str, starts)), indices
