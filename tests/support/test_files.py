import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from finmr.support.errors import FinmrError
from finmr.support.files import check_output, open_output, write_atomically


def write_output(path, data=b"new", inputs=()):
    with open_output(path, inputs) as file:
        file.write(data)


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_output_cannot_be_an_input_under_another_name(tmp_path, make_link):
    (tmp_path / "loans.csv").write_bytes(b"old")
    make_link(tmp_path / "loans.csv", tmp_path / "link.csv")
    with pytest.raises(FinmrError, match="is the input"):
        write_output(tmp_path / "link.csv", inputs=[tmp_path / "loans.csv"])
    assert (tmp_path / "link.csv").read_bytes() == b"old"


def test_output_cannot_be_a_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "loans.book")) as connection:
        connection.execute("CREATE TABLE loans (id)")
    with pytest.raises(FinmrError, match="SQLite database"):
        check_output(tmp_path / "loans.book")


@pytest.mark.parametrize("name", ["summary.json", "spec.toml", "models/lr.json"])
def test_output_cannot_be_a_file_of_any_run_directory(tmp_path, name):
    (tmp_path / "models").mkdir()
    (tmp_path / name).touch()
    check_output(tmp_path / name)
    (tmp_path / "summary.json").write_text('{"format_version": 1}')
    with pytest.raises(FinmrError, match="run directory"):
        check_output(tmp_path / name)
    for data in b"first", b"second":
        write_output(tmp_path / "scores.csv", data)


@pytest.mark.parametrize(("name", "message"), [(".", "regular file"), ("a/b", "no directory")])
def test_unwritable_output_is_refused(tmp_path, name, message):
    with pytest.raises(FinmrError, match=message):
        check_output(tmp_path / name)


def test_output_through_a_symlink_writes_its_target(tmp_path):
    (tmp_path / "latest.csv").symlink_to("scores.csv")
    for data in b"dangling", b"existing":
        write_output(tmp_path / "latest.csv", data)
        assert (tmp_path / "latest.csv").is_symlink()
        assert (tmp_path / "scores.csv").read_bytes() == data
    assert (tmp_path / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_dash_is_standard_output(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    write_output("-")
    assert capsysbinary.readouterr().out == b"new"
    assert not os.listdir(tmp_path)


def test_longest_file_name_is_writable(tmp_path):
    write_output(tmp_path / ("é" * 127))
    assert os.listdir(tmp_path) == ["é" * 127]


def test_failed_write_names_the_output_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_bytes(b"old")
    with (
        pytest.raises(OSError, match=r"No space left.*scores\.csv'"),
        write_atomically(path),
        open("/dev/full", "wb", buffering=0) as file,  # noqa: PTH123
    ):
        file.write(b"new")
    assert (os.listdir(tmp_path), path.read_bytes()) == (["scores.csv"], b"old")


def test_next_write_removes_the_temporary_file_of_a_killed_writer(tmp_path):
    path = tmp_path / "scores[1].csv"
    script = (
        "import os, pathlib, sys; from finmr.support.files import write_atomically\n"
        "with write_atomically(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)
    assert len(list(tmp_path.glob(".*.partial"))) == 1
    write_output(path)
    assert os.listdir(tmp_path) == [path.name]


def test_temporary_file_of_a_live_writer_is_kept(tmp_path):
    with write_atomically(tmp_path / "scores.csv") as temporary_path:
        temporary_path.write_bytes(b"outer")
        write_output(tmp_path / "scores.csv", b"inner")
    assert (tmp_path / "scores.csv").read_bytes() == b"outer"


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_exclusive_write_never_replaces_a_file(tmp_path, monkeypatch, has_hard_links):
    def fail_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_hard_links:
        monkeypatch.setattr(os, "link", fail_link)
    path = tmp_path / "loans.book"
    with write_atomically(path, overwrite=False) as temporary_path:
        temporary_path.write_bytes(b"first")
    with pytest.raises(FileExistsError), write_atomically(path, overwrite=False):
        pass
    assert (os.listdir(tmp_path), path.read_bytes()) == (["loans.book"], b"first")
