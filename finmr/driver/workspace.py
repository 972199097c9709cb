"""Private scratch space beside an output: checkpoints, and the result until it is complete.

    .OUTPUT.unfinished/
        lock
        resumable.json    the attempt that --resume continues, and its input and options
        attempt-*/        the files of one attempt

A new run replaces the resumable attempt only once its own input has been accepted.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from mrjob.parse import is_uri

from finmr.driver.engines.base import ProgressCallback
from finmr.support import codec
from finmr.support.errors import FinmrError, TransientError
from finmr.support.files import (
    StrPath,
    add_path_to_write_errors,
    get_hidden_prefix,
    is_standard_output,
    write_atomically,
)
lazy from finmr.driver.storage.hdfs import remove_remote_directories

CHECKPOINT_SUFFIX = ".checkpoint"

_DEFAULT_PARENT = Path("runs")


class OutputTakenError(FinmrError):
    """The output exists, or another process is writing it."""


@dataclass(frozen=True)
class _ResumableAttempt:
    name: str
    identity: dict[str, Any]


class ScratchDirectory:
    """A private, locked directory. The next command on `output` removes what a killed one left."""

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f"{get_hidden_prefix(output)}unfinished")
        self._lock_descriptor = self._acquire_lock(output)

    def create_attempt(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="attempt-", dir=self.path))

    def remove_attempts(self, keep: Iterable[Path | None] = ()) -> None:
        for attempt in set(self.path.glob("attempt-*")).difference(keep):
            if any(attempt.glob("*.hdfs")):
                remove_remote_directories(attempt)
            shutil.rmtree(attempt)

    def close(self, keep: Path | None = None) -> None:
        """Remove all attempts but `keep`, and release the lock."""
        try:
            self.remove_attempts([keep])
            if not keep:
                for path in self.path.iterdir():
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        finally:
            os.close(self._lock_descriptor)
        if not keep:
            with suppress(OSError):  # another process may have locked it since
                self.path.rmdir()

    def _acquire_lock(self, output: Path) -> int:
        lock_path, uid = self.path / "lock", os.geteuid()
        while True:
            try:
                self.path.mkdir(0o700, exist_ok=True)
            except OSError as error:
                raise FinmrError(f"Cannot write {output}: {error.strerror}.") from None
            with suppress(FileNotFoundError):  # the previous holder is removing the directory
                if self.path.is_symlink() or self.path.lstat().st_uid != uid:
                    raise OutputTakenError(
                        f"Scratch directory {self.path} is a symlink or is not owned by uid {uid}."
                    )
                descriptor = os.open(lock_path, os.O_RDWR | os.O_CREAT, 0o600)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    os.close(descriptor)
                    raise OutputTakenError(f"Another finmr command is writing {output}.") from None
                if os.fstat(descriptor).st_nlink:
                    return descriptor
                os.close(descriptor)


def open_scratch_directory(output: str) -> AbstractContextManager[Path]:
    """Empty scratch space for a command that writes the file `output` and never resumes.

    For a local file it is on the disk that must have room for the output.
    """
    if is_uri(output) or is_standard_output(output):
        return open_temporary_directory()
    return _open_only_attempt(ScratchDirectory(Path(output).resolve()))


def open_temporary_directory() -> AbstractContextManager[Path]:
    """Empty scratch space under TMPDIR. A later command removes it if this process is killed."""
    parent, stem = Path(tempfile.gettempdir()), f"finmr-{os.geteuid()}"
    return _open_only_attempt(_claim_free_directory(ScratchDirectory, parent, stem))


@contextmanager
def _open_only_attempt(scratch: ScratchDirectory) -> Iterator[Path]:
    try:
        scratch.remove_attempts()
        yield scratch.create_attempt()
    finally:
        scratch.close()


class Workspace(ScratchDirectory):
    """`directory` holds this attempt's files, and `result` becomes `output` in one rename."""

    directory: Path

    def __init__(self, output: Path) -> None:
        self.output = output.resolve()
        is_empty_directory = self.output.is_dir() and not any(self.output.iterdir())
        if self.output == Path.cwd() or (self.output.exists() and not is_empty_directory):
            raise OutputTakenError(f"{output} exists already. Choose another -o, or remove it.")
        self.output.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(self.output)
        self._marker_file = self.path / "resumable.json"
        self._identity: dict[str, Any] | None = None

    @property
    def result(self) -> Path:
        return self.directory / "result"

    def find_resumable_attempt(self) -> Path | None:
        if self._marker_file.exists():
            attempt = self.path / self._read_marker_file().name
            if any(attempt.glob(f"*{CHECKPOINT_SUFFIX}")):
                return attempt
        return None

    def start_attempt(self, identity: dict[str, Any] | None) -> None:
        """`identity` holds the input and the options. With None, the run cannot be resumed."""
        self._identity = identity and msgspec.json.decode(codec.encode_json(identity))
        resumable = self.find_resumable_attempt()
        if resumable == self.directory:
            self._check_identity()
        elif not resumable:
            self.replace_resumable_attempt()
        shutil.rmtree(self.result, ignore_errors=True)
        self.result.mkdir()

    def replace_resumable_attempt(self) -> None:
        if self._identity:
            attempt = _ResumableAttempt(self.directory.name, self._identity)
            with write_atomically(self._marker_file) as temporary_path:
                temporary_path.write_bytes(codec.encode_json(attempt))
        self.remove_attempts([self.directory])

    def publish_result(self) -> None:
        for path in self.result.rglob("*"):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                with add_path_to_write_errors(path):
                    os.fsync(descriptor)
            finally:
                os.close(descriptor)
        self.result.rename(self.output)
        self._marker_file.unlink(missing_ok=True)

    def _read_marker_file(self) -> _ResumableAttempt:
        return codec.decode_json(self._marker_file.read_bytes(), _ResumableAttempt)

    def _check_identity(self) -> None:
        if not self._identity:
            raise FinmrError("Only a run from files can be resumed, not one from a data frame.")
        recorded = self._read_marker_file().identity
        if changed := [name for name, now in self._identity.items() if now != recorded.get(name)]:
            raise FinmrError(
                f"Cannot resume {self.output}, because these changed: {', '.join(changed)}. "
                "Restore them, or omit --resume to start again."
            )


