"""Runs probe programs against a Python project, from inside one pytest test.

The lines that breaker appends call `serve`. Each line of the request gets one line of JSON in the reply.
"""

from __future__ import annotations

import asyncio
import contextlib
import enum
import faulthandler
import importlib
import inspect
import json
import os
import resource
import selectors
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, Dict

from breaker_values import MAX_PARTS, content, is_ours, literal, traced_markers

MAX_HANGS = 3
# The written test really waits, so a longer wait is not skipped.
MAX_SKIPPED_SECONDS = 1.0
MEMORY_BYTES = 1 << 30
Json = Dict[str, Any]


class Hang(BaseException):
    """Not an `Exception`, so that the project's handlers let it through."""


class Unfinished(BaseException):
    """A coroutine has no result. The argument is what to report."""


# A `conftest.py` may have imported the project already. No fixture has run yet.
IMPORTED_EARLIER = traced_markers()


def describe(name: str, function: Any) -> Json:
    parameters = []
    with contextlib.suppress(Exception):
        for parameter in inspect.signature(function).parameters.values():
            annotation = "" if parameter.annotation is parameter.empty else parameter.annotation
            default = None
            if parameter.default is not parameter.empty:
                default = "?"
                with contextlib.suppress(Exception):
                    default = "?" if isinstance(parameter.default, enum.Enum) else literal(parameter.default)
            parameters.append(
                {
                    "name": "**" * (parameter.kind is parameter.VAR_KEYWORD)
                    + "*" * (parameter.kind is parameter.VAR_POSITIONAL)
                    + parameter.name,
                    "annotation": annotation.__name__ if type(annotation) is type else str(annotation),
                    "default": default,
                    "keyword": parameter.kind is parameter.KEYWORD_ONLY
                    or default is not None
                    and parameter.kind is not parameter.POSITIONAL_ONLY,
                }
            )
    kind = "class" if inspect.isclass(function) else "async" if inspect.iscoroutinefunction(function) else "function"
    return {"name": name, "own": getattr(function, "__name__", name), "kind": kind, "parameters": parameters}


def is_installed(function: Any) -> bool:
    """Nothing in the project says which arguments are legal for a method that it inherits from a package."""
    return inspect.isfunction(function) and not is_ours(function) and "site-packages" in function.__code__.co_filename


def members_of(value: Any) -> list[Json]:
    members = []
    for name in dir(value):
        if name.startswith("_") and (not name.endswith("__") or hasattr(object, name) and name != "__repr__"):
            continue
        static = inspect.getattr_static(value, name, None)
        if inspect.isfunction(static):
            method = describe(name, getattr(value, name))
            if not is_installed(static):
                members.append(method)
            elif all(it["default"] or it["name"].startswith("*") for it in method["parameters"]):
                members.append({**method, "parameters": []})
        elif name.isupper() and isinstance(static, dict):
            # A table grows with each new feature, and what is in it shows in the methods that use it.
            continue
        elif not name.startswith("_") and not isinstance(static, (classmethod, staticmethod)):
            members.append({"name": name, "kind": "field"})
    return members


def observe(value: Any, types: dict[str, list[Json] | None]) -> Json:
    name = type(value).__name__
    if inspect.isfunction(value):
        # What a decorator or a factory returns is known by its code, since `functools.wraps` disguises all else.
        name = f"{value.__code__.co_name}{{{value.__code__.co_firstlineno}}}"
        if name not in types:
            hooks = [describe(key, hook) for key, hook in vars(value).items() if callable(hook) and key[0] != "_"]
            takes_any = {"parameters": [{"name": "argument"}]} if hasattr(value, "__wrapped__") else {}
            types[name] = [{**describe("__call__", value), **takes_any}, *hooks]
    elif name not in types:
        is_lazy = isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools")
        iterable = [{"name": "__iter__", "kind": "function"}] if is_lazy else []
        types[name] = members_of(value) if is_ours(type(value)) else iterable
    return {"is": "value", "type": name, "content": content(value, iter(range(MAX_PARTS)))}


class SkippingSelector(selectors.DefaultSelector):
    """Moves the loop's clock to its next timer, unless a thread or a socket may answer before that."""

    skipped = 0.0
    has_threads = False

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        # The loop listens on one socket of its own.
        if self.has_threads or len(self.get_map()) > 1 or timeout == 0:
            return super().select(timeout)
        if timeout is None or self.skipped + timeout > MAX_SKIPPED_SECONDS:
            raise Unfinished("stuck" if timeout is None else "waiting")
        self.skipped += timeout
        return []


