"""What the linear models share: their design, and a score that is a sum."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from finmr.linear.design import Design, DesignTerm
from finmr.linear.solver import AnyFit
from finmr.models.predictor import IterativePredictor
from finmr.models.training_data import TrainingData


class StoredLinear(msgspec.Struct):
    intercept: float
    effects: list[np.ndarray]
    slopes: list[float]


@dataclass(frozen=True)
class LinearPredictor(IterativePredictor):
    """`intercept`, plus for each feature its code's effect and its slope times its value."""

    STORED_FORM: ClassVar[type[StoredLinear]] = StoredLinear

    intercept: float
    effects: list[np.ndarray]
    slopes: list[float]

    @classmethod
    def build_design(cls, data: TrainingData) -> Design:
        if data.options.transform == "woe":
            terms = map(DesignTerm.from_woe, data.binned_features, data.woe_by_bin, strict=True)
        else:
            bin_weights = [table.sum(0) for table in data.bin_tables]
            terms = map(DesignTerm.from_values, data.binned_features, bin_weights, strict=True)
        return Design(list(terms), data.projection)

    @classmethod
    def from_fit(cls, data: TrainingData, design: Design, fit: AnyFit) -> Self:
        return cls.from_theta(design, fit.state.theta)

    @classmethod
    def from_theta(cls, design: Design, theta: np.ndarray) -> Self:
        terms = design.split_coefficients(theta)
        return cls(
            float(theta[0]),
            [coefficients[: len(term.table)] @ term.table for term, coefficients in terms],
            [float(coefficients[-1]) if term.with_value else 0.0 for term, coefficients in terms],
        )

    @classmethod
    def summarize_fit(cls, data: TrainingData, design: Design, fit: AnyFit) -> dict[str, Any]:
        theta = fit.state.theta
        coefficients = {
            term.name: values.item() if len(values) == 1 else values.tolist()
            for term, values in design.split_coefficients(theta)
        }
        return {"intercept": float(theta[0]), "coefficients": coefficients}

    @property
    def needs_values(self) -> bool:
        return any(self.slopes)

    def _compute_term(self, index: int, codes: np.ndarray, values: np.ndarray | None) -> np.ndarray:
        effects = self.effects[index].take(codes[index])
        return effects if values is None else effects + self.slopes[index] * values[index]

    def compute_scores(
        self, codes: np.ndarray, values: np.ndarray | None, thread_count: int
    ) -> np.ndarray:
        scores = np.full(codes.shape[1], self.intercept)
        for index in range(len(self.list_term_features(len(self.effects)))):
            scores += self._compute_term(index, codes, values)
        return scores

    def compute_contributions(
        self,
        codes: np.ndarray,
        values: np.ndarray | None,
        reference_codes: np.ndarray,
        thread_count: int,
    ) -> np.ndarray:
        """The terms themselves, as the inputs are 0 at the average risk."""
        indices = range(len(self.list_term_features(len(codes))))
        return np.array([self._compute_term(index, codes, values) for index in indices])

    def to_stored_form(self) -> StoredLinear:
        return StoredLinear(self.intercept, self.effects, self.slopes)

    @classmethod
    def from_stored_form(cls, stored: StoredLinear) -> Self:
        return cls(stored.intercept, stored.effects, stored.slopes)