@contextmanager
def open_workspace(
    output: StrPath | None, stem: str, resume: bool, progress: ProgressCallback
) -> Iterator[Workspace]:
    """Without `output`, use the first free one of runs/STEM, runs/STEM-2 and so on."""
    workspace = (
        Workspace(Path(output))
        if output
        else _claim_free_directory(Workspace, _DEFAULT_PARENT, stem)
    )
    keep = earlier = None
    try:
        keep = earlier = workspace.find_resumable_attempt()
        if resume and not earlier:
            raise FinmrError(f"There is no interrupted run of {workspace.output} to resume.")
        workspace.remove_attempts([earlier])
        workspace.directory = earlier if resume and earlier else workspace.create_attempt()
        yield workspace
        keep = None
    except BaseException as error:
        keep = workspace.find_resumable_attempt()
        is_bad_input = isinstance(error, FinmrError) and not isinstance(error, TransientError)
        if is_bad_input and keep != earlier:
            keep = None  # the same command would fail again
        elif keep and not is_bad_input and keep == workspace.directory:
            progress(f"To continue, add --resume to the same command. Its work is in {keep.parent}")
        raise
    finally:
        workspace.close(keep)


def _claim_free_directory[T: ScratchDirectory](scratch_type: type[T], parent: Path, stem: str) -> T:
    for number in count(1):
        with suppress(OutputTakenError):
            return scratch_type(parent / (f"{stem}-{number}" if number > 1 else stem))
    raise AssertionError
