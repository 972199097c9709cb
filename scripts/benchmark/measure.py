"""Time a whole process, and measure the peak resident memory of it and its descendants."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure_process(command: Sequence[object]) -> Measurement:
    """Run `command`, and raise `CalledProcessError` with its output if it fails."""
    arguments = list(map(str, command))
    peak_bytes, finished = 0, threading.Event()

    def track_peak_memory(pid: int) -> None:
        nonlocal peak_bytes
        while not finished.wait(0.2):
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(pid)
                peak_bytes = max(
                    peak_bytes,
                    sum(member.memory_info().rss for member in [root, *root.children(True)]),
                )

    with tempfile.TemporaryFile("w+") as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=log, stderr=log)
        threading.Thread(target=track_peak_memory, args=[process.pid], daemon=True).start()
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        seconds = time.perf_counter() - start_time
        finished.set()
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments, output)
    megabytes = max(peak_bytes, usage.ru_maxrss * 1024) / 1e6
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, megabytes, output)
