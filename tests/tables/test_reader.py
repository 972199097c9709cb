import csv
import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.support import codec
from finmr.support.errors import FinmrError
from finmr.tables.batch import ColumnProjection
from finmr.tables.detection.file_format import (
    FileFormat,
    NeedsWholeFileError,
    detect_file_format,
    detect_format_from_head,
)
from finmr.tables.options import ReadOptions
from finmr.tables.reader import read_stream
from finmr.tables.rejects import TOTAL_LINE, WRONG_FIELD_COUNT
from finmr.tables.text.boundaries import QuotedLineBreakError

LOANS = "employer,amount,term,grade,bad\n" + "Acme,100,36,A,0\nBolt,250,60,B,1\n" * 3


@pytest.mark.parametrize("sizes", [{}, {"chunk_bytes": 5, "split_bytes": 9}])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_line_is_accounted_for(sizes, end, read_source):
    text = 'Title\n\nid,note,n\n1,"a\nb",5\n\n2,short\n3,x,6\n4,x,7,8\n,,\n5,x,9\nTotal,,20\n'
    actual = read_source(text.replace("\n", end), ["n"], **sizes)
    assert actual.columns == {"n": [5, 6, 9]}
    assert actual.line_numbers == [4, 8, 11]
    assert actual.rejected == [(7, WRONG_FIELD_COUNT), (9, WRONG_FIELD_COUNT), (12, TOTAL_LINE)]
    assert actual.line_count == 12


@pytest.mark.parametrize(
    "line",
    ["Total,1050,,,3", "Grand total:,1050,288,,3", "Total funded: 1050,,,,", "(6 rows affected)"],
)
def test_total_lines(line, read_source):
    assert read_source(LOANS + line, ["bad"]).rejected == [(8, TOTAL_LINE)]


@pytest.mark.parametrize(
    "line", ["Total Quality Inc,100,36,A,0", "Total Quality Inc,100,36,,0", "Total,100,36,A,0"]
)
def test_a_loan_is_never_a_total_line(line, read_source):
    assert read_source(LOANS + line, ["bad"]).line_numbers[-1] == 8


def test_reordered_repeated_header_raises(read_source):
    with pytest.raises(FinmrError, match="line 8: the header is repeated"):
        read_source(LOANS + "employer,term,amount,grade,bad\nAcme,36,100,A,0\n")


@pytest.mark.parametrize(
    "rows",
    [
        '"Acme,1,2,A,0\nBolt,1,2,A,0\n',
        '"Acme,1,2,A,0\nBolt,1,2,A,0\n"Cog",1,2,A,0\n',
        '"Acme,1,2,A,0\nPipes 12",1,2,A,0\n',
        '"Acme,1,2,A,0\n' + "Bolt,1,2,A,0\n" * 300_000,
    ],
    ids=["to the end", "to the next quote", "to an inch mark", "past the limit"],
)
def test_unclosed_quote_raises(rows, read_source):
    with pytest.raises(FinmrError, match="line 8: a quote opens here"):
        read_source(LOANS + rows, chunk_bytes=1 << 20)


def test_quoted_text_with_many_delimiters_is_one_cell(read_source):
    actual = read_source(LOANS + '"Cog, Bolt, Nut, Pin, and\nSons",1,2,A,0\n')
    assert (actual.line_numbers[-1], actual.line_count) == (8, 9)


def test_inch_marks_are_text(read_source):
    actual = read_source('a,b\n5" pipe,"x\ny"\n7" pipe,z\n', chunk_bytes=3, split_bytes=3)
    assert actual.columns == {"a": ['5" pipe', '7" pipe'], "b": ["x\ny", "z"]}


def test_verbatim_cells_and_normalized_names(read_source):
    actual = read_source("Loan ID,x\n00123,1\nNA,2\n", ["loan_id"], verbatim=["LOAN-ID"])
    assert (actual.columns, actual.verbatim) == (
        {"loan_id": [123, None]},
        {"LOAN-ID": ["00123", "NA"]},
    )


def test_a_missing_column_names_itself_and_the_file(read_source):
    with pytest.raises(FinmrError, match=r"loans\.csv has no column 'amuont'.*'amount'"):
        read_source(LOANS, ["amuont"])


def test_empty_files(read_source):
    assert (
        read_source("").line_numbers
        == read_source("a,b\n").line_numbers
        == read_source("a,b").line_numbers
        == []
    )


def test_a_thousand_columns(read_source):
    header = ",".join(f"c{i}" for i in range(1000))
    assert read_source(header + ("\n" + ",".join(["x", "5%"] * 500)) * 3).columns["c999"] == [
        5,
        5,
        5,
    ]


# With a delimiter on each side of a line break, both lines can look like rows, which is refused.
notes = (
    st.text('ab ,;"\n\ré', max_size=6)
    .filter(lambda text: text.count(",") < 2 and text.count(";") < 2)
    .map("<{}>".format)
)
numbers = st.floats(allow_nan=False) | st.none()


@given(
    rows=st.lists(st.tuples(st.integers(0, 99), notes, numbers), min_size=1, max_size=25),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    chunk_bytes=st.integers(20, 300),
    split_bytes=st.integers(20, 300),
)
def test_written_cells_round_trip(
    read_source, rows, delimiter, quoting, end, encoding, chunk_bytes, split_bytes
):
    def format_line(row):
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerow(row)
        return buffer.getvalue().removesuffix("\r\n") + end

    data = "".join(map(format_line, [("id", "note", "x"), *rows])).encode(encoding)
    actual = read_source(
        data, chunk_bytes=chunk_bytes, split_bytes=split_bytes, decimal=".", encoding=encoding
    )
    assert list(zip(*actual.columns.values(), strict=True)) == rows
    assert actual == read_source(data, decimal=".", encoding=encoding)


