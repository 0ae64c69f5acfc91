"""A pytest plugin that selects one test by its exact name and reports on it, one JSON object a line.

JUnit XML would flatten the traceback into text, and `-k` matches by substring.
"""

from __future__ import annotations

import json
import os
import traceback
from collections.abc import Generator
from typing import Any

import pytest

REPORT = "/breaker/out/report.json"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only", help="the one test to run: NAME or CLASS::NAME")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = "::" + config.getoption("--only")
    items[:] = [item for item in items if item.nodeid.endswith(wanted) or item.nodeid.split("[")[0].endswith(wanted)]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        emit({"phase": "collect", "outcome": "failed"})


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    event: dict[str, object] = {"phase": report.when, "outcome": report.outcome, "seconds": report.duration}
    if call.excinfo:
        error = call.excinfo.value
        stack = traceback.walk_tb(call.excinfo.tb)
        frames = [(os.path.abspath(frame.f_code.co_filename), line) for frame, line in stack]
        event["error"] = type(error).__name__
        event["message"] = call.excinfo.exconly().encode(errors="backslashreplace").decode()
        event["frames"] = [(path, line) for path, line in reversed(frames) if line and os.path.isfile(path)]
    emit(event)


def emit(event: dict[str, object]) -> None:
    with open(REPORT, "a", encoding="utf-8") as report:
        report.write(json.dumps(event) + "\n")
