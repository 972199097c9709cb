"""For each line of standard input, run query.sql on loans.parquet in the working directory."""

import sys
from pathlib import Path

import pandas as pd
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.hadoop.fs.defaultFS": "file:///",  # HADOOP_CONF_DIR may name the trial cluster
    "spark.ui.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
}

with SparkSession.builder.config(map=SETTINGS).getOrCreate() as session:
    for _ in sys.stdin:
        try:
            session.read.parquet("loans.parquet").createOrReplaceTempView("loans")
            result = session.sql(Path("query.sql").read_text())
            pd.DataFrame(result.collect(), columns=result.columns).to_pickle("result.pickle")
            print("done", flush=True)
        except PySparkException as error:
            print(repr(str(error)[:500]), flush=True)