def run_coroutine(coroutine: Any) -> Any:
    """Stands in for `asyncio.run`, since thousands of real waits would take minutes."""
    selector = SkippingSelector()
    loop = asyncio.SelectorEventLoop(selector)
    in_executor, threads = loop.run_in_executor, threading.active_count()

    def run_in_executor(*arguments: Any) -> Any:
        selector.has_threads = True
        return in_executor(*arguments)

    vars(loop).update(time=lambda: time.monotonic() + selector.skipped, run_in_executor=run_in_executor)
    try:
        return loop.run_until_complete(coroutine)
    except Unfinished:
        if threading.active_count() > threads:
            raise Unfinished("waiting") from None
        raise
    finally:
        loop.close()


def run_step(index: int, step: Json, scope: Json, types: dict[str, list[Json] | None]) -> Json:
    if not all(name in scope for name in step["needs"]):
        return {"is": "skipped"}
    try:
        code = step["code"] if step["is_statement"] else f"v{index} = {step['code']}"
        exec(f"for i in range({step['times']}): {code}", scope)
        return observe(scope.get(f"v{index}"), types)
    except Hang:
        raise
    except Unfinished as unfinished:
        return {"is": unfinished.args[0]}
    except BaseException as error:
        message = ascii(error.args[0])[:200] if error.args and isinstance(error.args[0], str) else ""
        return {"is": "raised", "error": type(error).__name__, "message": message}


def survey(names: list[str]) -> list[Json]:
    """Every public function, class and class method of the modules, once, under the first name that reaches it."""
    found: dict[int, Json] = {}
    for module in filter(None, map(sys.modules.get, names)):
        for name in getattr(module, "__all__", None) or dir(module):
            value = getattr(module, name, None)
            if name.startswith("_") or not callable(value) or not is_ours(value) or id(value) in found:
                continue
            if inspect.isclass(value) and issubclass(value, (BaseException, enum.Enum)):
                continue
            path = f"{module.__name__}.{name}"
            found[id(value)] = {**describe(name, value), "path": path}
            for member in dir(value) if inspect.isclass(value) else []:
                static = inspect.getattr_static(value, member, None)
                is_public = not member.startswith("_") and isinstance(static, (classmethod, staticmethod))
                if is_public and not is_installed(getattr(static, "__func__", None)):
                    found.setdefault(
                        id(static),
                        {**describe(member, getattr(value, member)), "path": f"{path}.{member}", "owner": name},
                    )
    return list(found.values())


def interrupt(*_: object) -> None:
    raise Hang


def roll_back_database(to: object) -> object:
    """Returns a point to come back to. What one program did to Django's test database must not decide the next."""
    connection = getattr(sys.modules.get("django.db"), "connection", None)
    with contextlib.suppress(Exception):
        if connection is not None and connection.in_atomic_block:
            if to is None:
                return connection.savepoint()
            connection.set_rollback(False)
            connection.savepoint_rollback(to)
    return to


def serve(names: list[str]) -> None:
    # In the order in which they were first passed.
    entered: dict[int, None] = {}
    vars(importlib.import_module("breaker_mark"))["Mark"] = entered.setdefault
    modules: Json = {"asyncio": SimpleNamespace(run=run_coroutine)}
    imported = list(IMPORTED_EARLIER)
    for name in names:
        with contextlib.suppress(Exception):
            entered.clear()
            importlib.import_module(name)
            modules[name.split(".")[0]] = sys.modules[name.split(".")[0]]
            imported += entered
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, interrupt)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    types: dict[str, list[Json] | None] = {}
    hangs, savepoint = 0, None
    with open("/breaker/out/request", encoding="utf-8") as request, open("/breaker/out/reply", "a", 1) as reply:
        for line in request:
            if line.strip() == "survey":
                print(json.dumps(survey(names)), file=reply)
            elif hangs < MAX_HANGS:
                program = json.loads(line)
                seen: list[Json] = []
                scope, counts = dict(modules), []
                savepoint = roll_back_database(savepoint)
                entered.clear()
                # A signal cannot interrupt a loop in C.
                faulthandler.dump_traceback_later(1 + program["millis"] / 1000, exit=True, file=2)
                started = time.process_time()
                try:
                    signal.setitimer(signal.ITIMER_REAL, program["millis"] / 1000, 0.05)
                    for index, step in enumerate(program["steps"]):
                        seen.append(run_step(index, step, scope, types))
                        counts.append(len(entered))
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except Hang:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    seen.append({"is": "hang"})
                    hangs += 1
                micros = int((time.process_time() - started) * 1e6)
                met = {name: members for name, members in types.items() if members is not None}
                types.update(dict.fromkeys(met))
                markers = {"entered": list(entered), "entered_counts": counts, "imported": imported}
                print(json.dumps({"steps": seen, "micros": micros, "types": met, **markers}), file=reply)
                imported = []
    # A probe may have left a thread running, which would keep the runner waiting.
    os._exit(0)
