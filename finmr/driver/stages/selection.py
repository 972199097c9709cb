"""Select features with the entropy job, and bring a bounded sample of the rows to the driver."""

from dataclasses import replace

import numpy as np

from finmr.driver.executor import JobExecutor
from finmr.driver.options import Options
from finmr.driver.stages.preparation import PreparedDataset
from finmr.encoding import sampling
from finmr.encoding.blocks import BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.labels import Target
from finmr.encoding.split import PARTITION_COUNT, TEST, TRAINING, VALIDATION
from finmr.models.feature_pool import FeaturePool, get_max_pool_size, order_features
from finmr.models.registry import get_predictor_type
from finmr.selection.information import InformationMeasures
from finmr.selection.procedure import SelectionResult, make_in_process_measurer, select_features
from finmr.selection.relevance import find_likely_candidates
from finmr.support.errors import FinmrError
from mr_jobs.entropy import EntropyJob, EntropyParams
from mr_jobs.sample import RowsAndCount, SampleJob, SampleParams


def run_selection(
    executor: JobExecutor, dataset: PreparedDataset, options: Options
) -> tuple[SelectionResult, FeaturePool]:
    """If the sample can hold every feature, one application counts the rows and draws it.

    The sample then also stands in for the second entropy job that a missed candidate would need.
    """
    options, features = replace(options, features=dataset.plan.feature_specs), dataset.plan.features
    reads_all = any(get_predictor_type(name).READS_ALL_FEATURES for name in options.models)
    entropy_params, sample_params = plan_first_pass(dataset)
    jobs = [(EntropyJob, entropy_params), (SampleJob, sample_params)]
    is_sampled_first = len(features) <= get_max_pool_size(reads_all)
    measures, *sampled = executor.run_block_jobs(jobs[: 1 + is_sampled_first], dataset.blocks)
    _check_measures(executor, dataset, measures)
    sample = _join_sample(executor, sampled[0], measures) if sampled else None

    def measure_features(indices: list[int], paired: list[int]) -> list[InformationMeasures]:
        if (indices, paired) == (entropy_params.projection.feature_indices, entropy_params.paired):
            return measures
        if sample is not None and not options.paper:
            arrays = sample.codes, sample.is_event, sample.partitions, sample.sample_weight
            return make_in_process_measurer(features, *arrays)(indices, paired)
        params = EntropyParams(
            [features[i] for i in indices], BlockProjection(indices, TEST), paired
        )
        recounted = executor.run_block_job(EntropyJob, params, dataset.blocks)
        _check_measures(executor, dataset, recounted)
        return recounted

    selection = select_features(
        features,
        measure_features,
        delta=options.delta,
        eta=options.eta,
        max_features=options.max_features,
        likely_candidates=entropy_params.paired,
    )
    indices = order_features(features, selection, options, reads_all)
    if sample is None:
        projection = replace(sample_params.projection, feature_indices=indices)
        params = replace(sample_params, projection=projection)
        sample = _join_sample(
            executor, executor.run_block_job(SampleJob, params, dataset.blocks), measures
        )
    else:
        sample = sample.take_features(indices)
    return selection, FeaturePool.from_selection(features, selection, indices, sample, options)


def plan_first_pass(dataset: PreparedDataset) -> tuple[EntropyParams, SampleParams]:
    """The profile's sample suggests which pairs to count, and how many rows each stratum has."""
    features, indices = list(dataset.plan.features), list(range(len(dataset.plan.features)))
    profiled, row_count = dataset.profile.sample, dataset.profile.audit.used_count
    rows = dataset.plan.encode_rows(profiled.columns)
    arrays = rows.codes, rows.is_event, rows.partitions, rows.sample_weight
    measures = make_in_process_measurer(features, *arrays)(indices, [])
    likely = find_likely_candidates(features, measures, profiled.is_whole_table)

    counts = np.bincount(2 * rows.partitions + rows.is_event, minlength=2 * PARTITION_COUNT)
    lower_bounds = np.maximum(counts - 3 * np.sqrt(counts), 0).reshape(-1, 2)
    distinct_counts = (
        lower_bounds * row_count / profiled.frequencies.sum() / dataset.plan.rows_per_key
    )
    max_class_rows = np.array(sampling.MAX_CLASS_ROWS)
    max_keys = sampling.compute_max_keys(distinct_counts, max_class_rows)
    return (
        EntropyParams(features, BlockProjection(indices, TEST), likely),
        SampleParams(
            BlockProjection(indices, TEST, with_keys=True), row_count, max_class_rows, max_keys
        ),
    )


def _join_sample(
    executor: JobExecutor, results: list[RowsAndCount], measures: list[InformationMeasures]
) -> EncodedBatch:
    row_counts = measures[0].counts.row_counts
    executor.check_row_count(sum(count for _, count in results), int(row_counts.sum()))
    sample = EncodedBatch.from_batches([rows for rows, _ in results])
    return sampling.reweight_sample(sample, row_counts)


def _check_measures(
    executor: JobExecutor, dataset: PreparedDataset, measures: list[InformationMeasures]
) -> None:
    row_count = int(measures[0].counts.row_counts.sum()) if measures else 0
    executor.check_row_count(row_count, dataset.profile.audit.used_count)
    _check_both_classes(measures[0].counts.weights.sum(2), dataset.plan.target)


def _check_both_classes(weights: np.ndarray, target: Target) -> None:
    """`weights` is by partition and class."""
    for name, partitions in ("training", TRAINING), ("validation", [VALIDATION]), ("test", [TEST]):
        class_weights = weights[list(partitions)].sum(0)
        if not class_weights.all():
            absent = target.event_label if class_weights[0] else target.non_event_label
            raise FinmrError(
                f"Too few rows: the {name} rows hold no {absent!r}, so no model can be fitted and "
                "evaluated. Each class needs more distinct rows there."
            )
