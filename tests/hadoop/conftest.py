import os
import subprocess
import uuid

import pytest


def run_command(*arguments, **settings):
    command = list(map(str, arguments))
    return subprocess.run(command, capture_output=True, text=True, check=True, **settings).stdout


@pytest.fixture(name="run_command")
def get_run_command():
    return run_command


@pytest.fixture
def hdfs():
    """A new directory on the trial cluster."""
    if "FINMR_CLUSTER_STATE" not in os.environ:
        pytest.skip('no cluster: scripts/cluster.sh up && eval "$(scripts/cluster.sh env)"')
    directory = f"hdfs:///tmp/finmr-test-{uuid.uuid4().hex}"
    run_command("hadoop", "fs", "-mkdir", directory)
    yield directory
    run_command("hadoop", "fs", "-rm", "-r", "-skipTrash", directory)
