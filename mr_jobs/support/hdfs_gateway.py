"""Random access to remote files. `hadoop fs` can only read a file from its start."""

import io
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any, BinaryIO

from py4j.java_gateway import GatewayParameters, JavaGateway, find_jar_path
from py4j.protocol import Py4JError

from finmr.support.errors import TransientError
from mr_jobs.support.hdfs import FsShell

_BUFFER_BYTES = 1 << 16


class HadoopGateway:
    """Opens files through Hadoop's own client, and so with the cluster's settings and tokens."""

    def __init__(self, jvm: Any) -> None:
        self._jvm, self._configuration = jvm, jvm.org.apache.hadoop.conf.Configuration()

    def open_input_file(self, path: str) -> BinaryIO:
        hadoop_path = self._jvm.org.apache.hadoop.fs.Path(path)
        file_system = hadoop_path.getFileSystem(self._configuration)
        size = file_system.getFileStatus(hadoop_path).getLen()
        file = _RemoteFile(self._jvm, file_system.open(hadoop_path), size)
        return io.BufferedReader(file, _BUFFER_BYTES)


class _RemoteFile(io.RawIOBase):
    """py4j converts byte arrays one byte at a time, so the data passes through a local file."""

    def __init__(self, jvm: Any, stream: Any, size: int) -> None:
        self._stream, self._size, self._position = stream, size, 0
        self._transfer_file = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115
        self._open_output = jvm.java.io.FileOutputStream
        self._copy_bytes = jvm.org.apache.commons.io.IOUtils.copyLarge

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (size := min(len(buffer), self._size - self._position)) <= 0:
            return 0
        self._stream.seek(self._position)
        with closing(self._open_output(self._transfer_file.name)) as output:
            self._copy_bytes(self._stream, output, 0, size)
        size = os.preadv(self._transfer_file.fileno(), [buffer], 0)
        self._position += size
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._transfer_file.close()
            self._stream.close()


@contextmanager
def open_gateway(shell: FsShell) -> Iterator[HadoopGateway]:
    """Start a JVM that listens on loopback, requires a random token, and exits with its parent."""
    command = [*shell.hadoop_command, "jar", find_jar_path(), "py4j.GatewayServer"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, "--die-on-broken-pipe", "--enable-auth", "0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        assert process.stdout
        parameters = _read_parameters(process.stdout, log)
        try:
            with closing(JavaGateway(gateway_parameters=parameters)) as gateway:
                yield HadoopGateway(gateway.jvm)
        except Py4JError as error:
            cause = " ".join(str(error).partition("\n\tat ")[0].split())
            raise TransientError(f"Cannot read a file through Hadoop: {cause}") from None


def _read_parameters(stdout: IO[str], log: IO[bytes]) -> GatewayParameters:
    """The server prints its port and then its token, possibly after the launcher's warnings."""
    for line in stdout:
        if line.strip().isdecimal():
            return GatewayParameters(port=int(line), auth_token=stdout.readline().rstrip("\n"))
    log.seek(0)
    cause = " ".join(log.read(500).decode(errors="replace").split())
    raise TransientError(f"`hadoop jar` could not start py4j's server: {cause}")
