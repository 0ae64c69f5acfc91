"""A pytest plugin that selects one test by its exact name, or takes all, and reports on each.

JUnit XML would flatten the traceback into text, and `-k` matches by substring.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Generator
from contextlib import nullcontext
from typing import Any

import pytest
from breaker_events import among_others, emit


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only", help="the one test to run: NAME or CLASS::NAME")
    parser.addoption("--each-within", type=int, help="run every test, each within this many seconds")


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # The markers of parallel workers could not be told apart, and a retry would hide a flake.
    vars(config.option).update(numprocesses=0, dist="no", reruns=0, looponfail=False, cov_source=[])
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    # One test never meets a coverage threshold, and pytest-cov starts this early.
    early_config.known_args_namespace.cov_source = []
    yield


def pytest_collection_finish() -> None:
    if (
        "pytest_django" in sys.modules
        and "django.conf" in sys.modules
        and sys.modules["django.conf"].settings.configured
    ):
        importlib.import_module("breaker_migrations").migrate_only_once()


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if name := config.getoption("--only"):
        ending = f"::{name}"
        items[:] = [it for it in items if it.nodeid.endswith(ending) or it.nodeid.split("[")[0].endswith(ending)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    seconds = item.config.getoption("--each-within")
    name = item.nodeid.partition("::")[2].partition("[")[0]
    file = str(getattr(item, "path", None) or item.fspath)
    with among_others(file, name, seconds) if seconds else nullcontext():
        yield


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        emit("collect", "failed")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    emit(report.when, report.outcome, report.duration, call.excinfo.value if call.excinfo else None)
