"""Run one `hadoop jar` command: report progress, explain a failure, and kill it on an interrupt."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from finmr.driver.engines.base import Counters, JobFailedError, ProgressCallback, parse_task_error
from mr_jobs.support.job import COUNTER_GROUP

_APPLICATION_ID = re.compile(r"\b(?:job|application)_(\d+_\d+)\b")
_PERCENTAGES = re.compile(r"map \d+% reduce \d+%")
_ERROR_LINE = re.compile(r"\b(ERROR|FATAL)\b|^Exception|failed with state|^Error: ")
_COUNTER_GROUP_LINE = re.compile(r"\t(\S.*)\n")
_COUNTER_LINE = re.compile(r"\t\t(.+)=(\d+)\n")
_DIAGNOSTICS = re.compile(r"Diagnostics report from attempt_.*")
_MEMORY_ADVICE = (
    "Raise -D mapreduce.map.memory.mb=MB and -D mapreduce.reduce.memory.mb=MB, and add --resume."
)
# Causes that Hadoop reports itself, and that leave no Python traceback.
_CAUSES = {
    r"running.{0,30}beyond.{0,20}memory limit.*?Killing container\.": (
        "YARN killed a task that exceeded its container's memory ({}) " + _MEMORY_ADVICE
    ),
    r"Timed out after \d+ secs|task timeout set: \d+s": (
        "A task reported no progress ({}). Raise -D mapreduce.task.timeout=MILLISECONDS, and "
        "add --resume."
    ),
    r"subprocess (?:failed|exited) with (?:error )?code 137|Exit code is 137": (
        "A task was killed by SIGKILL, usually for lack of memory on its node ({}). "
        + _MEMORY_ADVICE
    ),
}


class UberJobFailedError(JobFailedError):
    """A job failed in its application master, where Hadoop does not retry a task."""


class StreamingClient:
    def __init__(self, job_name: str, hadoop_command: str, progress: ProgressCallback) -> None:
        self._job_name, self._hadoop_command, self._progress = job_name, hadoop_command, progress
        self._application_id: str | None = None
        self._error_lines: list[str] = []
        self._cause: str | None = None
        self._is_uber = self._is_killed = False
        self._counters: dict[str, Counters] = {}

    def run_command(self, command: list[str]) -> Counters:
        # With a new session id, SIGINT cannot end the client before it prints the application id.
        with subprocess.Popen(
            command,
            env=os.environ | {"HADOOP_ROOT_LOGGER": "INFO,console"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            assert process.stdout
            try:
                self._parse_output(process.stdout)
            except BaseException:
                process.terminate()
                self._parse_output(process.stdout)
                if self._application_id:
                    self._progress(f"  killing {self._application_id}")
                    self._run_yarn("application", "-kill", self._application_id)
                raise
        if process.returncode and self._is_uber and not self._is_killed:
            raise UberJobFailedError(f"The {self._job_name} job failed.")
        if process.returncode:
            raise self._build_error()
        if not self._counters:
            raise JobFailedError(
                f"Hadoop reported no counters for the {self._job_name} job, so its row count "
                "cannot be checked. Check that the JobHistory server is reachable."
            )
        return self._counters.get(COUNTER_GROUP, Counter())

    def _parse_output(self, lines: Iterable[str]) -> None:
        group = ""
        for line in lines:
            if not self._application_id and (match := _APPLICATION_ID.search(line)):
                self._application_id = f"application_{match[1]}"
            # The client prints the id before YARN knows the application.
            if "Running job: " in line:
                self._progress(f"  {self._job_name}: {self._application_id}")
            elif match := _PERCENTAGES.search(line):
                self._progress(f"  {self._job_name}: {match[0]}")
            elif match := _COUNTER_LINE.fullmatch(line):
                self._counters.setdefault(group, Counter())[match[1]] = int(match[2])
            elif match := _COUNTER_GROUP_LINE.fullmatch(line):
                group = match[1].strip()
            elif _ERROR_LINE.search(line):
                self._error_lines.append(line.strip())
            self._is_uber |= "running in uber mode : true" in line
            self._is_killed |= "with state KILLED" in line
            self._cause = self._cause or _find_cause(line)

    def _build_error(self) -> Exception:
        header = f"The {self._job_name} job failed."
        if self._cause:
            return JobFailedError(f"{header} {self._cause}")
        log, advice = "", ""
        if self._application_id:
            advice = f"See `yarn logs -applicationId {self._application_id}`."
            for delay_seconds in 0, 2, 5:  # `yarn logs` does not wait for log aggregation
                time.sleep(delay_seconds)
                log = self._run_yarn(
                    "logs", "-applicationId", self._application_id, "-log_files", "stderr", "syslog"
                )
                for task_log in log.split("End of LogType:"):
                    if error := parse_task_error(task_log, self._job_name):
                        return error
                # The client prints the diagnostics of every attempt of a task but the last.
                if cause := _find_cause("\n".join(_DIAGNOSTICS.findall(log))):
                    return JobFailedError(f"{header} {cause}")
        missing_commands = re.findall(r"^.*: not found$", log, re.MULTILINE)[:1]
        if missing_commands:
            advice = "The nodes need a Python with finmr's dependencies: see --python-bin."
        lines = [header, *dict.fromkeys(self._error_lines[-4:]), *missing_commands, advice]
        return JobFailedError("\n".join(lines).strip())

    def _run_yarn(self, *arguments: str) -> str:
        sibling = Path(shutil.which(self._hadoop_command) or "hadoop").with_name("yarn")
        yarn = shutil.which(sibling) or shutil.which("yarn")
        if not yarn:
            self._progress(f"  cannot find `yarn`, so run: yarn {' '.join(arguments)}")
            return ""
        return subprocess.run(
            [yarn, *arguments], capture_output=True, errors="replace", check=False
        ).stdout


def _find_cause(text: str) -> str | None:
    for pattern, template in _CAUSES.items():
        if match := re.search(pattern, text):
            return template.format(match[0])
    return None
