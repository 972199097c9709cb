"""The population: which rows a model is about, and which of them are events."""

from dataclasses import dataclass, fields

from finmr.spec.options import check_option


@dataclass(frozen=True, kw_only=True)
class Population:
    """The options that define a population. A run stores them in summary.json.

    Attributes
    ----------
    positive, negative : the labels of events and of non-events. If both are given, rows with any
        other label are excluded.
    where : a SQL condition that each row must satisfy.
    outcome_window : the months for which a loan must have been observed on the date `as_of`.
    as_of : the date on which the labels were observed. By default, the table's latest date.
    """

    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    where: str | None = None
    outcome_window: int | None = None
    as_of: str | None = None

    def __post_init__(self) -> None:
        check_option(
            self.outcome_window is None or self.outcome_window in range(1, 1201),
            "--outcome-window must be a whole number of months from 1 to 1200.",
        )

    @property
    def population(self) -> Population:
        """These fields alone, where `self` is an instance of a subclass."""
        return Population(**{field.name: getattr(self, field.name) for field in fields(Population)})

    @property
    def has_observation_period(self) -> bool:
        return self.outcome_window is not None or self.as_of is not None
