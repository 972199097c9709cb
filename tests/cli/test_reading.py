import click
from click.testing import CliRunner

from finmr.cli.reading import add_read_options
from finmr.tables.options import ReadOptions


def test_read_options_are_passed_as_one_argument():
    calls = []

    @click.command()
    @click.option("--before")
    @add_read_options
    @click.option("--after")
    def record_call(before, after, reading):
        calls.append((before, after, reading))

    CliRunner().invoke(record_call, "--no-header --delimiter tab --dates dmy --before 1 --after 2")
    assert calls == [("1", "2", ReadOptions(header=False, delimiter="\t", dates="dmy"))]
