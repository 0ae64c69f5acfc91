"""Runs pytest once for each of several tests, each time in a process of its own, but imports it only once.

Its arguments are pytest's, then `--`, then each test's file and name. It reports each run's status and events.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import breaker_events
import pytest


def run(options: list[str], file: str, name: str) -> dict[str, object]:
    events = Path(breaker_events.REPORT)
    events.write_text("")
    child = os.fork()
    if child == 0:
        os.environ["BREAKER_TRACE_OWNER"] = " " + os.path.abspath(file)
        sys.exit(pytest.main([*options, f"--only={name}", file]))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {"file": os.path.abspath(file), "status": status, "events": events.read_text(encoding="utf-8")}


def main() -> None:
    split = sys.argv.index("--")
    options, tests = sys.argv[1:split], sys.argv[split + 1 :]
    runs = [run(options, tests[at], tests[at + 1]) for at in range(0, len(tests), 2)]
    Path(breaker_events.REPORT).write_text(json.dumps(runs), encoding="utf-8")


if __name__ == "__main__":
    main()
