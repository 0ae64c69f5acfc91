"""Runs pytest once for each of several tests, each time in a process of its own, but imports it only once.

Its arguments are pytest's, then `--`, then each test's file and name. It reports each run's status and events.
"""

from __future__ import annotations

import gc
import json
import os
import sys
from pathlib import Path

import breaker_events
import pytest

# They share one limit on memory.
MAX_AT_ONCE = 4


def start(options: list[str], file: str, name: str, events: Path) -> int:
    events.touch()
    child = os.fork()
    if child == 0:
        os.environ["BREAKER_TRACE_OWNER"] = " " + os.path.abspath(file)
        breaker_events.destination = str(events)
        # Taking the interpreter apart would copy every page that it shares with its parent.
        os._exit(pytest.main([*options, f"--basetemp={events}.tmp", f"--only={name}", file]))
    return child


def main() -> None:
    split = sys.argv.index("--")
    options, waiting = sys.argv[1:split], sys.argv[split + 1 :]
    running: dict[int, tuple[str, Path]] = {}
    runs = []
    gc.freeze()
    while waiting or running:
        if waiting and len(running) < min(len(os.sched_getaffinity(0)), MAX_AT_ONCE):
            file, name, *waiting = waiting
            events = Path(f"/tmp/events-{len(waiting)}")
            running[start(options, file, name, events)] = (file, events)
        else:
            child, ending = os.wait()
            file, events = running.pop(child)
            status = os.WEXITSTATUS(ending) if os.WIFEXITED(ending) else -os.WTERMSIG(ending)
            runs.append({"file": os.path.abspath(file), "status": status, "events": events.read_text("utf-8")})
    Path(breaker_events.REPORT).write_text(json.dumps(runs), encoding="utf-8")


if __name__ == "__main__":
    main()
