"""A run directory, opened for scoring and export."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import pandas as pd

from finmr.api.inputs import convert_table_argument
from finmr.models.registry import SCORECARD_MODEL
from finmr.runs.directory import get_default_model_name, get_model_path, load_summary
from finmr.runs.model_file import load_model
from finmr.runs.summary import RunSummary
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.scoring.outputs import ScoreOutputs
from finmr.support.errors import FinmrError
from finmr.tables.options import DateOrder, ReadOptions
lazy from finmr.api.evidence import build_tables
lazy from finmr.api.partitions import list_partitions
lazy from finmr.driver.engines.base import ProgressCallback
lazy from finmr.driver.validate import ValidationOptions, validate_model
lazy from finmr.export.pmml.document import build_pmml
lazy from finmr.export.scorecard import build_scorecard
lazy from finmr.export.sql.builder import QueryBuilder
lazy from finmr.export.sql.query import build_scoring_query
lazy from finmr.scoring.frames import score_frame, score_paths


@dataclass(frozen=True)
class Run:
    """The models of one run. `folder` is its directory, and `summary` its summary.json."""

    folder: Path
    summary: RunSummary = field(repr=False)
    _models: dict[str, CalibratedModel] = field(default_factory=dict, repr=False, compare=False)

    @property
    def input_paths(self) -> list[Path]:
        """The files that the run was trained on. No output may replace them."""
        return [Path(file["name"]) for file in self.summary["inputs"]]

    @property
    def default_model(self) -> str:
        """The model that scoring and export use. In a run of release 0.1, it is the best one."""
        return get_default_model_name(self.summary)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables: `bins`, `coefficients`, `exclusions`, `partitions`, `curves`,
        `strategy`, `segments`, `protected` and `swap_sets`, as far as the run has them.
        """
        return build_tables(self.summary)

    def get_model(self, name: str | None = None) -> CalibratedModel:
        """The model called `name`, or else the default one."""
        trained = self.summary.get("models")
        if not trained:
            raise FinmrError(f"{self.folder} holds a selection and no models. Use `finmr run`.")
        name = name or self.default_model
        if name not in trained:
            raise FinmrError(f"{self.folder} has no model {name!r}. It has {', '.join(trained)}.")
        if name not in self._models:
            self._models[name] = load_model(get_model_path(self.folder, name))
        return self._models[name]

    def predict(
        self,
        frame: Any,
        model: str | None = None,
        *,
        keep: Sequence[str | int] = (),
        reasons: int = 0,
        points: bool = False,
        grades: bool = False,
        dates: DateOrder | None = None,
        reading: ReadOptions | None = None,
    ) -> Any:
        """Score loans as `finmr predict` does.

        `frame` is a pandas or polars DataFrame, an Arrow table, or one or more paths, whose format
        `reading` may give. Returns a pandas DataFrame of the `keep` columns, `prediction`,
        `probability`, and any points, grade and reasons, on a pandas `frame`'s index. Columns kept
        from a file are text. `attrs["summary"]` has the counts of missing and unseen values, and
        the drift. For one loan as a dict, it returns a dict.
        """
        names, reading = _convert_to_list(keep), reading or ReadOptions()
        scoring_model = self.get_model(model).use_date_order(dates or reading.dates)
        if isinstance(frame, Mapping):
            return scoring_model.predict(
                frame, keep=names, reasons=reasons, points=points, grades=grades
            )
        table, outputs = (
            convert_table_argument(frame, "frame"),
            ScoreOutputs(reasons, points, grades),
        )
        if isinstance(table, tuple):
            return score_paths(scoring_model, table, reading, names, outputs)
        return score_frame(scoring_model, table, names, outputs)

    def validate(
        self,
        data: Any,
        output: str | os.PathLike[str],
        model: str | None = None,
        *,
        progress: ProgressCallback = lambda line: None,
        **options: Any,
    ) -> dict[str, Any]:
        """Check a model on newer loans as `finmr validate` does, and return its validation.json.

        `data` is a frame or paths, and `output` a new directory. `options` are the command's.
        """
        table, scoring_model = convert_table_argument(data, "data"), self.get_model(model)
        return validate_model(
            self.folder,
            self.summary,
            scoring_model,
            table,
            output,
            ValidationOptions(**options),
            progress,
        )

    def list_partitions(self, data: Any = None, test: Any = None, **execution: Any) -> pd.DataFrame:
        """The partition of each input row, as `finmr partitions` writes it.

        `data` and `test` are the run's tables, as frames or paths. By default they are the files
        that the run read. `execution` takes `runner` and `chunks`. The result has the frames'
        index, and the columns `partition`, `fold`, `reason`, `is_event` and `evaluation_weight`.
        """
        return list_partitions(self.folder, data, test, **execution)

    def scorecard(
        self,
        base_score: float | None = None,
        base_odds: float | None = None,
        points_to_double: float | None = None,
    ) -> dict[str, Any]:
        """The logistic model in points, by default on the scale that it was trained with.

        `base_score` means `base_odds` non-events to one event.
        """
        model = self.get_model(SCORECARD_MODEL)
        given = {
            "base_score": base_score,
            "base_odds": base_odds,
            "points_to_double": points_to_double,
        }
        changes = {name: value for name, value in given.items() if value is not None}
        return build_scorecard(model, replace(model.scaling, **changes))

    def to_pmml(self, model: str | None = None, *, reasons: int = 4, grades: bool = False) -> str:
        """A PMML 4.4 scorecard that gives the points, probability, prediction and reason codes."""
        outputs = ScoreOutputs(reasons, points=True, grades=grades)
        return build_pmml(self.get_model(model), self.summary.get("headers", {}), outputs)

    def to_sql(
        self,
        dialect: str = "sqlite",
        table: str = "loans",
        keep: Sequence[str] = (),
        *,
        model: str | None = None,
        reasons: int = 0,
        points: bool = False,
        grades: bool = False,
    ) -> str:
        """One query that gives the columns of `predict`, or NULL for a loan that it cannot read."""
        builder = QueryBuilder.from_dialect_name(dialect, self.summary.get("headers", {}))
        outputs = ScoreOutputs(reasons, points, grades)
        return build_scoring_query(
            builder, self.get_model(model), table, _convert_to_list(keep), outputs
        )


def _convert_to_list(names: str | int | Sequence[str | int]) -> list[str]:
    return list(map(str, [names] if isinstance(names, str | int) else names))


def load(folder: str | os.PathLike[str]) -> Run:
    """Open a run directory. Nothing in it is ever run as code."""
    return Run(Path(folder).absolute(), load_summary(folder))
