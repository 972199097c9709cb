"""`Portfolio`: a rating model and the loans that it has rated, in one SQLite file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import msgspec
lazy import pandas as pd
lazy import pyarrow as pa

from finmr.portfolio import export, updates
from finmr.portfolio.schema import PORTFOLIO_FORMAT
from finmr.portfolio.sources import LoanTable, TableSource, make_id_chunk
from finmr.portfolio.store import PortfolioStore
from finmr.portfolio.summary import Loan, PortfolioSummary, UpdateResult
from finmr.support import database
from finmr.support.errors import FinmrError
from finmr.support.files import StrPath, check_output, open_output
from finmr.tables.options import ReadOptions
lazy from finmr.portfolio.plot import MAX_POINTS, save_plot
lazy from finmr.portfolio.training.procedure import (
    TrainingOptions,
    TrainingResult,
    retrain_model,
    train_model,
)


class Portfolio:
    """Open the portfolio at `path`. `Portfolio.create` makes a new one.

    A table is a path, a pandas or polars DataFrame, or an Arrow table. `options` says how to read
    it. Each update is one transaction, and no method keeps the file open, so several processes
    can share a portfolio.

    Attributes
    ----------
    training : TrainingResult or None
        The features, exclusions and metrics of this object's `create` or latest `retrain`.

    Examples
    --------
    >>> portfolio = Portfolio.create("loans.book", train=rated, target="rating")  # doctest: +SKIP
    >>> portfolio.add(new_loans, id="loan_id").added  # doctest: +SKIP
    100
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.training: TrainingResult | None = None
        with self._open_store() as store:
            store.load_settings()

    @classmethod
    def create(
        cls,
        path: StrPath,
        train: TableSource,
        target: str | int,
        *,
        validation: TableSource | None = None,
        k: int | None = None,
        drop: Iterable[str | int] = (),
        use: Iterable[str | int] = (),
        group: str | int | None = None,
        categorical: Iterable[str | int] = (),
        numeric: Iterable[str | int] = (),
        allow_ratings: Iterable[str] = (),
        paper: bool = False,
        options: ReadOptions | None = None,
    ) -> Self:
        """Train a model on `train`, and create an empty portfolio. `path` must not exist.

        Parameters
        ----------
        target : the column of ratings.
        validation : other rated loans, on which the model is only measured.
        k : the number of neighbours. By default cross-validation chooses it.
        drop, use : columns to exclude, and columns to include that a default would exclude.
        group : the column whose equal values stay in one fold. By default, a repeating identifier.
        categorical, numeric : columns whose inferred type is overridden.
        allow_ratings : ratings that are valid although only one training loan has them.
        paper : use paper 3's Euclidean distance on all features, with no tuning or calibration.
        """
        if os.path.lexists(path):
            raise FinmrError(f"{path} already exists. Choose another name for the new portfolio.")
        check_output(Path(path).absolute())
        training_options = TrainingOptions(
            k, paper, drop, group, allow_ratings, validation, options, use, categorical, numeric
        )
        result = train_model(train, target, training_options)
        with database.create_database(Path(path), PORTFOLIO_FORMAT) as connection:
            store = PortfolioStore(connection)
            store.initialize_settings()
            store.save_model(result.settings, result.training_set)
            store.add_input_paths(result.input_paths)
        portfolio = cls(path)
        portfolio.training = result
        return portfolio

    def add(
        self, loans: TableSource, id: str | int, *, options: ReadOptions | None = None
    ) -> UpdateResult:
        """Rate and store the loans that are new or changed. `id` names their id column."""
        with self._open_store(write=True) as store:
            expected_names = [str(id), *store.load_settings().features.names]
            table = LoanTable(loans, options, expected_names, "loans")
            return updates.add_loans(store, table, table.find_column(id))

    def remove(
        self,
        loans: TableSource | Iterable[str | int],
        id: str | int | None = None,
        *,
        options: ReadOptions | None = None,
    ) -> UpdateResult:
        """Erase the loans in a list of ids, or in the `id` column of a table.

        Ids that the portfolio does not hold are counted in `skipped`. The file is rewritten, so
        that no byte of a removed loan remains.
        """
        if id is None:
            chunks = iter([make_id_chunk(loans)])
        else:
            table = LoanTable(loans, options, [str(id)], "loans")
            chunks = table.iterate_chunks(table.find_column(id))
        with self._open_store(write=True) as store:
            return updates.remove_loans(store, chunks)

    def retrain(
        self,
        train: TableSource | None = None,
        target: str | int | None = None,
        *,
        validation: TableSource | None = None,
        k: int | None = None,
        drop: Iterable[str | int] = (),
        group: str | int | None = None,
        allow_ratings: Iterable[str] = (),
        paper: bool | None = None,
        options: ReadOptions | None = None,
    ) -> UpdateResult:
        """Replace the model and rate every loan again. The parameters are those of `create`.

        An omitted parameter keeps its earlier value. `drop` erases features from every loan.
        """
        training_options = TrainingOptions(
            k, paper, drop, group, allow_ratings, validation, options
        )
        with self._open_store(write=True) as store:
            result = retrain_model(
                store.load_settings(), store.load_training_set(), train, target, training_options
            )
            update = updates.replace_model(store, result.settings, result.training_set)
            store.add_input_paths(result.input_paths)
        self.training = result
        return update

    def summary(self) -> PortfolioSummary:
        """Return the counts by rating, the model's settings and the last update."""
        with self._open_store() as store:
            return PortfolioSummary(
                store.get_counts(), store.load_settings(), store.load_last_update()
            )

    def loan(self, id: str | int) -> Loan:
        """Return one loan's features, rating and probabilities."""
        with self._open_store() as store:
            ids = updates.resolve_ids(store, make_id_chunk([id]).keys)
            row = next(store.find_loans(ids, "id, features, rating, probabilities"), None)
            if row is None:
                raise FinmrError(f"{self.path} has no loan with the id {str(id)!r}.")
            return Loan.from_row(store.load_settings(), *row)

    def export(self, path: StrPath) -> int:
        """Write the id, `rating` and each `p_<rating>` as CSV, and return the number of loans.

        `-` is standard output. A database, or a table of the portfolio's inputs, is not replaced.
        """
        with self._open_store() as store:
            export.check_not_loan_table(path, store.load_settings())
            with open_output(path, [self.path, *store.get_input_paths()]) as file:
                export.write_csv(store, file)
            return sum(store.get_counts().values())

    def to_frame(self) -> pd.DataFrame:
        """Return the rows and columns of `export`."""
        with self._open_store() as store:
            return pa.concat_tables(export.iterate_tables(store)).to_pandas()

    def plot(self, path: StrPath) -> None:
        """Plot the loans and the counts by rating, to a .png, .svg or .pdf file."""
        with self._open_store() as store:
            check_output(path, [self.path, *store.get_input_paths()])
            counts, settings = store.get_counts(), store.load_settings()
            rows = store.sample_loans(MAX_POINTS)
        save_plot(Path(path), settings, counts, rows)

    @contextmanager
    def _open_store(self, write: bool = False) -> Iterator[PortfolioStore]:
        """Yield the store in one transaction. A writer then completes any pending erasure."""
        try:
            with database.open_transaction(self.path, PORTFOLIO_FORMAT, write=write) as connection:
                store = PortfolioStore(connection)
                yield store
                erasure_count = store.get_pending_erasures() if write else 0
        except msgspec.DecodeError as error:
            raise database.make_damaged_error(self.path, PORTFOLIO_FORMAT, str(error)) from None
        if erasure_count:
            self._erase_deleted_rows(erasure_count)

    def _erase_deleted_rows(self, erasure_count: int) -> None:
        try:
            database.vacuum_database(self.path, PORTFOLIO_FORMAT)
            with database.open_transaction(self.path, PORTFOLIO_FORMAT, write=True) as connection:
                PortfolioStore(connection).clear_pending_erasures(erasure_count)
        except FinmrError as error:
            raise FinmrError(
                f"The update of {self.path} was committed, but the file still holds bytes of "
                f"deleted rows. Repeat the command to erase them. The erasure failed with: {error}"
            ) from None
