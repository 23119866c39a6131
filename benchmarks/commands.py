"""Wall time and peak memory of the command line, in a process of its own, as a user meets them."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_gb: float
    status: int
    processor_seconds: float


def cost_of(*arguments: object) -> Cost:
    began = time.perf_counter()
    command = [sys.executable, "-m", "prosregnet", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        raise subprocess.CalledProcessError(process.returncode, command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - began, peak_bytes / 1e9, process.returncode, usage.ru_utime + usage.ru_stime)
