"""One table gives the same cells, model and scores in every format."""

from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import finmr
from finmr.support.errors import FinmrError
from finmr.tables.batch import ColumnProjection
from finmr.tables.detection.schema_inference import infer_column_schema
from finmr.tables.schema import ColumnSchema
from finmr.tables.table_reader import TableReader

CELL_STRATEGIES = {
    "amount": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "count": st.integers(0, 12),
    "rate": st.integers(1, 3000).map(lambda points: f"{points / 100}%"),
    "branch": st.integers(0, 20).map("{:03}".format),
    "product": st.integers(0, 5).map(lambda index: str(4 * 10**18 + index)),
    "city": st.sampled_from(["Zürich", "北京", "New York", 'o"hare']),
    "flag": st.booleans(),
    "opened": st.dates(date(1950, 1, 1), date(2100, 1, 1)),
    "tenure": st.integers(0, 10**8).map(lambda seconds: pd.Timedelta(seconds=seconds)),
}


def write_formats(frame, directory):
    """The frame and its files. The workbook stores `rate` and `branch` as formatted numbers."""
    paths = [directory / f"loans.{extension}" for extension in ("csv", "parquet", "xlsx")]
    frame.to_csv(paths[0], index=False)
    frame.to_parquet(paths[1])
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(list(frame))
    for row, values in enumerate(frame.astype(object).itertuples(index=False), 2):
        for column, (name, value) in enumerate(zip(frame, values, strict=True), 1):
            if pd.isna(value):
                continue
            cell = sheet.cell(row, column, value)
            if name == "rate":
                cell.value, cell.number_format = float(value[:-1]) / 100, "0.00%"
            elif name == "branch":
                cell.value, cell.number_format = int(value), "000"
    workbook.save(paths[2])
    return [frame, *paths]


@settings(max_examples=12)
@given(
    st.lists(
        st.fixed_dictionaries({name: st.none() | cells for name, cells in CELL_STRATEGIES.items()}),
        min_size=2,
        max_size=12,
    )
)
def test_formats_give_equal_schemas_and_cells(tmp_path_factory, get_cells, rows):
    frame = pd.DataFrame(rows).assign(row=range(len(rows)))
    results = []
    for table in write_formats(frame, tmp_path_factory.mktemp("formats")):
        columns, _ = TableReader(table).read_columns()
        schemas = [infer_column_schema(*item) for item in columns.items()]
        scored, _ = TableReader(table).read_columns(ColumnProjection.from_schemas(schemas))
        cells = [get_cells(schema.convert_column(columns[schema.name])) for schema in schemas]
        assert cells == list(map(get_cells, scored.values()))
        labels = [(s.type, s.unit, s.code_width) for s in schemas]
        results.append(
            (labels, [[c.lower() if isinstance(c, str) else c for c in x] for x in cells])
        )
    assert results[1:] == results[:1] * 3


@pytest.mark.slow
def test_formats_give_equal_models_and_scores(tmp_path, run_finmr):
    rng, row_count = np.random.default_rng(0), 600
    rate, branch = rng.integers(500, 3000, row_count) / 100, rng.integers(4, size=row_count)
    days, flag = rng.integers(1, 900, row_count), rng.random(row_count) < 0.5
    log_odds = (rate - 17) / 5 + 2 * (branch % 2) - days / 250 + 2 * flag - 1
    frame = pd.DataFrame(
        {
            "rate": [f"{value}%" for value in rate],
            "branch": [f"{value:03}" for value in branch],
            "tenure": pd.to_timedelta(days, "D"),
            "flag": flag,
            "bad": (rng.logistic(size=row_count) < log_odds).astype(int),
        }
    )
    tables, probabilities = write_formats(frame, tmp_path), []
    for index, table in enumerate(tables):
        run = finmr.run(table, "bad", output=tmp_path / f"run-{index}", models=["lr"])
        assert len(run.summary["selected"]) == 4
        probabilities.append(run.predict(frame)["probability"])
    for path in tables[1:]:
        run_finmr("predict", run.folder, path, "-o", tmp_path / "scores.csv")
        probabilities.append(pd.read_csv(tmp_path / "scores.csv")["probability"])
    np.testing.assert_allclose(probabilities[1:], [probabilities[0]] * 6, rtol=1e-12)


def test_parquet_times_and_identifiers(tmp_path, read_source):
    path = tmp_path / "loans.parquet"
    table = pa.table(
        {
            "end": pa.array([datetime(9999, 12, 31)], pa.timestamp("us")),
            "id": [12345678901.0],
            "code": [4_000_000_000_000_000_001],
        }
    )
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    actual = read_source(path, ["end"], verbatim=["id"])
    assert (actual.columns, actual.verbatim) == ({"end": ["9999-12-31"]}, {"id": ["12345678901"]})
    column = TableReader(path).read_columns()[0]["code"]
    assert infer_column_schema("code", column).convert_column(column).strings == (
        "4000000000000000001",
    )


def test_local_midnight_keeps_its_date():
    frame = pd.DataFrame({"day": pd.to_datetime(["1970-01-11"]).tz_localize("Europe/Berlin")})
    projection = ColumnProjection.from_schemas([ColumnSchema("day", "date")])
    assert TableReader(frame).read_columns(projection)[0]["day"].numbers.tolist() == [10]


@pytest.mark.parametrize(
    ("is_version_1", "expected"), [(False, [14.75, 2]), (True, [0.1475, 172_800])]
)
def test_version_1_reads_raw_percentages_and_ticks(is_version_1, expected, tmp_path):
    frame = pd.DataFrame({"rate": ["14.75%"], "tenure": np.array([172_800], "timedelta64[s]")})
    _, _, parquet_path, workbook_path = write_formats(frame, tmp_path)
    actual = []
    for name, path in ("rate", workbook_path), ("tenure", parquet_path):
        schema = ColumnSchema(name, "number", is_version_1=is_version_1)
        columns, _ = TableReader(path).read_columns(ColumnProjection.from_schemas([schema]))
        actual += columns[name].numbers.tolist()
    assert actual == expected


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_file(version, tmp_path, read_source, monkeypatch):
    monkeypatch.setattr("finmr.tables.formats.sas._BATCH_CELLS", 6)
    days = [date(2020, 1, day) for day in range(1, 5)]
    frame = pd.DataFrame({"amount": [0, 1.5, np.nan, -2], "city": ["a", "", "b", "c"], "day": days})
    pyreadstat.write_xport(frame, tmp_path / "loans.xpt", file_format_version=version)
    assert read_source(tmp_path / "loans.xpt").columns == {
        "amount": [0, 1.5, None, -2],
        "city": ["a", None, "b", "c"],
        "day": list(map(str, days)),
    }
    with pytest.raises(FinmrError, match="truncated"):
        read_source((tmp_path / "loans.xpt").read_bytes()[:-50])
