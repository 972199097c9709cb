"""Run the sample through scripts/run_docker.sh, and check that its results equal an inline run's.

Run it from the project's root: python -m scripts.check_docker

It needs a Docker engine, so CI does not run it. Like run_docker.sh, it leaves the cluster running.
"""

import subprocess
import tempfile
from pathlib import Path

import finmr
from scripts.compare_runs import assert_same_results

PROJECT_DIRECTORY = Path(__file__).parent.parent
SAMPLE_PATH = PROJECT_DIRECTORY / "sample_data" / "german_credit.csv"
TARGET, MODEL = "creditability", "lr"


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        script, output_directory = PROJECT_DIRECTORY / "scripts/run_docker.sh", directory / "a run"
        options = ["--target", TARGET, "--models", MODEL, "-o", str(output_directory)]
        subprocess.run([script, SAMPLE_PATH, *options], check=True)
        inline_run = finmr.run(
            SAMPLE_PATH,
            TARGET,
            models=[MODEL],
            output=directory / "inline",
            database=directory / "results.db",
        )
        assert_same_results(finmr.load(output_directory).summary, inline_run.summary)


if __name__ == "__main__":
    main()
