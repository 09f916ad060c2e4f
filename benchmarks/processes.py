"""The time and peak memory of a command, for Linux and macOS."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

ALPHAEMBED = [sys.executable, "-m", "alphaembed"]


class Measured(NamedTuple):
    seconds: float
    gibibytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gibibytes:.2f} GiB"


def measured(*command: object) -> Measured:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} ended with {process.returncode}")
    peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return Measured(time.perf_counter() - started, peak, output)
