"""Runs tests through a project's `manage.py test`, with its own runner and test database.

Its arguments are those of `breaker_unittest`, then `--`, then what follows `python` in the project's command.
"""

from __future__ import annotations

import importlib
import os
import runpy
import sys
import traceback
import unittest
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from breaker_events import emit
from breaker_migrations import migrate_only_once
from breaker_unittest import NO_TESTS, Result, ResultAmongOthers, cases


def load(path: Path) -> ModuleType:
    """By the name that Django gives it, since a model that is imported under two names is an error."""
    roots = [Path(folder).resolve() for folder in sys.path]
    folders = [folder for folder in path.parents if not (folder / "__init__.py").is_file()]
    root = next((folder for folder in folders if folder in roots), folders[0])
    if root not in roots:
        sys.path.insert(0, os.fspath(root))
    return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))


def runner_for(paths: list[Path], name: str | None, seconds: int, chosen: str | None) -> type:
    """The project's runner, made to run these tests and to report on them."""
    settings = importlib.import_module("django.conf").settings
    theirs: Any = importlib.import_module("django.test.utils").get_runner(settings, chosen)

    class Runner(theirs):  # type: ignore[misc]
        test_runner = unittest.TextTestRunner

        def build_suite(self, _: object = None, *arguments: Any, **options: Any) -> unittest.TestSuite:
            # The markers of parallel workers could not be told apart.
            self.parallel, labels = 1, []
            for path in paths:
                try:
                    labels.append(load(path).__name__)
                except unittest.SkipTest:
                    print(f"no tests ran: {path} is skipped")
                except Exception as error:
                    traceback.print_exc()
                    emit("collect", "failed", error=error)
            if not labels:
                sys.exit(1)
            tests = cases(super().build_suite(labels, *arguments, **options))
            wanted = [test for test in tests if not name or test.id().endswith(f".{name}")]
            if not wanted:
                print("no tests ran")
                sys.exit(NO_TESTS)
            suite: unittest.TestSuite = self.test_suite(wanted)
            return suite

        def setup_databases(self, **options: Any) -> Any:
            migrate_only_once()
            try:
                return super().setup_databases(**options)
            except BaseException as error:
                emit("setup", "failed", error=error)
                raise

        def get_resultclass(self) -> Any:
            return Result if name else partial(ResultAmongOthers, None, seconds)

    return Runner


def main() -> None:
    split = sys.argv.index("--")
    ours, command = sys.argv[1:split], sys.argv[split + 1 :]
    files, name, seconds = (ours[2:], None, int(ours[1])) if ours[0] == "--each-within" else (ours[:1], ours[1], 0)
    words = [part for word in command for part in word.split("=", 1)]
    chosen = words[words.index("--testrunner") + 1] if "--testrunner" in words else None
    make_runner = partial(runner_for, [Path(file).resolve() for file in files], name, seconds, chosen)

    def look_up(attribute: str) -> type:
        if attribute != "Runner":
            raise AttributeError(attribute)
        return make_runner()

    # The runner is made when Django asks for it, since the script has yet to say where the settings are.
    sys.modules["breaker_runner"] = ModuleType("breaker_runner")
    vars(sys.modules["breaker_runner"])["__getattr__"] = look_up
    command += ["--noinput", "--testrunner=breaker_runner.Runner"]
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
        runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    main()
