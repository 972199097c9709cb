"""The files that Spark and Hive wrote (scripts/write_lake_fixtures.py) hold the reference table."""

import csv
import zlib
from compression import zstd
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from pyarrow import fs, orc

from finmr.support.errors import FinmrError
from finmr.tables.detection.file_format import detect_file_format
from finmr.tables.directories.partitions import parse_partition_values
from finmr.tables.files import find_files
from finmr.tables.options import ReadOptions
from finmr.tables.splits import split_file
from finmr.tables.table_reader import TableReader

LAKE = Path(__file__).parent.parent / "fixtures" / "lake"
with (LAKE / "loans.csv").open(encoding="utf-8") as reference_file:
    NAMES, *ROWS = csv.reader(reference_file)
NUMERIC_NAMES = ("amount", "ratio", "age", "bad", "year", "month")
EXPECTED = {
    name: [(float(cell) if name in NUMERIC_NAMES else cell) if cell else None for cell in cells]
    for name, cells in zip(NAMES, zip(*ROWS, strict=True), strict=True)
}


def find_largest_part(name):
    return max((LAKE / name).glob("part-*"), key=lambda path: path.stat().st_size)


@pytest.fixture
def read_cells(get_cells):
    def read_table_cells(table, **options):
        columns, rejected_counts = TableReader(table, ReadOptions(**options)).read_columns()
        assert not rejected_counts
        return {name: get_cells(column) for name, column in columns.items()}

    return read_table_cells


@pytest.mark.parametrize(
    "name", ["partitioned", "parquet", "orc", "avro", "text", "text_deflate", "text_snappy"]
)
def test_table_has_the_reference_cells(read_cells, name):
    actual = read_cells(LAKE / name, columns=NAMES if name.startswith("text") else ())
    if name == "avro":  # its timestamps are instants
        actual["updated"] = [text.removesuffix("Z") for text in actual["updated"]]
    assert list(actual) == NAMES
    assert actual == EXPECTED


@pytest.mark.parametrize("name", ["parquet", "orc", "avro"])
def test_splits_hold_each_row_once(read_source, tmp_path, name):
    path = find_largest_part(name)
    if name == "avro":  # Hive's block size is fixed, and exceeds this table
        with path.open("rb") as source, (path := tmp_path / "loans.avro").open("wb") as file:
            records = fastavro.reader(source)
            fastavro.writer(file, records.writer_schema, records, "deflate", sync_interval=1000)
    assert len(split_file(path, detect_file_format(path, ReadOptions()), 2000)) > 2
    contents = read_source(path, ["amount"], split_bytes=2000)
    assert contents.columns == {"amount": EXPECTED["amount"]}


@pytest.mark.parametrize(
    ("suffix", "compress"), [(".zst", zstd.compress), (".deflate", zlib.compress)]
)
def test_concatenated_streams_and_empty_parts(read_cells, tmp_path, suffix, compress):
    text = find_largest_part("text").read_bytes()
    (tmp_path / f"000000_0{suffix}").write_bytes(compress(b""))
    (tmp_path / f"000001_0{suffix}").write_bytes(compress(text[:999]) + compress(text[999:]))
    (tmp_path / f"000002_0{suffix}").touch()
    assert read_cells(tmp_path, columns=NAMES) == EXPECTED


@pytest.mark.parametrize("name", ["parquet", "orc", "avro", "text_deflate", "text_snappy"])
def test_truncated_part_is_refused(read_cells, tmp_path, name):
    part = find_largest_part(name)
    (tmp_path / part.name).write_bytes(part.read_bytes()[:-100])
    with pytest.raises(FinmrError, match=f"{part.name}.*Copy it again"):
        read_cells(tmp_path, columns=NAMES)


def test_timestamp_beyond_the_nanosecond_range(read_cells):
    assert read_cells(LAKE / "far_timestamp_parquet") == {"valid_to": ["9999-12-31 23:59:59"]}
    with pytest.raises(FinmrError, match="the limit for ORC, in 'valid_to'"):
        read_cells(LAKE / "far_timestamp_orc")


def test_sequence_file_is_refused_by_name(read_cells):
    with pytest.raises(FinmrError, match="is a Hadoop SequenceFile"):
        read_cells(LAKE / "sequence_file")


def test_text_that_starts_like_a_signature_is_text(read_cells, tmp_path):
    for name in ("ORC", "Obj", "x"):
        (tmp_path / "part").write_text(f"{name}\x011\nb\x012\n")
        assert read_cells(tmp_path, columns="a,b") == {"a": [name, "b"], "b": [1, 2]}


