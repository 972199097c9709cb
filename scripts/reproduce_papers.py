"""Print the papers' published figures beside the reproduced ones.

Run it from the project's root: python -m scripts.reproduce_papers DIRECTORY
"""

from pathlib import Path

import click

from finmr.support.errors import FinmrError
from scripts.papers import algorithms, dynamic_neighbour, portfolio, subset_sizes, weighted_jungle


@click.command(help=__doc__)
@click.argument(
    "directory", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--paper", type=click.IntRange(1, 4), multiple=True, help="All four if not given.")
@click.option("--timing", is_flag=True, help="Add papers 3 and 4's times. Use an idle machine.")
def main(directory: Path, paper: tuple[int, ...], timing: bool) -> None:
    try:
        for paper_number in paper or (1, 2, 3, 4):
            reproduce_paper(paper_number, directory, timing)
            click.echo()
    except FinmrError as error:
        raise click.ClickException(str(error)) from error


def reproduce_paper(paper: int, directory: Path, timing: bool) -> None:
    if paper == 1:
        dynamic_neighbour.reproduce_results(directory)
    elif paper == 2:
        weighted_jungle.reproduce_results(directory)
    elif paper == 3:
        portfolio.reproduce_results()
        if timing:
            portfolio.time_models()
            portfolio.time_task_granularities()
    else:
        subset_sizes.reproduce_results(directory, timing)
        algorithms.compare_algorithms(directory, timing)


if __name__ == "__main__":
    main()
