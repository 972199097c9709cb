"""The options for deciding with a model, and for reviewing those decisions."""

import math
from dataclasses import dataclass

from finmr.spec.options import check_option


@dataclass(frozen=True, kw_only=True)
class ReviewOptions:
    """`benchmark` is a column of scores, or the directory of an earlier run."""

    segment: str | None = None
    protected: tuple[str, ...] = ()
    benchmark: str | None = None
    exposure: str | None = None
    loss_rate: float | None = None
    margin: float | None = None

    def __post_init__(self) -> None:
        check_option(
            len({value is None for value in (self.exposure, self.loss_rate, self.margin)}) == 1,
            "Give all of --exposure, --loss-rate and --margin, or none.",
        )
        check_option(
            0 <= (self.loss_rate or 0) <= 1 and 0 <= (self.margin or 0) < math.inf,
            "--loss-rate and --margin are fractions of the exposure, such as 0.45 and 0.08.",
        )
