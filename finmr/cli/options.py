"""Groups of options that several commands share."""

import csv
import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from finmr.cli.reading import add_read_options
from finmr.driver.options import RUNNERS, Options
from finmr.spec.options import SOLVERS, TRANSFORMS

Command = Callable[..., Any]

# These are passed to mrjob under the same names, and override mrjob.conf.
_CLUSTER_OPTIONS = {
    "--conf-path": "An mrjob.conf to use instead of the default.",
    "--jobconf": "A Hadoop or Spark setting, KEY=VALUE.",
    "--python-bin": "The Python executable on the nodes.",
    "--archives": "An archive to unpack in each cluster task's directory, PATH#NAME.",
    "--setup": "A shell command to run before each cluster task.",
    "--cmdenv": "An environment variable for cluster tasks, KEY=VALUE.",
    "--hadoop-bin": "The hadoop command.",
    "--hadoop-streaming-jar": "Hadoop's streaming jar.",
    "--hadoop-tmp-dir": "The parent of the scratch directory on HDFS.",
    "--spark-master": "Spark's master URL, such as yarn.  [default: local[*]]",
}


def compose_decorators(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(
        lambda inner, decorator: decorator(inner), reversed(decorators), command
    )


def make_list_option(
    *flags: str, metavar: str = "COL,...", **settings: Any
) -> Callable[[Command], Command]:
    """Return a repeatable option whose values are comma-separated lists with CSV quoting."""

    def parse_lists(_context: Any, _option: Any, texts: Sequence[str]) -> tuple[str, ...]:
        rows = csv.reader(texts, skipinitialspace=True)
        return tuple(name.strip() for row in rows for name in row if name.strip())

    return click.option(*flags, multiple=True, metavar=metavar, callback=parse_lists, **settings)


def _add_cluster_options(command: Command) -> Command:
    """Add mrjob's options to `command`, which receives them as `cluster: tuple[str, ...]`."""

    @functools.wraps(command)
    def call_with_cluster_options(*args: Any, queue: str | None, **kwargs: Any) -> Any:
        mrjob_arguments = [f"--jobconf=mapreduce.job.queuename={queue}"] if queue else []
        for flag in _CLUSTER_OPTIONS:
            mrjob_arguments += [
                f"{flag}={value}" for value in kwargs.pop(flag[2:].replace("-", "_"))
            ]
        return command(*args, cluster=tuple(mrjob_arguments), **kwargs)

    return compose_decorators(
        click.option("--queue", metavar="NAME", help="The YARN queue."),
        *(
            click.option(*(["-D"] * (flag == "--jobconf")), flag, multiple=True, help=text)
            for flag, text in _CLUSTER_OPTIONS.items()
        ),
    )(call_with_cluster_options)


quiet_option = click.option("-q", "--quiet", is_flag=True, help="Do not print progress.")

runner_options = compose_decorators(
    click.option(
        "-r",
        "--runner",
        type=click.Choice(RUNNERS),
        default="inline",
        help="Where the jobs run: in this process, in one process per core, on YARN or on Spark.",
    ),
    click.option("--chunks", type=int, help="Split the input into about this many map tasks."),
    _add_cluster_options,
)

selection_options = compose_decorators(
    click.argument("data", nargs=-1, required=True),
    click.option(
        "--target",
        metavar="COL",
        help="The target column: a name, a 1-based index, or `last`. Required without --spec.",
    ),
    click.option("--spec", metavar="FILE", help="The spec.toml of an earlier run, edited or not."),
    click.option(
        "--positive",
        multiple=True,
        metavar="LABEL",
        help="The label of the event. Repeat for several."
        "  [default: a label such as `bad` or `default`, or else the rarer of two]",
    ),
    click.option(
        "--negative",
        multiple=True,
        metavar="LABEL",
        help="The label of a non-event. Repeat for several. Rows with a label in neither "
        "--positive nor --negative are excluded.",
    ),
    click.option(
        "--where",
        metavar="EXPR",
        help="Keep only the rows that satisfy this SQL condition, such as "
        "\"term = 36 AND grade IN ('A', 'B')\".",
    ),
    click.option(
        "--outcome-window",
        type=int,
        metavar="MONTHS",
        help="Exclude loans that are younger than this on the --as-of date.",
    ),
    click.option(
        "--as-of",
        metavar="DATE",
        help="The date on which the labels were observed.  [default: the latest in --time-column]",
    ),
    click.option(
        "--test", multiple=True, metavar="FILE", help="Test on this file instead of 20% of DATA."
    ),
    click.option(
        "--time-column", metavar="COL", help="Test out of time, on the latest 20% of the rows."
    ),
    click.option(
        "--test-from", metavar="DATE", help="Test on the rows whose --time-column is this or later."
    ),
    click.option(
        "--group",
        metavar="COL",
        help="Keep rows with the same value in one partition; `none` disables it."
        "  [default: an identifier that repeats]",
    ),
    click.option("--weight", metavar="COL", help="The column of sample weights."),
    make_list_option("--drop", help="Columns to exclude."),
    make_list_option("--use", help="Columns to include that would be excluded by default."),
    make_list_option("--categorical", help="Columns to read as categories, even if numeric."),
    make_list_option("--numeric", help="Columns to read as numbers, not as codes or dates."),
    click.option(
        "--special",
        multiple=True,
        metavar="[COL=]VALUE,...",
        help="Values that are codes and get bins of their own, in COL or in every column.",
    ),
    click.option(
        "--max-rejected",
        default=Options.max_rejected,
        metavar="FRACTION",
        help="Fail if more than this fraction of the rows is rejected.",
    ),
    click.option(
        "--max-features",
        default=Options.max_features,
        metavar="K",
        help="The maximum number of features to select.",
    ),
    click.option(
        "--delta",
        type=float,
        help="A feature's symmetric uncertainty (SU) with the target must exceed this."
        "  [default: above chance]",
    ),
    click.option(
        "--eta",
        default=Options.eta,
        help="A feature's SU with each stronger retained feature must be below this.",
    ),
    click.option(
        "--seed", default=Options.seed, help="The random seed of the split and the models."
    ),
    quiet_option,
    add_read_options,
)

linear_options = compose_decorators(
    click.option(
        "--monotone",
        multiple=True,
        metavar="COL=DIRECTION",
        help="The event rate's direction as COL grows: increasing, decreasing or none (any shape).",
    ),
    make_list_option("--force", help="Features that the scorecard must use."),
    click.option(
        "--max-bins",
        default=Options.max_bins,
        metavar="N",
        help="The most bins for a scorecard feature, not counting missing and special values.",
    ),
    click.option(
        "--calibrate-to",
        type=float,
        metavar="RATE",
        help="Shift the probabilities so that their mean is this long-run event rate.",
    ),
    click.option(
        "--transform",
        type=click.Choice(TRANSFORMS),
        default=Options.transform,
        help="The linear models' inputs: weight of evidence (WoE), or standardised values.",
    ),
    click.option(
        "--solver",
        type=click.Choice(SOLVERS),
        default=Options.solver,
        help="Logistic regression's solver: Newton's method or gradient descent from zero.",
    ),
    click.option(
        "--paper",
        is_flag=True,
        help="Use the papers' slower algorithms: gradient descent, an SVM trained in each mapper,"
        " and the published jungle settings.",
    ),
    click.option("--l2", default=Options.l2, help="Logistic regression's L2 penalty."),
    click.option("--svm-c", default=Options.svm_c, help="The SVM's cost C of a margin violation."),
)

database_option = click.option(
    "--database",
    metavar="FILE",
    envvar="FINMR_DATABASE",
    show_envvar=True,
    help="The results database.  [default: ~/.finmr/results.db]",
)
