"""`hadoop fs`, with errors that name the cause. Each call starts a JVM, so calls are expensive."""

import re
import shutil
import socket
import subprocess
from dataclasses import dataclass
from typing import IO

lazy from mrjob.fs.hadoop import HadoopFilesystem

from finmr.support.errors import FinmrError, TransientError

_LOG_LINE = re.compile(r" (WARN|INFO) |^\s+at |^WARNING: ")


def escape_glob(uri: str) -> str:
    """Hadoop interprets every path as a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", uri)


def strip_authority(uri: str) -> str:
    """The path of `uri`. Hadoop writes the same scheme and host in several ways."""
    return re.sub(r"^\w+:(//[^/]*)?", "", uri)


@dataclass(frozen=True)
class FsShell:
    hadoop_command: list[str]

    @staticmethod
    def from_command(hadoop_command: list[str] | None = None) -> FsShell:
        """Without `hadoop_command`, mrjob searches HADOOP_HOME and PATH."""
        hadoop_command = hadoop_command or HadoopFilesystem().get_hadoop_bin()
        if not shutil.which(hadoop_command[0]):
            raise FinmrError(
                f"Cannot find `{hadoop_command[0]}` on {socket.gethostname()}. Set HADOOP_HOME, "
                "put hadoop on PATH, or give --hadoop-bin. For a trial cluster, see "
                "docs/cluster.md."
            )
        return FsShell(hadoop_command)

    def build_command(self, *arguments: str) -> list[str]:
        # Files are private. A parent directory may be shared, so it gets the cluster's own umask.
        settings = [] if arguments[0] == "-mkdir" else ["-Dfs.permissions.umask-mode=077"]
        return [*self.hadoop_command, "fs", *settings, *arguments]

    def run_command(
        self, *arguments: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> str:
        """Return the command's standard output, unless it is redirected to `stdout`."""
        process = subprocess.run(
            self.build_command(*arguments),
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            check=False,
        )
        if process.returncode:
            lines = process.stderr.decode(errors="replace").splitlines()
            cause = " ".join([line for line in lines if not _LOG_LINE.search(line)][-3:])
            raise TransientError(f"`hadoop fs {arguments[0]}` failed: {cause}")
        return "" if stdout else process.stdout.decode()

    def remove_path(self, path: str) -> None:
        self.run_command("-rm", "-r", "-f", "-skipTrash", escape_glob(path))
