"""Everything that a portfolio stores about its model, apart from the training loans."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from finmr.portfolio.features import FeatureNames
from finmr.portfolio.model.encoder import MAX_CATEGORIES
from finmr.portfolio.model.rating_model import Hyperparameters
from finmr.tables.schema import ColumnSchema

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class ModelSettings:
    target: str
    schemas: tuple[ColumnSchema, ...]  # of the stored features, of which the model selects some
    ratings: tuple[str, ...]
    # By numeric feature, the normalized strings that mean "missing", such as `unknown`.
    missing_markers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_paper: bool = False  # whether training skips the tuning
    fixed_k: int | None = None  # the user's k, which `retrain` keeps
    parameters: Hyperparameters = field(default_factory=Hyperparameters)

    @cached_property
    def features(self) -> FeatureNames:
        return FeatureNames(
            numeric=tuple(schema.name for schema in self.schemas if schema.type != "category"),
            categorical=tuple(schema.name for schema in self.schemas if schema.type == "category"),
        )

    @property
    def k(self) -> int:
        return self.parameters.k

    @property
    def selected_features(self) -> tuple[str, ...]:
        """The features of the distance, by decreasing weight."""
        return tuple(self.parameters.weights or self.features.names)

    @property
    def chunk_size(self) -> int:
        """The number of loans to process together, so that memory is bounded at any width."""
        one_hot_count = MAX_CATEGORIES * len(
            self.features.select_names(self.selected_features).categorical
        )
        column_count = len(self.features.names) + one_hot_count + len(self.ratings)
        return _CHUNK_CELLS // (40 + column_count) + 1

    def select_features(self, names: Collection[str]) -> ModelSettings:
        """Return settings that hold nothing about any other feature, and no tuned parameters."""
        return replace(
            self,
            schemas=tuple(schema for schema in self.schemas if schema.name in names),
            missing_markers={n: found for n, found in self.missing_markers.items() if n in names},
            parameters=Hyperparameters(),
        )
