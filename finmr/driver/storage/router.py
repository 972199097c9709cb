"""Choose the file system of each path, and check input and output files on all of them."""

import posixpath
import secrets
import shutil
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from mrjob.parse import is_uri

from finmr.driver.options import ExecutionOptions
from finmr.driver.storage.base import FileSystem
from finmr.driver.storage.local import LocalFileSystem
from finmr.support.errors import FinmrError
from finmr.support.files import StrPath, check_output, open_output
from mr_jobs.support.hdfs import strip_authority
from mr_jobs.support.table_input import InputFile, is_local_path
lazy from finmr.driver.engines.hadoop.runner import load_hadoop_settings
lazy from finmr.driver.storage.hdfs import HadoopFileSystem


class Storage:
    """`directory` is private, local scratch space. Jobs on YARN write to a counterpart on HDFS."""

    def __init__(self, directory: Path, execution: ExecutionOptions) -> None:
        self.directory, self._execution = directory.absolute(), execution
        self._local = LocalFileSystem()

    @cached_property
    def hdfs(self) -> HadoopFileSystem:
        settings = load_hadoop_settings(self._execution.cluster)
        return HadoopFileSystem(settings.shell, self.directory, settings.scratch_parent)

    def get_file_system(self, path: str) -> FileSystem:
        return self._local if is_local_path(path) else self.hdfs

    def list_files(self, patterns: Sequence[str]) -> list[InputFile]:
        """Each file once, in the order of `patterns`."""
        files: dict[tuple[bool, str], InputFile] = {}
        for is_remote, group in groupby(patterns, self._is_remote):
            for file in (self.hdfs if is_remote else self._local).list_files(list(group)):
                files.setdefault((is_remote, strip_authority(file.path)), file)
        return list(files.values())

    def check_unchanged(self, files: Sequence[InputFile]) -> None:
        """Raise FinmrError if a file's size or modification time changed since it was listed."""
        for file_system, group in groupby(files, lambda file: self.get_file_system(file.path)):
            for file in file_system.find_changed_files(list(group)):
                raise FinmrError(
                    f"{file.name} changed while finmr was using it, so no result was written. "
                    "Run the command again when the file is complete."
                )

    def check_output(self, output: str, inputs: Sequence[StrPath]) -> None:
        if self._is_remote(output):
            self.hdfs.check_output(output)
        else:
            check_output(output, inputs)

    def create_output_path(self, name: str, destination: str | None = None) -> str:
        """A directory path for the output of a job, which holds nothing from an earlier attempt.

        Output that will be moved to a remote `destination` is written beside it. A rename cannot
        leave an encryption zone or a file system, and the zone then protects the parts too.
        """
        if destination and is_uri(destination):
            parent = self.hdfs.create_private_directory(posixpath.dirname(destination), ".finmr")
            # Hadoop creates a job's output directory itself, and Spark's tasks do not.
            return f"{parent}/{name}" if self._execution.runner == "hadoop" else parent
        if self._execution.runner == "hadoop":
            return f"{self.hdfs.scratch_directory}/{name}-{secrets.token_hex(4)}"
        path = self.directory / name
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        return str(path)

    def join_files(self, directory: str, prefix: str, header: bytes, destination: str) -> None:
        """Write `header` and a job's side files to `destination`, in order of name, atomically."""
        if is_uri(destination):
            self.hdfs.join_files(directory, prefix, header, destination)
            return
        with open_output(destination) as output:
            output.write(header)
            self.get_file_system(directory).copy_files(directory, prefix, output)

    def publish_files(self, directory: str, prefix: str, destination: str) -> None:
        """Make a job's side files the new directory `destination`, atomically."""
        if is_uri(destination):
            self.hdfs.publish_files(directory, prefix, destination)
            return
        parts = self.directory / "parts"
        parts.mkdir(0o700)
        self.get_file_system(directory).move_files(directory, prefix, parts)
        parts.rename(Path(destination).resolve())

    def _is_remote(self, path: str) -> bool:
        if is_uri(path) and self._execution.runner in ("inline", "local"):
            raise FinmrError(f"{path} is not on this machine. Add -r hadoop or -r spark.")
        return is_uri(path)
