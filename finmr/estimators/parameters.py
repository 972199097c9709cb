"""Checks of the estimators' constructor parameters."""

from numbers import Integral
from typing import Any, Literal

from sklearn.utils import check_scalar

from finmr.support.errors import FinmrError
from finmr.support.threads import get_cpu_count


def check_number(
    value: Any,
    name: str,
    number_type: type,
    min_value: float | None = None,
    max_value: float = 2**31,
    include: Literal["both", "right"] = "both",
) -> None:
    """scikit-learn's `check_scalar`, except that it raises FinmrError and rejects NaN."""
    if value != value:
        raise FinmrError(f"{name} must be a number, not NaN.")
    try:
        check_scalar(
            value,
            name,
            number_type,
            min_val=min_value,
            max_val=max_value,
            include_boundaries=include,
        )
    except (TypeError, ValueError) as error:
        raise FinmrError(str(error)) from None


def resolve_thread_count(n_jobs: int | None, default: int = 1) -> int:
    """As in scikit-learn, -1 is every core and -2 all but one. None stands for `default`."""
    n_jobs = default if n_jobs is None else n_jobs
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise FinmrError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    return int(n_jobs if n_jobs > 0 else max(1, get_cpu_count() + 1 + n_jobs))
