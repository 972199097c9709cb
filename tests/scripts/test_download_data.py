import io
import zipfile

import pytest
from click.testing import CliRunner

from scripts.download_data import ARCHIVES, main


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def mirror(tmp_path):
    for archive, names in ARCHIVES.items():
        path = tmp_path / "mirror" / archive
        path.parent.mkdir(parents=True)
        nested_archive = build_zip({f"directory/{name}": name for name in names[1:]})
        path.write_bytes(
            build_zip({names[0]: names[0], "notes.txt": "", "inner.zip": nested_archive})
        )
    return tmp_path / "mirror"


def run_download(mirror):
    directory = mirror.parent / "data"
    result = CliRunner().invoke(main, [str(directory), "--source", mirror.as_uri()])
    return result, {path.name: path.read_text() for path in directory.iterdir()}


def test_download_writes_only_listed_tables(mirror):
    result, files = run_download(mirror)
    assert result.exit_code == 0
    assert files == {name: name for names in ARCHIVES.values() for name in names}


def test_download_keeps_existing_files(mirror):
    (mirror.parent / "data").mkdir()
    (mirror.parent / "data" / "bank.csv").write_text("existing")
    assert run_download(mirror)[1]["bank.csv"] == "existing"


@pytest.mark.parametrize(
    "content", [b"<html>", build_zip({"other": ""})], ids=["no zip", "no table"]
)
def test_download_reports_invalid_archive_and_continues(mirror, content):
    (mirror / "27/credit+approval.zip").write_bytes(content)
    result, files = run_download(mirror)
    assert result.exit_code == 1
    assert "credit+approval.zip" in result.stderr
    assert "crx.data" not in files
    assert "5year.arff" in files
