"""What the modeller prescribes for one feature."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from finmr.support.errors import FinmrError

type Direction = Literal["increasing", "decreasing", "none"]

DIRECTION_SIGNS: dict[Direction | None, int] = {
    "increasing": 1,
    "decreasing": -1,
    "none": 0,
    None: 0,
}
MAX_EDGES = 100


@dataclass(frozen=True, kw_only=True)
class FeatureSpec:
    """A field that is left at its default is decided from the data.

    Attributes
    ----------
    special : values that are binned separately from ordered ones, in addition to those that are
        detected. Nothing is detected if `edges` is given.
    monotone : the direction of the event rate as the number grows. "none" allows any shape.
    direction : as `monotone`, for the scorecard alone.
    edges : the scorecard's edges. A bin includes its lower edge.
    groups : the scorecard's bins of several members. A member is a level, a special value,
        "(missing)", "(other)" or the label of a range. Levels in no group count as "(other)".
    force : whether the scorecard and the additive model must use the feature.
    reason : the text that replaces the column's name in the text of a reason.
    """

    special: tuple[str, ...] = ()
    monotone: Direction | None = None
    direction: Direction | None = None
    edges: tuple[float, ...] | None = None
    groups: tuple[tuple[str, ...], ...] | None = None
    force: bool = False
    reason: str | None = None

    def __post_init__(self) -> None:
        if self.monotone not in DIRECTION_SIGNS:
            raise FinmrError(
                f"monotone must be increasing, decreasing or none, not {self.monotone!r}."
            )
        edges = (-math.inf, *(self.edges or ()), math.inf)
        if len(edges) > MAX_EDGES + 2 or not all(low < high for low, high in pairwise(edges)):
            raise FinmrError(
                f"edges must be at most {MAX_EDGES} finite numbers in increasing order."
            )
        members = [member for group in self.groups or () for member in group]
        for member in members:
            if members.count(member) > 1:
                raise FinmrError(f"groups names {member!r} twice. Keep it in one group.")

    @property
    def scorecard_direction(self) -> Direction | None:
        return self.monotone or self.direction


DEFAULT_FEATURE_SPEC = FeatureSpec()
