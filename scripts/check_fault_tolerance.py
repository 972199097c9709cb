"""Inject faults into a run on a real cluster, and check that its results equal an inline run's.

On four hosts in network namespaces:
    scripts/run_multi_node.sh python -m scripts.check_fault_tolerance
On the trial cluster, where `up 2` afterwards restores the NodeManager that was killed:
    scripts/cluster.sh up 2 && eval "$(scripts/cluster.sh env)"
    python -m scripts.check_fault_tolerance

It signals only the tasks of its own run, and the NodeManager of one of them.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import finmr
from scripts.benchmark.peers.make_book import generate_loans
from scripts.compare_runs import assert_same_results

NODE_MANAGER_CLASS = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"


def suspend_map_task(application_id: str, driver: subprocess.Popen[str]) -> psutil.Process:
    """Wait for the Python process of a map task, and suspend it so that it cannot finish."""
    prefix = application_id.replace("application", "attempt") + "_m_"
    while driver.poll() is None:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                environment = process.environ() if process.name().startswith("python") else {}
                if environment.get("mapreduce_task_attempt_id", "").startswith(prefix):
                    process.suspend()
                    if process.status() != psutil.STATUS_ZOMBIE:
                        return process
        time.sleep(0.2)
    status = run_command("yarn", "application", "-status", application_id)
    raise SystemExit(f"The run ended before a map task was found. Increase --rows.\n{status}")


def kill_node(task: psutil.Process) -> None:
    """Kill the NodeManager of `task` with all of its containers."""
    node = next(parent for parent in task.parents() if NODE_MANAGER_CLASS in parent.cmdline())
    for process in node, *node.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


# A suspended task is never resumed, so only a speculative attempt can finish its job.
FAULT_INJECTORS = {
    "kill-task": psutil.Process.kill,
    "suspend-task": psutil.Process.suspend,
    "kill-node": kill_node,
}


def run_command(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_with_faults(arguments: list[str], faults: list[str]) -> dict[str, str]:
    """Inject one of `faults` into each successive application, and return them by application."""
    command = [sys.executable, "-m", "finmr", "run", *arguments, "-r", "hadoop", "--chunks", "3"]
    if "suspend-task" in faults:
        command += ["-D", "mapreduce.map.speculative=true"]
    injected_faults: dict[str, str] = {}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for log_line in process.stderr or ():
            print(log_line, end="", file=sys.stderr)
            match = re.search(r"application_\d+_\d+", log_line)
            if match and match[0] not in injected_faults and len(injected_faults) < len(faults):
                fault = injected_faults[match[0]] = faults[len(injected_faults)]
                FAULT_INJECTORS[fault](suspend_map_task(match[0], process))
    if process.returncode:
        raise SystemExit(f"finmr run failed with exit code {process.returncode}.")
    if len(injected_faults) < len(faults):
        raise SystemExit(f"The run had fewer than {len(faults)} applications.")
    return injected_faults


def check_fault_was_observed(fault: str, application_id: str) -> None:
    """Fail unless Hadoop counted a failed or killed map task, or a second application master."""
    status = run_command("mapred", "job", "-status", application_id.replace("application", "job"))
    # If the application master's node died, the second attempt has reset the task counters.
    status += run_command("yarn", "applicationattempt", "-list", application_id)
    counters = re.findall(r"(?:Failed|Killed) map tasks=\d+|application attempts :[2-9]", status)
    if not counters:
        raise SystemExit(f"{fault} had no effect on {application_id}:\n{status}")
    print(f"{fault} in {application_id}: {', '.join(counters)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--faults", nargs="+", choices=FAULT_INJECTORS, default=[*FAULT_INJECTORS])
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--models", default="lr,svm")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ["FINMR_DATABASE"] = str(directory / "results.db")
        data_path, output_directory = directory / "loans.csv", directory / "yarn"
        generate_loans(options.rows, np.random.default_rng(0)).to_csv(data_path, index=False)
        models = options.models.split(",")
        inline_run = finmr.run(data_path, "default", models=models, output=directory / "inline")

        arguments = [str(data_path), "--target", "default", "--models", options.models]
        arguments += ["-o", str(output_directory)]
        for application_id, fault in run_with_faults(arguments, options.faults).items():
            check_fault_was_observed(fault, application_id)
        assert_same_results(finmr.load(output_directory).summary, inline_run.summary)


if __name__ == "__main__":
    main()
