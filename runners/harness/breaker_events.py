"""What the Python runners report: one JSON object a line, for each phase of a test."""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

REPORT = "/breaker/out/report.json"
# Where several tests run at once, each is given a file of its own.
destination = REPORT
# The file and the name of the test that is running, where one process runs several.
running: tuple[str, str] | None = None
# How many tests of this process have used up their time.
stalled = 0
MIN_SECONDS = 2
if "BREAKER_TRACE_ONCE" in os.environ:
    importlib.import_module("breaker_mark").change_owner()


class StillRunning(BaseException):
    """Ends a test that has used up its time. No `except Exception` swallows it."""


@contextmanager
def among_others(file: str, name: str, seconds: int) -> Iterator[None]:
    """Gives a test its own events, its own markers and a limit on its time."""
    # A batch sets the owner of its markers before it imports them.
    import breaker_mark

    # One cause often stalls a whole file, so each further stall halves the wait.
    seconds = max(seconds >> max(stalled - 1, 0), min(seconds, MIN_SECONDS))

    def stop(*_: object) -> None:
        global stalled
        stalled += 1
        raise StillRunning(f"after {seconds} s")

    global running
    running = (file, name)
    breaker_mark.change_owner(file, name)
    emit("start", "passed")
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        running = None
        breaker_mark.change_owner()


def may_be_for_a_missing_package(error: BaseException | None) -> bool:
    """A package that neither side could get is no fault of the change's, even if only head imports it.

    Nothing says which modules it has, so any module counts of which not even the top package is there.
    """
    for _ in range(10):
        if isinstance(error, ModuleNotFoundError) and error.name and error.name.split(".")[0] not in sys.modules:
            return os.path.exists(f"{sys.prefix}/breaker/missing")
        error = error and (error.__cause__ or error.__context__)
    return False


def emit(phase: str, outcome: str, seconds: float = 0, error: BaseException | None = None) -> None:
    event: dict[str, object] = {"test": running, "phase": phase, "outcome": outcome, "seconds": seconds}
    if error:
        if phase == "call" and outcome == "failed" and may_be_for_a_missing_package(error):
            event["phase"] = "missing"
        stack = traceback.walk_tb(error.__traceback__)
        frames = [(os.path.abspath(frame.f_code.co_filename), line) for frame, line in stack]
        message = "".join(traceback.format_exception_only(type(error), error)).strip()
        event["error"] = type(error).__name__
        event["message"] = message.encode(errors="backslashreplace").decode()
        event["frames"] = [(path, line) for path, line in reversed(frames) if line and os.path.isfile(path)]
    with open(destination, "a", encoding="utf-8") as report:
        report.write(json.dumps(event) + "\n")
