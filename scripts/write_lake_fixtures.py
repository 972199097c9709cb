"""Write one synthetic loan table with Spark and Hive's SerDes, in each form that the tests read.

Usage: python -m scripts.write_lake_fixtures OUTPUT_DIRECTORY
The committed output is tests/fixtures/lake. `loans.csv` is the reference, written without Spark.
"""

import csv
import datetime
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import SparkSession

ROW_COUNT = 600
COLUMN_TYPES = {
    "amount": "decimal(12,2)",
    "ratio": "float",
    "age": "int",
    "purpose": "string",
    "secured": "boolean",
    "opened": "date",
    "updated": "timestamp",
    "bad": "int",
    "year": "int",
    "month": "string",
}


def generate_rows() -> list[tuple[Any, ...]]:
    rng, rows = np.random.default_rng(0), []
    for index in range(ROW_COUNT):
        year, month = 2023 + index * 2 // ROW_COUNT, (3, 11)[index * 4 // ROW_COUNT % 2]
        opened = datetime.datetime(year, month, int(rng.integers(1, 29)))
        updated = opened + datetime.timedelta(seconds=int(rng.integers(1, 86_400)))
        ratio, age = round(rng.random(), 2), int(rng.integers(18, 80))
        purpose = ["car", "Übung", '"first" home', '5" disk, used', None][rng.integers(5)]
        log_odds = 4 * ratio - age / 20 + 1.5 * (purpose == "car") - 1
        rows.append(
            (
                Decimal(int(rng.integers(10**5, 10**7))).scaleb(-2),
                ratio,
                None if rng.random() < 0.1 else age,
                purpose,
                bool(rng.integers(2)),
                opened.date(),
                updated,
                int(rng.random() < 1 / (1 + np.exp(-log_odds))),
                year,
                f"{month:02}",
            )
        )
    return rows


def write_reference(rows: list[tuple[Any, ...]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMN_TYPES)
        writer.writerows([str(c).lower() if isinstance(c, bool) else c for c in r] for r in rows)


def write_tables(spark: SparkSession, reference: Path, directory: Path) -> None:
    schema = ", ".join(f"{name} {data_type}" for name, data_type in COLUMN_TYPES.items())
    loans = spark.read.csv(str(reference), schema, header=True, escape='"').cache()
    loans.createTempView("loans")
    loans.write.partitionBy("year", "month").parquet(str(directory / "partitioned"))
    loans.write.options(
        **{"compression": "zstd", "parquet.block.size": "1024", "parquet.page.size": "512"}
    ).parquet(str(directory / "parquet"))
    loans.write.options(
        **{"orc.stripe.row.count": "150", "orc.rows.between.memory.checks": "1"}
    ).option("compression", "snappy").orc(str(directory / "orc"))
    far_timestamp = spark.sql("SELECT TIMESTAMP '9999-12-31 23:59:59' AS valid_to")
    for name in ("parquet", "orc"):
        far_timestamp.coalesce(1).write.format(name).save(str(directory / f"far_timestamp_{name}"))
        loans.limit(0).write.mode("append").format(name).save(str(directory / name))

    def write_with_hive(name: str, storage: str, codec: str = "", query: str = "*") -> None:
        spark.sql(f"SET hive.exec.compress.output={bool(codec)}")
        codec_class = f"org.apache.hadoop.io.compress.{codec or 'Default'}Codec"
        spark.sql(f"SET mapreduce.output.fileoutputformat.compress.codec={codec_class}")
        spark.sql(
            f"INSERT OVERWRITE LOCAL DIRECTORY '{directory / name}' STORED AS {storage} "
            f"SELECT {query} FROM loans"
        )

    write_with_hive("text", "TEXTFILE")
    write_with_hive("text_deflate", "TEXTFILE", "Default")
    write_with_hive("text_snappy", "TEXTFILE", "Snappy")
    write_with_hive("sequence_file", "SEQUENCEFILE", query="max(bad) AS bad")
    spark.sql("SET hive.exec.compress.output=true")
    spark.sql("SET avro.output.codec=snappy")
    location = directory / "avro"
    spark.sql(f"CREATE TABLE avro STORED AS AVRO LOCATION '{location}' AS SELECT * FROM loans")


def main() -> None:
    directory = Path(sys.argv[1]).absolute()
    directory.mkdir(parents=True)
    write_reference(generate_rows(), directory / "loans.csv")
    with tempfile.TemporaryDirectory() as scratch:
        settings: dict[str, Any] = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": (
                f"-Dderby.system.home={scratch} -Duser.timezone=UTC -XX:TieredStopAtLevel=1"
            ),
            "spark.sql.orc.columnarWriterBatchSize": "150",
            "spark.sql.warehouse.dir": scratch,
            "spark.ui.enabled": "false",
        }
        builder = SparkSession.builder.master("local[1]").config(map=settings)
        with builder.enableHiveSupport().getOrCreate() as spark:
            write_tables(spark, directory / "loans.csv", directory)


if __name__ == "__main__":
    main()
