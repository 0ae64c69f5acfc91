"""The entry marker for Python. A marked function holds a `Mark` in a local variable, which dies with its frame."""

from __future__ import annotations

import os
from collections import Counter

# Among many tests, it only matters whether each got there.
MAX_LOGGED_CALLS = 1 if "BREAKER_TRACE_ONCE" in os.environ else 1000
calls: Counter[int] = Counter()
# Opened and bound now, because the test may replace the functions in `os`.
trace = os.open("/breaker/out/trace", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
write = os.write
# Set where several tests share the log.
owner = os.fsencode(os.environ.get("BREAKER_TRACE_OWNER", ""))


def change_owner(file: str = "", name: str = "") -> None:
    """Says that what follows is this test's, or with no arguments that it is outside any test."""
    calls.clear()
    write(trace, os.fsencode(f"@{file}\t{name}\n"))


class Mark:
    def __init__(self, function: int) -> None:
        self.function = function
        self.logged = calls[function] < MAX_LOGGED_CALLS
        if self.logged:
            calls[function] += 1
            write(trace, b"+%d%s\n" % (function, owner))

    def __del__(self) -> None:
        if getattr(self, "logged", False):
            write(trace, b"-%d%s\n" % (self.function, owner))
