"""The scale on which a score is given in points. More points mean a lower risk."""

import math
from dataclasses import dataclass

from finmr.support.errors import FinmrError


@dataclass(frozen=True)
class ScorecardScaling:
    """`base_score` stands for `base_odds` non-events to one event."""

    base_score: float = 600.0
    base_odds: float = 50.0
    points_to_double: float = 20.0

    def __post_init__(self) -> None:
        if not (0 < self.base_odds < math.inf and 0 < self.points_to_double < math.inf):
            raise FinmrError("The base odds and the points to double the odds must be above 0.")
        if not math.isfinite(self.base_score):
            raise FinmrError(f"The base score must be a finite number, not {self.base_score}.")

    @property
    def points_per_log_odds(self) -> float:
        return self.points_to_double / math.log(2)

    @property
    def even_odds_points(self) -> float:
        """The score at which the event has a probability of one half."""
        return self.base_score - self.points_per_log_odds * math.log(self.base_odds)

    def convert_to_points(self, log_odds: float) -> float:
        return self.even_odds_points - self.points_per_log_odds * log_odds
