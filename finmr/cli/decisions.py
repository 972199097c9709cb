"""The options for deciding with a model, and for reviewing those decisions."""

import click

from finmr.cli.options import compose_decorators, make_list_option

segment_option = click.option(
    "--segment", metavar="COL", help="Report the results for each value of this column."
)
benchmark_option = click.option(
    "--benchmark",
    metavar="COL|RUN",
    help="Compare the model with a column of scores or an earlier run, on the same loans.",
)
cutoff_options = compose_decorators(
    click.option(
        "--cutoff",
        type=float,
        metavar="PROBABILITY",
        help="Predict the event at or above this probability.  [default: best balanced accuracy]",
    ),
    click.option(
        "--approval-rate",
        type=float,
        metavar="FRACTION",
        help="Set the cut-off so that it approves this fraction of the loans.",
    ),
)
decision_options = compose_decorators(
    cutoff_options,
    make_list_option(
        "--master-scale",
        metavar="GRADE=BOUND,...",
        help="Each rating grade's highest probability.  [default: ten equal grades, A to J]",
    ),
    click.option(
        "--exposure", metavar="COL", help="The loan amounts, for expected loss and profit."
    ),
    click.option(
        "--loss-rate",
        type=float,
        metavar="FRACTION",
        help="The fraction of the exposure that an event loses.",
    ),
    click.option(
        "--margin",
        type=float,
        metavar="FRACTION",
        help="The fraction of the exposure that a non-event earns.",
    ),
    segment_option,
    make_list_option(
        "--protected", help="Columns that no model may read, and whose groups the report compares."
    ),
    benchmark_option,
)
