"""Fit the final models: the iterative ones by jobs over all rows, the others on the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from finmr.driver.executor import JobExecutor
from finmr.driver.stages.rounds import run_job_round
from finmr.linear.solver import AnyFit, iterate_fits
from finmr.models.feature_pool import FeaturePool
from finmr.models.predictor import IterativePredictor, Predictor
from finmr.models.registry import MODEL_NAMES, get_predictor_type
from finmr.models.training_data import TrainingData
from finmr.support.threads import get_cpu_count, map_in_threads
lazy from finmr.models.compilation import load_kernels


@dataclass(frozen=True)
class TrainedModel:
    """`data` holds the features that `predictor` reads, and `fit_summary` the keys that the fit
    adds to the model's entry in summary.json.
    """

    predictor: Predictor
    data: TrainingData
    fit_summary: dict[str, Any]


def train_models(
    executor: JobExecutor,
    blocks: str,
    pool: FeaturePool,
    names: Sequence[str],
    started_fits: Mapping[str, AnyFit],
) -> dict[str, TrainedModel]:
    """Train `names` in the registry's order. `started_fits` are earlier fits to `pool`."""
    types = {name: get_predictor_type(name) for name in MODEL_NAMES if name in names}
    iterative = {name: t for name, t in types.items() if issubclass(t, IterativePredictor)}
    datasets, designs, fits = {}, {}, {}

    def start_fit(name: str) -> tuple[TrainingData, Any, AnyFit]:
        data = iterative[name].select_data(pool)
        design = iterative[name].build_design(data)
        return data, design, started_fits.get(name) or iterative[name].start_fit(data, design)

    with executor.time_stage("start the fits", len(pool.data.rows)):
        starts = map_in_threads(start_fit, iterative, get_cpu_count())
        for name, start in zip(iterative, starts, strict=True):
            datasets[name], designs[name], fits[name] = start
    run_round = partial(run_job_round, executor, blocks, pool.data.table_row_count, designs)
    fits = iterate_fits(fits, run_round, pool.data.options.max_rounds)

    if compiled_names := [name for name in types if types[name].HAS_KERNELS]:
        with executor.time_stage("load kernels"):
            load_kernels(compiled_names)

    models = {}
    for name, predictor_type in types.items():
        predictor: Predictor
        data = datasets.get(name) or predictor_type.select_data(pool)
        fit_summary: dict[str, Any] = {"training_rows": predictor_type.count_training_rows(data)}
        if fit := fits.get(name):
            predictor = iterative[name].from_fit(data, designs[name], fit)
            fit_summary |= {
                "rounds": fit.round_count,
                "converged": fit.state.converged,
                "objective": fit.state.objective,
                **iterative[name].summarize_fit(data, designs[name], fit),
            }
        else:
            with executor.time_stage(f"fit {name}", fit_summary["training_rows"]):
                predictor = predictor_type.fit(data)
        models[name] = TrainedModel(predictor, data, fit_summary)
    return models
