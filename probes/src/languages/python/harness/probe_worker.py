"""Runs probe programs against a Python project, from inside one pytest test.

The lines that breaker appends call `serve`. Each line of the request gets one line of JSON in the reply.
"""

from __future__ import annotations

import asyncio
import collections
import contextlib
import dataclasses
import enum
import faulthandler
import importlib
import inspect
import json
import math
import os
import re
import resource
import selectors
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Dict

MAX_LITERAL_LENGTH = 2000
MAX_PARTS = 100
MAX_DEPTH = 6
MAX_HANGS = 3
# The written test really waits, so a longer wait is not skipped.
MAX_SKIPPED_SECONDS = 1.0
MEMORY_BYTES = 1 << 30
# Stands for the rest of a value that is only read in part.
UNREAD = object()
Json = Dict[str, Any]


class Hang(BaseException):
    """Not an `Exception`, so that the project's handlers let it through."""


class Unfinished(BaseException):
    """A coroutine has no result. The argument is what to report."""


def traced_markers() -> list[int]:
    with contextlib.suppress(OSError):
        return [int(number) for number in re.findall(rb"(?m)^\+(\d+)", Path("/breaker/out/trace").read_bytes())]
    return []


# A `conftest.py` may have imported the project already. No fixture has run yet.
IMPORTED_EARLIER = traced_markers()


def literal(value: Any, depth: int = 0) -> str:
    """Source code for a value that is plain data, or equal to that; otherwise it raises."""
    kind = type(value)
    if value is None or kind is bool:
        return repr(value)
    if isinstance(value, int) or isinstance(value, float) and math.isfinite(value):
        return int.__repr__(value) if isinstance(value, int) else float.__repr__(value)
    if depth > MAX_DEPTH or not is_container(value) or len(value) > MAX_LITERAL_LENGTH:
        raise ValueError
    if isinstance(value, (str, bytes, bytearray)):
        return str.__repr__(value) if isinstance(value, str) else repr(bytes(value))
    if isinstance(value, dict):
        return (
            "{" + ", ".join(sorted(f"{literal(k, depth + 1)}: {literal(v, depth + 1)}" for k, v in value.items())) + "}"
        )
    items = [literal(item, depth + 1) for item in value]
    if kind in (set, frozenset):
        return f"{kind.__name__}([{', '.join(sorted(items))}])"
    return f"[{', '.join(items)}]" if kind is list else f"({', '.join(items)}{',' * (len(items) == 1)})"


def is_container(value: Any) -> bool:
    """Other subclasses of the mutable ones are left out, because reading one may change it, as it does a cache."""
    mappings = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
    return isinstance(value, (str, bytes, tuple)) or type(value) in (list, set, frozenset, bytearray, *mappings)


def content(value: Any, budget: Iterator[int], depth: int = 0) -> Any:
    """What can be compared of a value. A view is an expression that reads something from `{0}`."""
    with contextlib.suppress(Exception):
        text = literal(value)
        if len(text) <= MAX_LITERAL_LENGTH:
            return {"plain": text}
    with contextlib.suppress(Exception):
        if isinstance(value, enum.Enum) and value.name:
            return {"shown": ["{0}.name", value.name]}
        parts = []
        for view, part in parts_of(value) if depth < MAX_DEPTH else []:
            is_read = part is not UNREAD and next(budget, None) is not None
            parts.append([view, content(part, budget, depth + 1) if is_read else "opaque"])
        if parts:
            return {"parts": [type(value).__name__, parts]}
        # A type with no equality of its own has an identity and not a value, and its `repr` leaves things out.
        has_equality = any("__eq__" in vars(base) for base in type(value).__mro__[:-1])
        if has_equality and not is_ours(type(value)) and not is_container(value):
            text = repr(value)
            if len(text) <= MAX_LITERAL_LENGTH and not text.startswith("<") and "..." not in text:
                return {"shown": ["repr({0})", text]}
    return "opaque"


def parts_of(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, collections.deque) and not is_ours(type(value)):
        return [("list({0})", list(value))]
    if not is_container(value):
        return fields_of(value) if is_ours(type(value)) or type(value) is SimpleNamespace else []
    is_text, length = isinstance(value, (str, bytes, bytearray)), ("len({0})", len(value))
    piece = 250 if is_text else 50
    if len(value) > 40 * piece:
        return [length, ("{0}", UNREAD)]
    if isinstance(value, (set, frozenset)):
        return [("sorted({0}, key=repr)", sorted(value, key=repr))]
    if isinstance(value, dict):
        if all(type(key) in (str, int) for key in value):
            return [length, ("set({0})", set(value)), *((f"{{0}}[{key!r}]", item) for key, item in value.items())]
        return [("list({0}.items())", list(value.items()))]
    if len(value) > piece:
        return [length, *((f"{{0}}[{at}:{at + piece}]", value[at : at + piece]) for at in range(0, len(value), piece))]
    return [] if is_text else [length, *((f"{{0}}[{at}]", item) for at, item in enumerate(value))]


def fields_of(value: Any) -> list[tuple[str, Any]]:
    """Private state promises nothing, so it is left to the object's methods to show it."""
    if dataclasses.is_dataclass(value) and not hasattr(value, "__dict__"):
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        state = vars(value)
    fields = [(f"{{0}}.{name}", field) for name, field in state.items() if name.isidentifier() and name[0] != "_"]
    stateless = (object, SimpleNamespace)
    bases = (base for base in type(value).__mro__ if base not in stateless and base.__module__ not in ("abc", "typing"))
    is_whole = len(fields) == len(state) and all(map(is_ours, bases))
    return fields if is_whole else [*fields, ("{0}", UNREAD)]


def is_ours(value: Any) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return (getattr(module, "__file__", None) or "").startswith("/breaker/repo/")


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


def members_of(value: Any) -> list[Json]:
    members = []
    for name in dir(value):
        if name.startswith("_") and (not name.endswith("__") or hasattr(object, name) and name != "__repr__"):
            continue
        static = inspect.getattr_static(value, name, None)
        if inspect.isfunction(static):
            members.append(describe(name, getattr(value, name)))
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
                if not member.startswith("_") and isinstance(static, (classmethod, staticmethod)):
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
