"""The loans' ids, ratings and probabilities as Arrow tables and as CSV."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from finmr.portfolio.features import unpack_rows
from finmr.portfolio.settings import ModelSettings
from finmr.portfolio.sources import LoanTable
from finmr.portfolio.store import PortfolioStore
from finmr.support.errors import FinmrError
from finmr.support.files import StrPath, is_standard_output
from finmr.tables.arrays import make_string_array, wrap_numpy
from finmr.tables.names import normalize_column_name
from finmr.tables.writing import format_csv


def iterate_tables(store: PortfolioStore) -> Iterator[pa.Table]:
    """Yield an empty table, which carries the header, and then the loans in pages."""
    ratings = store.load_settings().ratings
    names = ["rating", *(f"p_{rating}" for rating in ratings)]
    id_column = store.get_id_column()
    names.insert(0, "id" if id_column is None or id_column in names else id_column)
    pages = store.iterate_pages("id, rating, probabilities")
    for ids, loan_ratings, records in chain([[(), (), ()]], pages):
        probabilities = map(wrap_numpy, unpack_rows(records, len(ratings)).T)
        yield pa.Table.from_arrays(
            [make_string_array(ids), make_string_array(loan_ratings), *probabilities], names=names
        )


def write_csv(store: PortfolioStore, file: BinaryIO) -> None:
    for index, table in enumerate(iterate_tables(store)):
        file.write(format_csv(table, header=index == 0))


def check_not_loan_table(path: StrPath, settings: ModelSettings) -> None:
    """Raise FinmrError if `path` is a table with all the portfolio's features.

    This protects the inputs that the portfolio has no path for: moved ones, and those of version 1.
    """
    if is_standard_output(path) or not Path(path).is_file():
        return
    try:
        names = LoanTable(path, None, settings.features.names).names
    except FinmrError:
        return
    keys = set(map(normalize_column_name, names))
    export_keys = {normalize_column_name(f"p_{rating}") for rating in settings.ratings}
    if keys.isdisjoint(export_keys) and keys >= set(
        map(normalize_column_name, settings.features.names)
    ):
        raise FinmrError(
            f"The output {path} is a table of loans with the portfolio's features, such as its "
            "training file. Choose another name."
        )
