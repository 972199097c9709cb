"""Calibrate each model on the validation rows, then score the same test rows with all of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from finmr.driver.executor import JobExecutor
from finmr.driver.stages.calibration import calibrate_model
from finmr.driver.stages.training import TrainedModel
from finmr.driver.validation_scheme import ValidationScheme
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.labels import Target
from finmr.encoding.split import TEST
from finmr.evaluation.scored_rows import ScoredRows
from finmr.models.feature_pool import FeaturePool
from finmr.models.registry import DEPLOYABLE_MODELS
from finmr.models.training_data import TrainingData
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.support.threads import get_cpu_count


@dataclass(frozen=True)
class EvaluatedModel:
    """The scores are calibrated probabilities, from models that did not learn from those rows.

    `data` is what the final model learned from. It and `test_rows` hold the model's features.
    """

    model: CalibratedModel
    data: TrainingData
    fit_summary: dict[str, Any]
    validation: ScoredRows
    test_rows: EncodedBatch
    test: ScoredRows


@dataclass(frozen=True)
class ModelComparison:
    pool: FeaturePool
    scheme: ValidationScheme
    models: dict[str, EvaluatedModel]

    @property
    def columns(self) -> list[str]:
        """The chosen subset, then the other features that a model reads."""
        subset = [binned.name for binned in self.pool.selected_data.binned_features]
        others = [name for evaluated in self.models.values() for name in evaluated.model.columns]
        return list(dict.fromkeys([*subset, *others]))

    @property
    def best_name(self) -> str:
        """By validation AUC. A tie goes to the simpler model, which comes first."""
        return max(self.models, key=lambda name: round(self.models[name].validation.auc, 4))

    @property
    def default_name(self) -> str:
        """The simplest deployable model, unless a later one validates better beyond chance."""
        default, *others = [name for name in DEPLOYABLE_MODELS if name in self.models] or [
            self.best_name
        ]
        for name in others:
            baseline = self.models[default].validation
            if self.models[name].validation.estimate_auc_difference(baseline).sign > 0:
                default = name
        return default


def evaluate_models(
    executor: JobExecutor,
    target: Target,
    trained_models: Mapping[str, TrainedModel],
    pool: FeaturePool,
    scheme: ValidationScheme,
) -> ModelComparison:
    folds, models = list(map(pool.use_partitions, scheme.fold_partitions)), {}
    for name, trained in trained_models.items():
        data, rows = trained.data, trained.data.take_partition(TEST)
        with executor.time_stage(f"evaluate {name}", len(rows)):
            model, validation = calibrate_model(
                name, target, trained.predictor, data, scheme, folds
            )
            probabilities = model.compute_probabilities(rows.codes, rows.values, get_cpu_count())
        test = ScoredRows(rows.is_event, probabilities, rows.weights, rows.group_keys)
        models[name] = EvaluatedModel(model, data, trained.fit_summary, validation, rows, test)
    return ModelComparison(pool, scheme, models)
