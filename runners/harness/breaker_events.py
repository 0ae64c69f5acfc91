"""What the Python runners report: one JSON object a line, for each phase of a test."""

from __future__ import annotations

import json
import os
import traceback

REPORT = "/breaker/out/report.json"
# Where several tests run at once, each is given a file of its own.
destination = REPORT


def emit(phase: str, outcome: str, seconds: float = 0, error: BaseException | None = None) -> None:
    event: dict[str, object] = {"phase": phase, "outcome": outcome, "seconds": seconds}
    if error:
        stack = traceback.walk_tb(error.__traceback__)
        frames = [(os.path.abspath(frame.f_code.co_filename), line) for frame, line in stack]
        message = "".join(traceback.format_exception_only(type(error), error)).strip()
        event["error"] = type(error).__name__
        event["message"] = message.encode(errors="backslashreplace").decode()
        event["frames"] = [(path, line) for path, line in reversed(frames) if line and os.path.isfile(path)]
    with open(destination, "a", encoding="utf-8") as report:
        report.write(json.dumps(event) + "\n")
