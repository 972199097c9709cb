"""The two passes over the text: from the user's files to an encoding plan and blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from finmr.driver.executor import JobExecutor
from finmr.driver.input_plan import make_no_rows_error
from finmr.driver.options import Options
from finmr.driver.pruning import prune_partitions
from finmr.driver.specification import resolve_feature_specs
from finmr.driver.stages import partitioning, population
from finmr.driver.stages.review import ReviewPlan
from finmr.driver.storage.router import Storage
from finmr.encoding.blocks import Block
from finmr.encoding.labels import EventRule
from finmr.encoding.partitioning.key_columns import KeyColumns
from finmr.encoding.partitioning.overlap import Overlap
from finmr.encoding.plan import EncodingPlan, build_plan
from finmr.encoding.population.checks import check_not_aggregated
from finmr.encoding.population.row_filter import RowFilter
from finmr.encoding.profiling.profile import Profile, ProfileParams
from finmr.encoding.split import Split
from finmr.spec.exclusions import DropReason, Exclusion
from finmr.support.errors import FinmrError
from finmr.tables.detection.schema_inference import find_column_types
from finmr.tables.names import find_column
from mr_jobs.encode import EncodeJob
from mr_jobs.profiling import ProfilingJob
from mr_jobs.support.hdfs import strip_authority
from mr_jobs.support.table_input import InputFile
lazy from finmr.tables.formats.frames import write_frame

# The names under which a summary lists inputs that were data frames.
DATA_FRAME_NAME, TEST_FRAME_NAME = "the data frame", "the test frame"


@dataclass(frozen=True)
class PreparedDataset:
    """`blocks` is the directory that the encode job wrote."""

    files: list[InputFile]
    profile_params: ProfileParams
    profile: Profile
    plan: EncodingPlan
    blocks: str
    event_rule: EventRule
    group_overlap: Overlap | None
    review: ReviewPlan


def find_inputs(storage: Storage, data: Any, test_data: Any) -> list[InputFile]:
    """Each of `data` and `test_data` is a sequence of paths, or a data frame."""

    def find_table(table: Any, frame_name: str) -> list[InputFile]:
        if isinstance(table, Sequence):
            return storage.list_files(table)
        path = storage.directory / frame_name
        write_frame(table, path)
        return [replace(file, name=frame_name) for file in storage.list_files([str(path)])]

    files, test_files = find_table(data, DATA_FRAME_NAME), find_table(test_data, TEST_FRAME_NAME)
    training_paths = {strip_authority(file.path) for file in files}
    for file in test_files:
        if strip_authority(file.path) in training_paths:
            raise FinmrError(f"The test file {file.name} is also among the training files.")
    return [*files, *(replace(file, is_test=True) for file in test_files)]


def prepare_dataset(
    executor: JobExecutor, files: list[InputFile], options: Options
) -> PreparedDataset:
    expected = [name for name in (options.target, options.weight, options.time_column) if name]
    table = prune_partitions(executor, files, expected, options)
    files = table.files
    names = executor.open_table(files, expected)
    if options.target == "last" and find_column(names, "last") == names[-1]:
        options = replace(options, target=names[len(executor.header) - 1])  # no partition column
    dropped = [find_column(names, name) for name in options.drop]
    review = ReviewPlan.from_options(options, names)
    options = replace(review.options, features=resolve_feature_specs(options, names))
    forced = [name for name, spec in options.features.items() if spec.force]
    used = [find_column(names, name) for name in (*options.use, *forced)]
    row_filter = population.build_row_filter(executor, names, dropped, table.schemas, options)
    group = partitioning.find_requested_group(row_filter, options)

    params = ProfileParams(row_filter, options.seed)
    (profile,) = executor.run_text_job(ProfilingJob, params)
    population.check_population(row_filter.roles.target, profile, options)
    if not profile.label_counts:
        raise make_no_rows_error([file for file in files if not file.is_test])
    target, event_rule = population.find_target(row_filter.roles.target, profile, options)
    with executor.time_stage("split"):
        key_columns = KeyColumns.from_profile(profile, target.name, options.reading.dates)
        split = partitioning.plan_split(profile, row_filter, target, key_columns, group, options)
    split, counted_rows = partitioning.distribute_frequent_rows(
        executor, profile, row_filter, split
    )
    with executor.time_stage("plan"):
        plan = _plan_encoding(profile, row_filter, split, key_columns, dropped, used, options)
        review = review.learn_columns(profile.sample.columns)
        plan = replace(plan, side_columns=review.columns)
    plan, group_overlap = partitioning.measure_overlap(executor, profile, plan, options)

    numbered_blocks = (
        Block.from_batch(batch).to_line() for batch in plan.encode_numbered_rows(counted_rows)
    )
    blocks = executor.write_blocks(EncodeJob, plan, numbered_blocks)
    return PreparedDataset(files, params, profile, plan, blocks, event_rule, group_overlap, review)


def _plan_encoding(
    profile: Profile,
    row_filter: RowFilter,
    split: Split,
    key_columns: KeyColumns,
    dropped: list[str],
    used: list[str],
    options: Options,
) -> EncodingPlan:
    roles, names = row_filter.roles, row_filter.column_names
    reasons: dict[str | None, DropReason] = {}
    if options.group and split.group_column not in (None, *used):
        reasons[split.group_column] = DropReason.IDENTIFIER
    reasons |= dict.fromkeys(dropped, DropReason.DROPPED_BY_USER)
    reasons |= dict.fromkeys(options.protected, DropReason.PROTECTED)
    reasons |= {roles.weight: DropReason.WEIGHT, roles.time: DropReason.TIME_COLUMN}
    exclusions = {name: Exclusion(reason) for name, reason in reasons.items() if name}
    plan = build_plan(
        profile,
        row_filter,
        split,
        key_columns.screening,
        feature_specs=options.features,
        drop=exclusions,
        use=used,
        column_types=find_column_types(names, options.categorical, options.numeric),
        with_values=options.transform == "linear",
        dates=options.reading.dates,
        seed=options.seed,
    )
    if roles.weight:
        check_not_aggregated(roles.weight, profile.sample, plan.split)
    exclusions |= plan.exclusions
    return replace(plan, exclusions={n: exclusions[n] for n in names if n in exclusions})
