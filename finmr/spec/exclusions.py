"""Why a column is not a feature."""

from dataclasses import dataclass
from enum import StrEnum


class DropReason(StrEnum):
    """A member's value is its label for users. summary.json stores its name in lower case."""

    EMPTY = "empty"
    CONSTANT = "constant"
    IDENTIFIER = "an id"
    ROW_NUMBER = "a row number"
    FREE_TEXT = "free text"
    PERSONAL_DATA = "personal data"
    PROTECTED = "a protected characteristic"
    CALENDAR_DATE = "a calendar date"
    AFTER_OUTCOME = "known only after the outcome"
    WEIGHT = "the weight"
    TIME_COLUMN = "the time column"
    DROPPED_BY_USER = "named in --drop"
    NOT_STORED = "the stored loans do not have it"
    IRRELEVANT = "irrelevant"
    NOT_A_CANDIDATE = "not among the most relevant"
    REDUNDANT = "redundant"
    NO_R2_GAIN = "adds nothing to R²"
    PAST_BUDGET = "beyond --max-features"
    NO_AUC_GAIN = "adds no validation AUC"
    NO_LIKELIHOOD_GAIN = "gains too little log likelihood"
    WRONG_SIGN = "its coefficient would have the wrong sign"


# A valid feature can be excluded for these reasons, so users are told how to include it.
SAFEGUARD_REASONS = (
    DropReason.AFTER_OUTCOME,
    DropReason.PROTECTED,
    DropReason.PERSONAL_DATA,
    DropReason.CALENDAR_DATE,
)


@dataclass(frozen=True)
class Exclusion:
    """`detail` gives the figures behind `reason` for one column."""

    reason: DropReason
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else str(self.reason)
