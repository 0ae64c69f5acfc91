"""Runs one test of one file with unittest, and reports on it as the pytest plugin does."""

from __future__ import annotations

import os
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from breaker_events import emit

NO_TESTS = 5


class Result(unittest.TextTestResult):
    started = 0.0

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started = time.monotonic()
        emit("setup", "passed")

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        emit("teardown", "passed")

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        emit("call", "passed", time.monotonic() - self.started)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        report_failure(test, err[1])
        super().addError(test, err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        report_failure(test, err[1])
        super().addFailure(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            report_failure(test, err[1])
        super().addSubTest(test, subtest, err)


def report_failure(test: object, error: BaseException) -> None:
    """unittest reports a failing `setUp` as it does a failing test."""
    functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
    in_fixture = not isinstance(test, unittest.TestCase) or functions & {"_callSetUp", "_callTearDown"}
    emit("setup" if in_fixture else "call", "failed", error=error)


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        else:
            yield test


def main(file: str, name: str) -> int:
    path = Path(file).resolve()
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    sys.path.insert(0, os.fspath(root))
    module = ".".join(path.relative_to(root).with_suffix("").parts)
    __import__(module)
    found = cases(unittest.defaultTestLoader.loadTestsFromModule(sys.modules[module]))
    wanted = [test for test in found if test.id().endswith("." + name)]
    if not wanted:
        return NO_TESTS
    runner = unittest.TextTestRunner(resultclass=Result)  # type: ignore[arg-type]
    return 0 if runner.run(unittest.TestSuite(wanted)).wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
