import io
import re
import sys

import pytest

from finmr.cli.display import make_progress_callback, print_table, show_progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def narrow_colour_environment(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "40", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)


def test_piped_table_is_plain_and_aligned_by_display_width(capsys):
    print_table(["name", "rows", ""], [["金額", 5, ""], ["amount", "12,345", "shifted"]])
    assert capsys.readouterr().out.splitlines() == [
        "name      rows",
        "------  ------",
        "金額         5",
        "amount  12,345  shifted",
    ]


@pytest.mark.parametrize("terminal_type", ["xterm", "dumb"])
def test_terminal_table_is_not_wrapped(monkeypatch, terminal_type):
    monkeypatch.setenv("TERM", terminal_type)
    monkeypatch.setattr(sys, "stdout", terminal := Terminal())
    print_table(["name", "rows"], [["long name " * 30 + "end", 1]])
    assert "long name " * 30 + "end" in terminal.getvalue().splitlines()[2]
    assert ("\x1b[1m" in terminal.getvalue()) == (terminal_type == "xterm")


def test_markup_and_control_characters_in_cells_stay_text(capsys):
    print_table(["[bold]a[/]"], [["[/x] :smile:"], ["\x1b[2J\r\n\u202e"]])
    header, _, *rows = capsys.readouterr().out.splitlines()
    assert [header, *rows] == ["[bold]a[/]", "[/x] :smile:", r"\x1b[2J\r\n\u202e"]


@pytest.mark.parametrize(("quiet", "expected"), [(False, "stage \\x07\n"), (True, "")])
def test_progress_lines_go_to_standard_error(capsys, quiet, expected):
    make_progress_callback(quiet)("stage \a")
    assert capsys.readouterr() == ("", expected)


def test_progress_bar_is_drawn_only_on_a_terminal(monkeypatch):
    pipe, terminal = io.StringIO(), Terminal()
    for stream in pipe, terminal:
        monkeypatch.setattr(sys, "stderr", stream)
        with show_progress_bar("Folds", 3) as advance:
            advance()
            advance()
    assert pipe.getvalue() == ""
    assert re.search("Folds.*2/3", terminal.getvalue())