def test_avro_union_and_enum(read_cells, tmp_path):
    fields = [
        {"name": "limit", "type": ["null", "int", "string"]},
        {"name": "grade", "type": {"type": "enum", "name": "Grade", "symbols": ["A", "B"]}},
    ]
    records = [{"limit": limit, "grade": "B"} for limit in (5, "none given", None)]
    with (tmp_path / "loans.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "Loan", "fields": fields}, records)
    assert read_cells(tmp_path) == {"limit": [5, "none given", None], "grade": ["B"] * 3}


@pytest.mark.parametrize(
    "contents",
    [
        "age\npurpose\nyear\n",
        "\ufeffage, purpose\r\n",
        "age \tint\t\npurpose\tstring\t\nyear\tint\t\n\t\t\n# Partition Information\n\nyear\tint\n",
    ],
)
def test_column_names_from_a_file(read_cells, tmp_path, contents):
    (tmp_path / "names.txt").write_text(contents, "utf-8")
    (tmp_path / "year=2024").mkdir()
    (tmp_path / "year=2024/part-m-00000").write_text("null,a;b;c;d\n")  # Sqoop's defaults
    actual = read_cells(tmp_path / "year=2024", columns=tmp_path / "names.txt")
    assert actual == {"age": [None], "purpose": ["a;b;c;d"], "year": [2024]}


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("text", (), "--columns"),
        ("text", "a,b", "--columns has 2 names, but the rows of .* have 10 fields"),
        ("text", "missing.txt", "neither a file nor comma-separated names"),
        ("parquet", "a,b", "stores its own column names"),
        ("loans.csv", list("abcdefghij"), "looks like column names.*Remove --columns"),
    ],
)
def test_unfit_column_names_are_refused(read_cells, name, columns, message):
    with pytest.raises(FinmrError, match=message):
        read_cells(LAKE / name, columns=columns)


def test_columns_skips_an_equal_header_and_replaces_placeholders(read_cells, tmp_path):
    assert read_cells(LAKE / "loans.csv", columns=NAMES) == EXPECTED
    orc.write_table(pa.table({"_col0": [1], "_col1": ["x"]}), tmp_path / "000000_0")
    assert read_cells(tmp_path, columns="a,b") == {"a": [1], "b": ["x"]}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("hdfs://node/t/year=2024/month=03/part-0", {"year": "2024", "month": "03"}),
        ("/t/region=a%2Fb%3Dc d/HIVE_UNION_SUBDIR_1/000000_0", {"region": "a/b=c d"}),
        ("/t/region=__HIVE_DEFAULT_PARTITION__/part-0", {"region": ""}),
        ("/seed=1/work/table/a=b.csv", {}),
    ],
)
def test_parse_partition_values(path, expected):
    assert parse_partition_values(path) == expected


def test_stored_column_takes_precedence_over_its_directory(read_cells, tmp_path):
    (tmp_path / "_source=web/rate=1").mkdir(parents=True)
    (tmp_path / "_source=web/rate=1/part.csv").write_text("Rate,bad\n1.5,0\n")
    assert read_cells(tmp_path) == {"Rate": [1.5], "bad": [0], "_source": ["web"]}


@pytest.mark.parametrize("file_system", [None, fs.LocalFileSystem()])
@pytest.mark.parametrize(
    ("marker", "data_file", "message"),
    [
        ("_delta_log/00000000000000000000.json", "y=1/a.parquet", "a Delta Lake table"),
        ("metadata/00001-ab.metadata.json", "data/y=1/a.parquet", "an Iceberg table"),
        (".hoodie/hoodie.properties", "eu/a.parquet", "a Hudi table"),
        ("_SUCCESS", "delta_0000001_0000001_0000/bucket_00000", "a Hive ACID table"),
    ],
)
def test_transactional_table_is_refused(tmp_path, file_system, marker, data_file, message):
    for name in (f"loans/{marker}", f"loans/{data_file}", "export/data/a.parquet"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for pattern in ("loans", f"loans/{data_file}", f"loans/{Path(data_file).parent}/*"):
        with pytest.raises(FinmrError, match=f"loans is {message}.*Export the current rows"):
            find_files([tmp_path / pattern], file_system)
    assert len(find_files([tmp_path / "export"], file_system)) == 1