def test_large_quoted_files_are_split_at_record_ends(read_source):
    rows = "".join(
        f'{i},"line\n{i},x\nmore"\n' if i % 3 else f'{i},6" pipe\n' for i in range(30_000)
    )
    actual = read_source("id,note\n" + rows, ["id"], chunk_bytes=100_000, split_bytes=250_000)
    assert (actual.columns["id"], actual.rejected) == (list(range(30_000)), [])


def read_text_stream(text, file_format, **position):
    batches = read_stream(
        io.BytesIO(text.encode()), file_format, ColumnProjection(["n"]), lambda b: b, 1, **position
    )
    return list(batches)


def test_hadoop_splits_lose_no_row(collect_batches):
    lines = ["Title\n", "note,n\n", *(f'"a,b",{n}\n' for n in range(5))]
    file_format = detect_format_from_head(
        ("\ufeff" + "".join(lines)).encode(), "part-0", ReadOptions()
    )
    for boundary in range(2, len(lines) + 1):
        actual = collect_batches(
            read_text_stream(
                "".join(lines[:boundary]), file_format, at_start=True, whole_file=False
            )
            + read_text_stream(
                "".join(lines[boundary:]), file_format, at_start=False, whole_file=False
            )
        )
        assert (actual.columns["n"], actual.line_numbers) == ([0, 1, 2, 3, 4], [3, 4, 5, 6, 7])


def test_a_quoted_line_break_needs_the_whole_file(collect_batches):
    lines = ["Title\n", "note,n\n", "a,1\n", '"b\n', 'c",2\n', "d,3\n"]
    file_format = detect_format_from_head("".join(lines).encode(), "part-0", ReadOptions())
    for boundary in (1, 4, 6):
        with pytest.raises(QuotedLineBreakError):
            read_text_stream(
                "".join(lines[:boundary]), file_format, at_start=True, whole_file=False
            )
    actual = collect_batches(
        read_text_stream("".join(lines), file_format, at_start=True, whole_file=True)
    )
    assert actual.columns["n"] == [1, 2, 3]


def test_file_formats_for_hadoop():
    def detect_format(data, name="a.csv"):
        return detect_format_from_head(data, name, ReadOptions())

    plain = detect_format(LOANS.encode())
    assert codec.decode_json(codec.encode_json(plain), FileFormat) == plain
    assert plain.is_streamable and detect_format(LOANS.encode(), "a.csv.gz").is_streamable
    assert not detect_format(LOANS.encode("utf-16")).is_streamable
    assert plain.has_same_format(detect_format(b"Title\n" + LOANS.encode()))
    assert not plain.has_same_format(
        detect_format(LOANS.replace("amount,term", "term,amount").encode())
    )
    assert detect_format(b"").names == ()
    with pytest.raises(NeedsWholeFileError):
        detect_format(b"PK\x03\x04")


def test_reading_a_file_does_not_import_pandas(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text(LOANS + 'Café,5%,?,"a\nb",1\n\nshort\nTotal,1,,,\n', "utf-8")
    script = """
import sys
from finmr.tables import options, reader, splits, writing
from finmr.tables.cells import dates
from finmr.tables.detection import file_format
detected = file_format.detect_file_format(sys.argv[1], options.ReadOptions())
requested = reader.ColumnProjection(detected.names, ["bad"])
for split in splits.split_file(sys.argv[1], detected, 50):
    list(reader.read_split(split, detected, requested, lambda batch: batch.row_count, 2))
dates.parse_dates(["5 Jan 2016"], None)
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"False"


@pytest.mark.parametrize(
    ("name", "header", "rows", "field_count"),
    [
        ("australian.dat", False, 690, 15),
        ("bank.csv", True, 4521, 17),
        ("bank-full.csv", True, 45_211, 17),
        ("bank-additional.csv", True, 4119, 21),
        ("data_banknote_authentication.txt", False, 1372, 5),
        ("crx.data", False, 690, 16),
        ("german.data", False, 1000, 21),
        ("german.data-numeric", False, 1000, 25),
        ("Qualitative_Bankruptcy.data.txt", False, 250, 7),
        ("5year.arff", True, 5910, 65),
    ],
)
def test_public_tables(name, header, rows, field_count, public_data, read_source):
    names = detect_file_format(public_data / name, ReadOptions(header=header)).names
    actual = read_source(public_data / name, names[-1:], header=header)
    assert (len(actual.line_numbers), len(names), actual.rejected) == (rows, field_count, [])


def test_the_two_taiwan_files_agree(public_data, read_source):
    clean = read_source(public_data / "UCI_Credit_Card.csv").columns
    assert (
        read_source(public_data / "default of credit card clients.csv", list(clean)).columns
        == clean
    )


def test_lending_club(public_data, read_source):
    actual = read_source(public_data / "LoanStats_2016Q2.csv", ["int_rate", "term", "zip_code"])
    assert [cells[0] for cells in actual.columns.values()] == [24.49, 60, "840xx"]
    assert len(actual.line_numbers) == 4606
    assert actual.rejected == [(4610, TOTAL_LINE), (4611, TOTAL_LINE)]
