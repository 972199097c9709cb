import pytest

from finmr.support.errors import FinmrError
from finmr.tables.files import find_files


@pytest.fixture
def directory(tmp_path):
    for name in ("a[1].csv", "a1.csv", "prêts 2.csv", "_SUCCESS", ".hidden", "a1.csv.crc"):
        (tmp_path / name).touch()
    return tmp_path


def test_directories_and_globs_list_each_data_file_once(directory):
    expected = [str(directory / name) for name in ("a1.csv", "a[1].csv", "prêts 2.csv")]
    assert (
        find_files([directory]) == find_files([directory / "*", directory / "a1.csv"]) == expected
    )


def test_a_path_that_exists_is_no_glob(directory, monkeypatch):
    monkeypatch.chdir(directory)
    assert find_files(["a[1].csv"]) == [str(directory / "a[1].csv")]


def test_unmatched_pattern_raises(directory):
    with pytest.raises(FinmrError, match="There is no file"):
        find_files([directory / "*.parquet"])


def test_too_many_files_raise(directory, monkeypatch):
    monkeypatch.setattr("finmr.tables.limits.MAX_FILES", 2)
    with pytest.raises(FinmrError, match="3 files, and the limit is 2"):
        find_files([directory])
