"""partitions.json: the rule that repeats a run's split. It holds hashes, and no cell's value."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from finmr.encoding.partitioning.listing import PartitionRule
from finmr.runs.directory import check_format_version
from finmr.support.codec import decode_json, encode_json
from finmr.support.errors import FinmrError

PARTITION_FILE = "partitions.json"
# Increment this when the hash of a row changes, as well as when the schema does.
PARTITION_FORMAT_VERSION = 1


@dataclass(frozen=True)
class _PartitionFile:
    format_version: int
    rule: msgspec.Raw


def save_partition_rule(rule: PartitionRule, directory: Path) -> None:
    stored = _PartitionFile(PARTITION_FORMAT_VERSION, msgspec.Raw(encode_json(rule)))
    (directory / PARTITION_FILE).write_bytes(encode_json(stored) + b"\n")


def load_partition_rule(directory: Path) -> PartitionRule:
    path = directory / PARTITION_FILE
    if not path.is_file():
        raise FinmrError(f"{directory} has no {PARTITION_FILE}: finmr 0.1 did not store the split.")
    try:
        stored = decode_json(path.read_bytes(), _PartitionFile)
        check_format_version(path, stored.format_version, PARTITION_FORMAT_VERSION)
        return decode_json(stored.rule, PartitionRule)
    except msgspec.DecodeError as error:
        raise FinmrError(f"{path} is damaged: {error}.") from None
