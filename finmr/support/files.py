"""Check output paths, and write files so that a kill or a full disk leaves no partial result."""

import errno
import fcntl
import glob
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from finmr.support.errors import FinmrError

type StrPath = str | os.PathLike[str]

_SQLITE_SIGNATURE = b"SQLite format 3\0"
_RUN_FILE_NAMES = ("summary.json", "report.html", "rejected.csv", "spec.toml")
_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TEMPORARY_SUFFIX = ".partial"
_MAX_STEM_BYTES = 200  # a name has at most 255 bytes, including the affixes


def is_standard_output(path: StrPath) -> bool:
    return os.fspath(path) in ("-", "/dev/stdout")


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise FinmrError if `path` cannot be written, or if replacing it would lose data.

    An existing file may be replaced, unless it is one of `inputs` under any name, an SQLite
    database (a portfolio or a results database), or a file of a run directory.
    """
    if is_standard_output(path):
        return
    target = _resolve_target(Path(path))
    if not target.exists():
        return
    for source in map(Path, inputs):
        if source.exists() and target.samefile(source):
            raise FinmrError(f"The output {path} is the input {source}. Choose another name.")
    if _is_database(target):
        raise FinmrError(
            f"The output {path} is an SQLite database, such as a portfolio or a results "
            "database. Choose another name."
        )
    if _is_run_file(target):
        raise FinmrError(f"The output {path} belongs to a run directory. Choose another name.")


@contextmanager
def open_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[BinaryIO]:
    """Open a user's output: standard output for `-`, or else a checked, atomically written file."""
    if is_standard_output(path):
        with add_path_to_write_errors("standard output"):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    check_output(path, inputs)
    with write_atomically(Path(path)) as temporary_path, temporary_path.open("wb") as file:
        yield file


@contextmanager
def write_atomically(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield an empty file of mode 600 that becomes `path`, or its symlink target, on success.

    Unless `overwrite` is true, raise FileExistsError if `path` exists by then.
    """
    target = _resolve_target(path)
    remove_stale_temporary_files(target)
    with add_path_to_write_errors(path):
        descriptor, temporary_path = _create_temporary_file(target)
        try:
            yield temporary_path
            os.fsync(descriptor)
            if overwrite:
                temporary_path.replace(target)
            else:
                _rename_exclusively(temporary_path, target)
        finally:
            temporary_path.unlink(missing_ok=True)
            os.close(descriptor)


def remove_stale_temporary_files(path: Path) -> None:
    """Remove the files that killed writers of `path` left. A live writer keeps its file locked."""
    target = path.resolve()
    pattern = f"{glob.escape(get_hidden_prefix(target))}{'?' * 8}{_TEMPORARY_SUFFIX}"
    for temporary_path in target.parent.glob(pattern):
        with suppress(OSError):
            descriptor = os.open(temporary_path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                temporary_path.unlink()
            finally:
                os.close(descriptor)


@contextmanager
def add_path_to_write_errors(path: StrPath) -> Iterator[None]:
    """Name `path` in a disk-full error, which the operating system reports without a file name."""
    try:
        yield
    except OSError as error:
        if error.errno in _WRITE_ERRNOS and error.filename is None:
            error.filename = os.fspath(path)
        raise


def _resolve_target(path: Path) -> Path:
    # Unlike `resolve`, `stat` obeys the kernel's restrictions on other users' symlinks.
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise FinmrError(f"Cannot write {path}: it is not a regular file.")
    target = path.resolve()
    if not target.parent.is_dir():
        raise FinmrError(f"Cannot write {path}: there is no directory {target.parent}.")
    return target


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE


def _is_run_file(path: Path) -> bool:
    is_model = path.parent.name == "models" and path.suffix == ".json"
    summary_path = (path.parent.parent if is_model else path.parent) / "summary.json"
    return (
        (is_model or path.name in _RUN_FILE_NAMES)
        and summary_path.is_file()
        and b'"format_version"' in summary_path.read_bytes()
    )


def get_hidden_prefix(target: Path) -> str:
    """The start of the name of a hidden sibling of `target`."""
    return f".{os.fsencode(target.name)[:_MAX_STEM_BYTES].decode(errors='ignore')}."


def _create_temporary_file(target: Path) -> tuple[int, Path]:
    """Return the descriptor and the path of a new, locked file beside `target`."""
    while True:
        try:
            descriptor, name = tempfile.mkstemp(
                _TEMPORARY_SUFFIX, get_hidden_prefix(target), target.parent
            )
        except OSError as error:
            error.filename = str(target)
            raise
        with suppress(OSError):  # without lock support, no process can take the file for stale
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if Path(name).exists():  # else another process removed it before it was locked
            return descriptor, Path(name)
        os.close(descriptor)


def _rename_exclusively(source: Path, target: Path) -> None:
    try:
        os.link(source, target)  # unlike a rename, a link never replaces a file
    except FileExistsError:
        raise
    except OSError:
        # The file system has no hard links. A lock on the directory orders finmr's writers.
        descriptor = os.open(target.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if target.exists():
                raise FileExistsError(errno.EEXIST, "File exists", str(target)) from None
            source.rename(target)
        finally:
            os.close(descriptor)
