"""Find or start the SparkSession, and give its executors this code."""

import os
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pyspark import SparkFiles
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from finmr.support.errors import FinmrError
from finmr.support.version import __version__
from mr_jobs.header import HeaderJob
from mr_jobs.support.shipping import PACKAGE_DIRECTORIES, TASK_ENVIRONMENT

_ARCHIVE_NAME = f"finmr-{__version__}.zip"
# Spark would otherwise listen on the machine's network interface, without authentication.
_LOCAL_MODE_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executorEnv.PYTHONPATH": str(PACKAGE_DIRECTORIES[0].parent),
}


def find_active_session() -> SparkSession | None:
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    return None


def start_session(cluster_arguments: Sequence[str]) -> SparkSession:
    """Without `--spark-master` or spark-submit, start Spark in local mode."""
    options = HeaderJob(list(cluster_arguments)).options
    user_settings = dict(options.jobconf or {})
    environment = TASK_ENVIRONMENT | (options.cmdenv or {})
    settings = {
        "spark.app.name": "finmr",
        "spark.log.level": "OFF",  # the engine reports a failure itself
        "spark.ui.showConsoleProgress": "false",
        **{f"spark.executorEnv.{name}": value for name, value in environment.items()},
    }
    master = options.spark_master or user_settings.get("spark.master", "")
    if not master and "PYSPARK_GATEWAY_PORT" not in os.environ:
        master = "local[*]"
    if master:
        settings["spark.master"] = master
    if _is_local_mode(master):
        settings |= _LOCAL_MODE_SETTINGS
    if queue := user_settings.get("mapreduce.job.queuename"):
        settings["spark.yarn.queue"] = queue
    if options.upload_archives:
        settings["spark.archives"] = ",".join(options.upload_archives)
    try:
        session = SparkSession.builder.config(map={**settings, **user_settings}).getOrCreate()
    except Exception as error:  # PySpark, Py4J and the JVM each raise their own types
        cause = " ".join(str(error).splitlines()[:2])
        raise FinmrError(f"Cannot start Spark, which needs Java 17 or later: {cause}") from None
    if options.python_bin or _is_local_mode(master):
        session.sparkContext.pythonExec = options.python_bin or sys.executable
    return session


def ship_code(session: SparkSession) -> None:
    """Add finmr and mrjob to the executors' import path, once for each SparkContext."""
    context = session.sparkContext
    if _is_local_mode(str(context.master)) or any(
        f.endswith(_ARCHIVE_NAME) for f in context.listFiles
    ):
        return
    # Spark serves the file until the context stops, and then removes this directory.
    path = Path(tempfile.mkdtemp(dir=SparkFiles.getRootDirectory()), _ARCHIVE_NAME)
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for directory in PACKAGE_DIRECTORIES:
            for module in directory.rglob("*.py"):
                archive.write(module, module.relative_to(directory.parent))
    context.addPyFile(str(path))


def _is_local_mode(master: str) -> bool:
    return master.partition("[")[0] == "local"
