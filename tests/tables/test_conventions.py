"""A number has the value that it had in training, whatever the file's conventions."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import finmr
from finmr.support.errors import FinmrError

# Written by xlwt, xlspy and odfpy. Each has a sheet of notes before the table.
WORKBOOKS = Path(__file__).parent.parent / "fixtures" / "workbooks"


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_percent_cells_are_read_as_shown(read_source, suffix):
    expected = read_source("name,rate,ratio\na,14.75%,0.25\nb,14.75%,0.5\nc,7%,0.75\n")
    assert read_source(WORKBOOKS / f"percent.{suffix}").columns == expected.columns


@pytest.fixture(scope="module")
def comma_run(loans, tmp_path_factory):
    directory = tmp_path_factory.mktemp("comma")
    table = loans[["debt", "default"]].assign(debt=(loans["debt"] / 1000).round(3))
    table.to_csv(directory / "loans.csv", sep=";", decimal=",", index=False, float_format="%.4f")
    finmr.run(directory / "loans.csv", "default", output=directory / "run", models=["lr"])
    return finmr.load(directory / "run")


@pytest.mark.parametrize("cell", ['"1,234"', "1.234"])
def test_ambiguous_number_is_refused_after_training_on_a_decimal_comma(comma_run, tmp_path, cell):
    path = tmp_path / "new.csv"
    path.write_text(f"id,debt\n1,5\n2,{cell}\n")
    with pytest.raises(FinmrError, match=r"line 3.*--decimal"):
        comma_run.predict(path)
    assert len(comma_run.predict(path, reading=finmr.ReadOptions(decimal=","))) == 2


def test_unambiguous_sources_are_scored_after_training_on_a_decimal_comma(comma_run, tmp_path):
    expected = comma_run.predict(pd.DataFrame({"debt": [1.234, 7.5]}))
    assert expected["probability"].is_unique
    (tmp_path / "new.csv").write_text("id,debt\n1,1.234\n2,7.5\n")
    workbook = openpyxl.Workbook()
    for row in ["id", "debt"], [1, "1,234"], [2, 7.5]:
        workbook.active.append(row)
    workbook.save(tmp_path / "new.xlsx")
    for name in ("new.csv", "new.xlsx"):
        pd.testing.assert_frame_equal(comma_run.predict(tmp_path / name), expected)


def test_ambiguous_text_in_a_frame_is_refused(comma_run):
    with pytest.raises(FinmrError, match=r"row 2.*decimal mark in '1,234'"):
        comma_run.predict(pd.DataFrame({"debt": ["7,5", "1,234"]}))


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_windows_1252_byte_after_the_head_names_the_option(train_run, tmp_path, runner):
    path = tmp_path / "loans.csv"
    rows = "".join(f"{index % 2},{'x' * 500}\r\n" for index in range(2200))
    path.write_bytes(f"default,town\r\n{rows}1,Zürich\r\n".encode("cp1252"))
    with pytest.raises(FinmrError, match=r"line 2202: .* --encoding cp1252 "):
        train_run(path, runner=runner, chunks=2)
