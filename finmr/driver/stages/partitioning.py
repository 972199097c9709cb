"""Plan the split, with the jobs that count what the profile's sample cannot show."""

from dataclasses import replace

import numpy as np

from finmr.driver.executor import JobExecutor
from finmr.driver.options import Options
from finmr.driver.stages.population import infer_time_schema
from finmr.encoding.labels import Target
from finmr.encoding.partitioning import planning
from finmr.encoding.partitioning.key_columns import KeyColumns
from finmr.encoding.partitioning.overlap import Overlap, needs_removal
from finmr.encoding.plan import EncodingPlan
from finmr.encoding.population.row_filter import RowFilter
from finmr.encoding.profiling.profile import Profile
from finmr.encoding.profiling.sample import TableSample
from finmr.encoding.split import PARTITION_COUNT, REPEATED_TEST_ROW, Split
from finmr.support.errors import FinmrError
from finmr.tables.names import find_column, normalize_text
from mr_jobs.frequent_rows import FrequentRowsJob, FrequentRowsParams
from mr_jobs.overlap import GROUP_KEYS, ROW_KEYS, OverlapJob, OverlapParams

NO_GROUP = "none"


def find_requested_group(row_filter: RowFilter, options: Options) -> str | None:
    """The column that --group names, if it names one."""
    names = row_filter.column_names
    if options.group is None or (
        normalize_text(options.group) == NO_GROUP and options.group not in names
    ):
        return None
    if (name := find_column(names, options.group)) == row_filter.roles.target:
        raise FinmrError(f"{name!r} is named by both --target and --group.")
    return name


def plan_split(
    profile: Profile,
    row_filter: RowFilter,
    target: Target,
    columns: KeyColumns,
    group: str | None,
    options: Options,
) -> Split:
    """`group` is the requested group column."""
    sample, time = profile.sample, row_filter.roles.time
    partition_count = PARTITION_COUNT - bool(options.test or time)
    split = planning.plan_keys(
        sample, target, columns, partition_count=partition_count, seed=options.seed
    )
    if options.group is None:
        group = columns.find_repeating_identifier(profile)
    if group:
        is_requested = options.group is not None
        split = planning.add_group(
            split, sample, columns.schemas[group], options.seed, is_requested=is_requested
        )
    if time:
        schema = infer_time_schema(time, sample.columns[time], options)
        split = replace(split, time_schema=schema)
        if not options.test:
            split = planning.add_test_period(split, sample, schema, options.test_from)
    return split


def distribute_frequent_rows(
    executor: JobExecutor, profile: Profile, row_filter: RowFilter, split: Split
) -> tuple[Split, TableSample]:
    """Complete `split` for identical rows that are many customers, and return their exact counts.

    A large table's sample holds all of such rows or none, so this corrects `profile.samples` too.
    """
    sample = profile.sample
    if sample.is_whole_table:
        split = planning.add_numbered_keys(split, profile, sample)
        return planning.fit_exact_bounds(split, sample), sample
    if not len(candidate_keys := planning.find_frequent_candidates(split, profile)):
        return split, sample
    params = FrequentRowsParams(row_filter, split, candidate_keys)
    (counted,) = executor.run_text_job(FrequentRowsJob, params)
    split = planning.add_numbered_keys(split, profile, counted)
    counted = counted.take_rows(split.find_numbered_rows(counted.columns))
    is_replaced = split.find_numbered_rows(sample.columns)
    profile.samples = [sample.insert_counted_rows(counted, is_replaced)]
    return split, counted


def measure_overlap(
    executor: JobExecutor, profile: Profile, plan: EncodingPlan, options: Options
) -> tuple[EncodingPlan, Overlap | None]:
    """Remove a test file's copies of training rows, and count the groups on both sides.

    Neither can occur in a random split, so it needs no job.
    """
    split = plan.split
    if not (options.test or (split.group_column and split.time_schema)):
        return plan, None
    params = OverlapParams(plan.row_filter, split, bool(options.test), profile.audit.used_count)
    totals: dict[str, Overlap] = {}
    for key_type, overlap in executor.run_text_job(OverlapJob, params):
        totals[key_type] = totals[key_type] + overlap if key_type in totals else overlap
    rows = totals.get(ROW_KEYS)
    if rows and needs_removal(rows, profile.sample, split.feature_hasher):
        keys = np.sort(np.array(rows.repeated_keys, np.uint64))
        plan = replace(plan, split=replace(split, repeated_test_keys=keys))
        profile.audit.exclude_used_rows(REPEATED_TEST_ROW, rows.repeated_test_row_count)
    return plan, totals.get(GROUP_KEYS)
