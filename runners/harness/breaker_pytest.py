"""A pytest plugin that selects one test by its exact name and reports on it.

JUnit XML would flatten the traceback into text, and `-k` matches by substring.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from breaker_events import emit


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only", help="the one test to run: NAME or CLASS::NAME")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = "::" + config.getoption("--only")
    items[:] = [item for item in items if item.nodeid.endswith(wanted) or item.nodeid.split("[")[0].endswith(wanted)]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        emit("collect", "failed")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    emit(report.when, report.outcome, report.duration, call.excinfo.value if call.excinfo else None)
