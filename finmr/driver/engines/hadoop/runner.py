"""mrjob's Hadoop runner. No other module depends on mrjob's private names.

It uses `MRJob._runner_kwargs` and `_opts`, and overrides `_run_hadoop`, because mrjob's version
neither kills the application on an interrupt nor reads a failed task's log.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mrjob.fs.composite import CompositeFilesystem
from mrjob.fs.hadoop import HadoopFilesystem
from mrjob.fs.local import LocalFilesystem
from mrjob.hadoop import HadoopJobRunner
from mrjob.job import MRJob

from finmr.support.errors import FinmrError
from mr_jobs.header import HeaderJob
from mr_jobs.support.hdfs import FsShell

type SubmitFunction = Callable[[list[str]], None]

logging.getLogger("mrjob").addHandler(logging.NullHandler())


class StreamingRunner(HadoopJobRunner):
    """Builds the `hadoop jar` command of each step, and passes it to `submit`."""

    def __init__(self, job: MRJob, submit: SubmitFunction | None = None) -> None:
        super().__init__(**job._runner_kwargs())
        self._submit = submit

    @cached_property
    def fs(self) -> CompositeFilesystem:
        """Local first, so that `hadoop_tmp_dir` can be a file:// URI.

        `hadoop jar` then uploads the job's files. mrjob would start one JVM for each of them.
        """
        file_system = CompositeFilesystem()
        file_system.add_fs("local", LocalFilesystem())
        file_system.add_fs("hadoop", HadoopFilesystem(self._opts["hadoop_bin"] or None))
        return file_system

    def get_hadoop_version(self) -> str:
        return "3.0.0"  # mrjob would start a JVM, only to translate the settings of Hadoop 1

    def _run_hadoop(
        self, hadoop_args: list[str], env: dict[str, str], record_callback: Any
    ) -> tuple[int, dict[str, Any]]:
        assert self._submit
        self._submit(hadoop_args)
        return 0, {}


@dataclass(frozen=True)
class HadoopSettings:
    """A relative `scratch_parent` is left for Hadoop to resolve against the user's HDFS home."""

    shell: FsShell
    scratch_parent: str


def load_hadoop_settings(cluster_arguments: Sequence[str]) -> HadoopSettings:
    """Combine mrjob.conf with `cluster_arguments`."""
    runner = _create_idle_runner(cluster_arguments)
    parent = runner._opts["hadoop_tmp_dir"]
    return HadoopSettings(
        FsShell.from_command(runner.get_hadoop_bin()),
        f"hdfs://{parent}" if parent.startswith("/") else parent,
    )


def find_streaming_jar(cluster_arguments: Sequence[str]) -> str:
    jar = _create_idle_runner(cluster_arguments).get_hadoop_streaming_jar()
    if not jar or not Path(jar).is_file():
        raise FinmrError(
            "Cannot find Hadoop's streaming jar. Set HADOOP_HOME to a directory that contains it, "
            "or give --hadoop-streaming-jar."
        )
    return str(jar)


def _create_idle_runner(cluster_arguments: Sequence[str]) -> StreamingRunner:
    try:
        return StreamingRunner(HeaderJob(["--runner=hadoop", *cluster_arguments]))
    except ValueError as error:
        raise FinmrError(f"Invalid cluster options: {error}") from None
