"""Divide a table's files among map tasks."""

import math
from collections.abc import Sequence
from dataclasses import replace

from finmr.driver.engines.base import TablePlan
from finmr.support.errors import FinmrError
from finmr.tables.detection.file_format import FileFormat, detect_file_format
from finmr.tables.small_files import MAX_GROUP_BYTES, MAX_SMALL_FILE_BYTES
from finmr.tables.splits import split_file
from mr_jobs.support.table_input import InputFile, InputSplit, Shard, TableInput, is_local_path

# Each shard starts a JVM, so a smaller one would spend most of its time on start-up.
MIN_SHARD_BYTES = 32 << 20

_BINARY_SUFFIXES = (".parquet", ".xlsx", ".xls", ".ods", ".zip", ".orc", ".avro")
_CODEC_SUFFIXES = (".zst", ".deflate", ".snappy")


def can_stream_files(files: Sequence[InputFile], first_format: FileFormat | None) -> bool:
    """Whether to let the cluster split `files` into lines. A task can still find that it cannot."""
    return (
        first_format is not None
        and first_format.is_streamable
        and not any(is_local_path(file.path) for file in files)
        and not any(
            file.name.lower().endswith(_BINARY_SUFFIXES + _CODEC_SUFFIXES) for file in files
        )
    )


def plan_tasks(
    table: TableInput, task_count: int, formats: dict[int, FileFormat], min_shard_bytes: int | None
) -> TablePlan:
    """At most `task_count` tasks of about equal size, with consecutive splits in each.

    `formats` holds the formats detected so far, by file index. Local files are split here. Remote
    files are divided into shards of at least `min_shard_bytes`, unless that is None.
    """
    size, splits = max(table.size, 1), []
    for index, file in enumerate(table.files):
        fraction = file.size / size
        if not is_local_path(file.path):
            count = min(math.ceil(fraction * task_count), file.size // (min_shard_bytes or size))
            if count > 1:
                shards = (Shard(number, count) for number in range(count))
                splits += [InputSplit(index, fraction / count, shard=shard) for shard in shards]
            elif file.size:
                splits.append(InputSplit(index, fraction))
        elif file.size * task_count <= size:
            splits.append(InputSplit(index, fraction, None, formats.get(index)))
        else:
            file_format = formats.get(index) or detect_file_format(
                file.path, table.reading, table.expected_columns, source=file.name
            )
            file_splits = split_file(file.path, file_format, size // task_count + 1)
            splits += [
                InputSplit(index, fraction / len(file_splits), file_split, file_format)
                for file_split in file_splits
            ]
    splits = _group_small_files(splits, table.files, min(MAX_GROUP_BYTES / size, 1 / task_count))
    tasks: list[list[InputSplit]] = [[] for _ in range(task_count)]
    assigned_fraction = 0.0
    for split in splits:
        midpoint = assigned_fraction + split.fraction / 2
        tasks[min(int(midpoint * task_count), task_count - 1)].append(split)
        assigned_fraction += split.fraction
    return TablePlan(table, [task for task in tasks if task])


def _group_small_files(
    splits: list[InputSplit], files: Sequence[InputFile], max_fraction: float
) -> list[InputSplit]:
    """Merge consecutive whole, small, local files into splits of at most `max_fraction`."""

    def is_small(split: InputSplit) -> bool:
        file = files[split.file_index]
        is_original = is_local_path(file.path) and file.name == file.path
        return is_original and file.size <= MAX_SMALL_FILE_BYTES and not split.file_split

    groups = splits[:1]
    for split in splits[1:]:
        last = groups[-1]
        fraction = last.fraction + split.fraction
        is_same_table = files[last.file_index].is_test == files[split.file_index].is_test
        if is_small(last) and is_small(split) and is_same_table and fraction <= max_fraction + 1e-9:
            groups[-1] = replace(last, fraction=fraction, file_count=last.file_count + 1)
        else:
            groups.append(split)
    return groups


def make_no_rows_error(files: Sequence[InputFile]) -> FinmrError:
    return FinmrError(f"There are no rows in {', '.join(file.name for file in files[:3])}.")
