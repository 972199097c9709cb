"""The values that `Portfolio`'s methods return."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from finmr.portfolio.features import unpack_rows
from finmr.portfolio.settings import ModelSettings


@dataclass(frozen=True)
class Transition:
    before: str | None  # None for added loans
    after: str | None  # None for removed loans
    loan_count: int


@dataclass(frozen=True)
class UpdateResult:
    """The effect of one `add`, `remove` or `retrain`."""

    action: str
    ratings: tuple[str, ...]  # the portfolio's, then any that `retrain` retired
    transitions: tuple[Transition, ...]
    skipped: int  # loans that `add` found unchanged, or ids that `remove` did not find
    notes: dict[str, int]  # counts of skipped total lines, substituted cells and tied votes
    time: datetime

    @property
    def added(self) -> int:
        return sum(item.loan_count for item in self.transitions if item.before is None)

    @property
    def removed(self) -> int:
        return sum(item.loan_count for item in self.transitions if item.after is None)

    @property
    def rerated(self) -> int:
        return sum(self.migration.values())

    @property
    def migration(self) -> dict[tuple[str, str], int]:
        """The number of loans that were rated again, by rating before and after."""
        return {
            (item.before, item.after): item.loan_count
            for item in self.transitions
            if item.before is not None and item.after is not None
        }

    @property
    def net_change(self) -> Counter[str]:
        change = Counter[str]()
        for item in self.transitions:
            if item.before is not None:
                change[item.before] -= item.loan_count
            if item.after is not None:
                change[item.after] += item.loan_count
        return change


@dataclass(frozen=True)
class PortfolioSummary:
    counts: dict[str, int]
    settings: ModelSettings
    last_update: UpdateResult | None  # the last one that changed the portfolio

    @property
    def loan_count(self) -> int:
        return sum(self.counts.values())

    @property
    def shares(self) -> dict[str, float]:
        total = max(1, self.loan_count)
        return {rating: count / total for rating, count in self.counts.items()}


@dataclass(frozen=True)
class Loan:
    id: str
    features: dict[str, float | str | None]  # None where missing
    rating: str
    probabilities: dict[str, float]  # `rating` first, then in decreasing order

    @staticmethod
    def from_row(
        settings: ModelSettings, id: str, record: bytes, rating: str, probability_record: bytes
    ) -> Loan:
        values = settings.features.unpack_records([record])
        cells = [None if math.isnan(number) else number for number in values.numbers[0].tolist()]
        cells += [category or None for category in values.categories[0]]
        probabilities = unpack_rows([probability_record], len(settings.ratings))[0].tolist()
        ranked = sorted(
            zip(settings.ratings, probabilities, strict=True),
            key=lambda pair: (-pair[1], pair[0] != rating),
        )
        features = dict(zip(settings.features.names, cells, strict=True))
        return Loan(id, features, rating, dict(ranked))
