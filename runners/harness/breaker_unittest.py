"""Runs tests with unittest, and reports on them as the pytest plugin does.

Its arguments are a file and the name of one test, or `--each-within`, a number of seconds and several files.
"""

from __future__ import annotations

import os
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from breaker_events import among_others, emit

NO_TESTS = 5
# unittest's, then Django's.
FIXTURES = {"_callSetUp", "_callTearDown", "_pre_setup", "_post_teardown"}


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


class ResultAmongOthers(Result):
    """With no file, a test is in that of its class."""

    def __init__(self, file: str | None, seconds: int, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.file, self.seconds, self.running = file, seconds, ExitStack()

    def startTest(self, test: unittest.TestCase) -> None:
        name = ".".join(test.id().split(".")[-2:])
        file = self.file or sys.modules[type(test).__module__].__file__ or ""
        self.running.enter_context(among_others(file, name, self.seconds))
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        self.running.close()


def report_failure(test: object, error: BaseException) -> None:
    """unittest reports a failing `setUp` as it does a failing test."""
    functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
    in_fixture = not isinstance(test, unittest.TestCase) or functions & FIXTURES
    emit("setup" if in_fixture else "call", "failed", error=error)


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        else:
            yield test


def load(file: str) -> unittest.TestSuite:
    path = Path(file).resolve()
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    sys.path.insert(0, os.fspath(root))
    module = ".".join(path.relative_to(root).with_suffix("").parts)
    __import__(module)
    return unittest.defaultTestLoader.loadTestsFromModule(sys.modules[module])


def run_all(seconds: str, *files: str) -> int:
    # A test may change the working folder.
    for path in [os.path.abspath(file) for file in files]:
        result = partial(ResultAmongOthers, path, int(seconds))
        unittest.TextTestRunner(resultclass=result).run(load(path))
    return 0


def run_one(file: str, name: str) -> int:
    wanted = [test for test in cases(load(file)) if test.id().endswith("." + name)]
    if not wanted:
        return NO_TESTS
    runner = unittest.TextTestRunner(resultclass=Result)  # type: ignore[arg-type]
    return 0 if runner.run(unittest.TestSuite(wanted)).wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(run_all(*sys.argv[2:]) if sys.argv[1] == "--each-within" else run_one(*sys.argv[1:]))
