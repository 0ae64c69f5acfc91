"""What the benchmarks share."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def shell(folder: Path, line: str, status: int | None = 0) -> int:
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True, check=False)
    if status is not None and done.returncode != status:
        sys.exit(f"`{line}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.returncode


def busy_seconds() -> float:
    """What the machine's processors have spent on programs and on the kernel since it started."""
    user, nice, system = Path("/proc/stat").read_text().split()[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK")


def watched(
    command: list[str], folder: Path, is_done: Callable[[], bool] = lambda: False
) -> tuple[subprocess.Popen[bytes], float, int]:
    """The process, the seconds until it has ended or `is_done`, and the most memory that it has held by then, in MB."""
    started, peak = time.monotonic(), 0
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        if is_done():
            break
        time.sleep(0.01)
    return process, time.monotonic() - started, peak * 1024 // 10**6
