"""The manual's examples run as written, its links resolve, and its reference is current.

A code block's language says how it is tested. `sh` and `python` blocks run in order, and `toml`
blocks are saved under the name in their first line. A `text` block is an excerpt of the preceding
command's output. `bash` blocks need a cluster or other data, so their options are only parsed.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from finmr.cli.main import finmr
from scripts.generate_reference import REFERENCE_PATH, format_reference

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted((ROOT / "docs").glob("*.md")))]
MAX_WORD_COUNT = 12_000


def read_code_blocks(page, *languages):
    """Return the language and the code of each block in one of `languages`."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [block for block in blocks if block[0] in languages]


def normalize_lines(text):
    return {" ".join(line.split()) for line in text.splitlines()}


def run_program(arguments, directory):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        arguments,
        cwd=directory,
        env=os.environ | {"PATH": search_path},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if read_code_blocks(page, "sh", "python")])
def test_examples_run_and_print_the_shown_output(page, tmp_path, request):
    for name in "sample_data", "scripts":
        (tmp_path / name).symlink_to(ROOT / name)
    if "walkthrough" in page:
        (tmp_path / "data").symlink_to(request.getfixturevalue("public_data"))
    output = ""
    for language, code in read_code_blocks(page, "sh", "python", "toml", "text"):
        match language:
            case "sh":
                output = run_program(["bash", "-ec", code], tmp_path)
            case "python":
                output = run_program([sys.executable, "-c", code], tmp_path)
            case "toml":
                (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
            case "text":
                assert normalize_lines(code) <= normalize_lines(output), output


@pytest.mark.parametrize("page", PAGES)
def test_example_commands_parse(page):
    for _, code in read_code_blocks(page, "sh", "bash"):
        for line in re.findall(r"^finmr (.*)", code.replace("\\\n", " "), re.M):
            command, arguments = finmr, shlex.split(line)
            while isinstance(command, click.Group) and arguments:
                command = command.commands[arguments.pop(0)]
            command.make_context(line, arguments)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_option_reference_is_current():
    assert REFERENCE_PATH.read_text() == format_reference(), (
        "Run python -m scripts.generate_reference."
    )


def test_manual_is_within_word_limit():
    assert sum(len((ROOT / page).read_text().split()) for page in PAGES) <= MAX_WORD_COUNT
