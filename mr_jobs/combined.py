"""Run several block jobs in one application and one pass over the blocks.

Mapper:  blocks                       -> ([index, key], value) from the mapper of each job
Reducer: ([index, key], [value])      -> the same from the reducer of job `index`
"""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from finmr.encoding.blocks import Block
from mr_jobs.support.block_job import BlockJob
from mr_jobs.support.job import RecordProtocol

type Records = Iterator[tuple[list[Any], Any]]


@dataclass(frozen=True)
class MemberJob:
    """The job in the module `mr_jobs.{name}`, and its encoded parameters."""

    name: str
    params: msgspec.Raw


class CombinedProtocol(RecordProtocol):
    """The job index in a record's key selects the type of its value."""

    def __init__(self, value_types: Sequence[Any], key_tag: str = "") -> None:
        super().__init__(None, key_tag)
        self._value_types = value_types

    def get_value_type(self, key: Any) -> Any:
        return self._value_types[key[0]]


class CombinedJob(BlockJob[list[MemberJob]]):
    NAME = "combined"
    PARAMS = list[MemberJob]

    @cached_property
    def members(self) -> list[BlockJob[Any]]:
        members = []
        for member in self.params:
            module = importlib.import_module(f"mr_jobs.{member.name}")
            job_type = next(t for t in BlockJob.__subclasses__() if t.__module__ == module.__name__)
            members.append(job_type.from_params(member.params, self.options.threads, self.stderr))
        return members

    def mapper_init(self) -> None:
        for member in self.members:
            member.mapper_init()

    def mapper(self, _: None, block: Block) -> Records:
        for index, member in enumerate(self.members):
            yield from _add_index(index, member.mapper(None, block))

    def mapper_final(self) -> Records:
        for index, member in enumerate(self.members):
            yield from _add_index(index, member.mapper_final())

    def combine_values(self, key: list[Any], values: Iterator[Any]) -> Records:
        return _add_index(key[0], self.members[key[0]].combine_values(key[1], values))

    def reducer(self, key: list[Any], values: Iterator[Any]) -> Records:
        return _add_index(key[0], self.members[key[0]].reducer(key[1], values))

    def internal_protocol(self) -> CombinedProtocol:
        return CombinedProtocol([member.MAP_OUTPUT for member in self.members], self.get_key_tag())

    def output_protocol(self) -> CombinedProtocol:
        return CombinedProtocol([member.OUTPUT for member in self.members])


def _add_index(index: int, records: Iterable[tuple[Any, Any]] | None) -> Records:
    return (([index, key], value) for key, value in records or ())


if __name__ == "__main__":
    CombinedJob.run()
