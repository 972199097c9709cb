"""Download the public tables from the UCI Machine Learning Repository into DIRECTORY."""

import io
import urllib.request
import zipfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath

import click

from finmr.support.files import write_atomically

UCI_BASE_URL = "https://archive.ics.uci.edu/static/public"
ARCHIVES = {
    "27/credit+approval.zip": ["crx.data"],
    "143/statlog+australian+credit+approval.zip": ["australian.dat"],
    "144/statlog+german+credit+data.zip": ["german.data", "german.data-numeric"],
    "222/bank+marketing.zip": ["bank.csv", "bank-full.csv", "bank-additional.csv"],
    "267/banknote+authentication.zip": ["data_banknote_authentication.txt"],
    "350/default+of+credit+card+clients.zip": ["default of credit card clients.xls"],
    "365/polish+companies+bankruptcy+data.zip": ["5year.arff"],
}


def iterate_archive_members(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the base name and content of each file, including those in nested archives."""
    with zipfile.ZipFile(io.BytesIO(archive)) as zip_file:
        for name in zip_file.namelist():
            if name.endswith(".zip"):
                yield from iterate_archive_members(zip_file.read(name))
            else:
                yield PurePosixPath(name).name, zip_file.read(name)


def download_files(url: str, file_names: list[str], directory: Path) -> None:
    with urllib.request.urlopen(url, timeout=60) as response:
        contents = {
            name: content
            for name, content in iterate_archive_members(response.read())
            if name in file_names
        }
    for name, content in contents.items():
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)
        click.echo(f"Wrote {directory / name}")
    if absent_names := [name for name in file_names if name not in contents]:
        raise FileNotFoundError(f"the archive does not contain {', '.join(absent_names)}")


@click.command(help=__doc__)
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--source", default=UCI_BASE_URL, show_default=True, help="The base URL of UCI or of a mirror."
)
def main(directory: Path, source: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    failures = []
    for archive, file_names in ARCHIVES.items():
        url = f"{source.rstrip('/')}/{archive}"
        if missing_names := [name for name in file_names if not (directory / name).exists()]:
            try:
                download_files(url, missing_names, directory)
            except (OSError, HTTPException, zipfile.BadZipFile) as error:
                failures.append(f"{url}: {error}")
    if failures:
        raise click.ClickException(
            "\n".join(["These downloads failed. Run the command again to retry them:", *failures])
        )


if __name__ == "__main__":
    main()
