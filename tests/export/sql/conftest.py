"""A fixture that runs a query on each database. The tests start their own servers."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

_POSTGRESQL_TYPES = {"string": "TEXT", "double": "FLOAT8", "int64": "BIGINT", "bool": "BOOLEAN"}


@dataclass(frozen=True)
class Database:
    """`execute_query(sql, table)` runs `sql` with the Arrow `table` as `loans`."""

    dialect: str
    execute_query: Callable

    def run_query(self, sql, frame):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        fields = [f.with_type(pa.string()) if "string" in str(f.type) else f for f in table.schema]
        return self.execute_query(sql, table.cast(pa.schema(fields)))


def list_rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def fetch_frame(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def run_on_sqlite(sql, table):
    columns = [c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in table.columns]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE loans({', '.join(map(quote_name, table.column_names))})")
        placeholders = ", ".join("?" * len(columns))
        rows = list_rows(pa.table(columns, table.column_names))
        connection.executemany(f"INSERT INTO loans VALUES ({placeholders})", rows)
        return fetch_frame(connection.execute(sql))


def run_on_duckdb(sql, table):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        connection.register("loans", table)
        return fetch_frame(connection.execute(sql))


@pytest.fixture(scope="session")
def postgresql():
    """A private server that listens only on a Unix socket in its own directory."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb:
        pytest.skip("PostgreSQL's initdb is not installed")
    psycopg = pytest.importorskip("psycopg")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_tool(name, *arguments):
            command_line = [Path(initdb).with_name(name), "-D", f"{directory}/data", *arguments]
            subprocess.run(
                command_line, check=True, user=user, cwd=directory, stdout=subprocess.DEVNULL
            )

        run_tool("initdb", "-U", "finmr", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses= -k {directory} -c fsync=off -c jit=off -c timezone=UTC"
        run_tool("pg_ctl", "-o", settings, "-l", f"{directory}/log", "-w", "start")
        try:
            with psycopg.connect(host=directory, user="finmr", dbname="postgres") as connection:
                yield lambda sql, table: run_on_postgresql(connection, sql, table)
        finally:
            run_tool("pg_ctl", "-m", "immediate", "-w", "stop")


def run_on_postgresql(connection, sql, table):
    columns = [
        f"{quote_name(field.name)} {_POSTGRESQL_TYPES.get(str(field.type), 'TIMESTAMPTZ')}"
        for field in table.schema
    ]
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE loans({', '.join(columns)})")
        with cursor.copy("COPY loans FROM STDIN") as copy:
            for row in list_rows(table):
                copy.write_row(row)
        return fetch_frame(cursor.execute(sql))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Spark runs in a child process, so that its JVM and its warnings end with the fixture."""
    pytest.importorskip("pyspark")
    directory = tmp_path_factory.mktemp("spark")
    command_line = [sys.executable, "-W", "ignore", Path(__file__).with_name("spark_server.py")]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": directory}
    with subprocess.Popen(command_line, **options) as process:

        def run_on_spark(sql, table):
            pq.write_table(table, directory / "loans.parquet")
            (directory / "query.sql").write_text(sql)
            print(file=process.stdin, flush=True)
            assert (reply := process.stdout.readline()) == "done\n", reply
            return pd.read_pickle(directory / "result.pickle")

        yield run_on_spark


@pytest.fixture(
    params=["sqlite", "duckdb", "postgresql", pytest.param("spark", marks=pytest.mark.slow)]
)
def database(request):
    in_process = {"sqlite": run_on_sqlite, "duckdb": run_on_duckdb}
    name = request.param
    return Database(name, in_process.get(name) or request.getfixturevalue(name))
