"""Choose how many of the search's features to keep, by logistic regression's validation AUC."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from finmr.driver.executor import JobExecutor
from finmr.driver.stages.rounds import run_job_round
from finmr.driver.validation_scheme import ValidationScheme
from finmr.evaluation.classification import summarize_decisions
from finmr.evaluation.scored_rows import ScoredRows
from finmr.linear.solver import AnyFit, iterate_fits
from finmr.models.feature_pool import FeaturePool
from finmr.models.logistic_regression import LogisticRegressionPredictor
from finmr.models.training_data import TrainingData
from finmr.runs.summary import SubsetEntry

# A smaller subset is chosen if its loss of validation AUC is significantly below this.
NEGLIGIBLE_AUC = 0.001


@dataclass(frozen=True)
class SubsetChoice:
    """`fit` is the chosen subset's logistic regression on the training rows, if jobs fitted it."""

    size: int
    entries: list[SubsetEntry]
    fit: AnyFit | None


def choose_subset(
    executor: JobExecutor, blocks: str, pool: FeaturePool, scheme: ValidationScheme
) -> SubsetChoice:
    """Keep every feature of the search unless fewer are shown to be as good.

    Validation rows that are too few to show a difference therefore never cost a feature. The sample
    is large enough to compare the subsets, but --paper fits each of them by jobs, as paper 4 does.
    """
    model, data, max_size = LogisticRegressionPredictor, pool.selected_data, pool.searched_count
    sizes = [size for size in range(1, max_size) if size <= 12 or size % 4 == 0] + [max_size]
    fits = _fit_subsets_by_jobs(executor, blocks, data, sizes) if data.options.paper else {}
    rows = scheme.take_rows(data)
    with executor.time_stage("compare subsets", len(rows)):
        folds = list(map(data.use_partitions, scheme.fold_partitions))
        by_fold = [model.fit_nested_subsets(fold, sizes) for fold in folds]
        if fits:
            by_fold[-1] = [
                model.from_fit(data, model.build_design(data), fits[size]) for size in sizes
            ]
        by_size = {
            size: ScoredRows(
                rows.is_event,
                np.concatenate(scheme.score_folds(folds, predictors)),
                rows.weights,
                rows.group_keys,
            )
            for size, predictors in zip(sizes, zip(*by_fold, strict=True), strict=True)
        }
        size = next(size for size in sizes if _is_noninferior(by_size[size], by_size[max_size]))
        entries = [_summarize_subset(*item) for item in by_size.items()]
    return SubsetChoice(size, entries, fits.get(size))


def _fit_subsets_by_jobs(
    executor: JobExecutor, blocks: str, data: TrainingData, sizes: list[int]
) -> dict[int, AnyFit]:
    design = LogisticRegressionPredictor.build_design(data)
    fits = LogisticRegressionPredictor.start_nested_fits(data, design, sizes)
    designs = dict.fromkeys(sizes, design)
    run_round = partial(run_job_round, executor, blocks, data.table_row_count, designs)
    return iterate_fits(dict(zip(sizes, fits, strict=True)), run_round, data.options.max_rounds)


def _is_noninferior(subset: ScoredRows, full: ScoredRows) -> bool:
    return max(full.auc - subset.auc, 0) + 2 * full.compute_auc_error(subset) <= NEGLIGIBLE_AUC


def _summarize_subset(size: int, scored: ScoredRows) -> SubsetEntry:
    decisions = summarize_decisions(scored.is_event, scored.scores > 0, scored.weights)
    return {"size": size, "auc": scored.auc, "accuracy": decisions["accuracy"]}
