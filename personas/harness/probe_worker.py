"""Runs probe programs against a Python project, from inside one pytest test.

The lines that breaker appends call `serve`. Each line of the request gets one line of JSON in the reply.
"""

from __future__ import annotations

import contextlib
import enum
import faulthandler
import importlib
import inspect
import json
import math
import os
import resource
import signal
import sys
import time
import warnings
from typing import Any

MAX_LITERAL_LENGTH = 2000
MAX_HANGS = 3
MEMORY_BYTES = 1 << 30
Json = dict[str, Any]


class Hang(BaseException):
    """Not an `Exception`, so that the project's handlers let it through."""


def literal(value: Any, depth: int = 0) -> str:
    """Source code for a value that is plain data; otherwise it raises."""
    kind = type(value)
    if depth > 6 or kind in (str, bytes, list, tuple, set, dict) and len(value) > MAX_LITERAL_LENGTH:
        raise ValueError
    if kind is float and not math.isfinite(value):
        raise ValueError
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if kind is dict:
        return (
            "{" + ", ".join(sorted(f"{literal(k, depth + 1)}: {literal(v, depth + 1)}" for k, v in value.items())) + "}"
        )
    if kind not in (list, tuple, set):
        raise TypeError
    items = [literal(item, depth + 1) for item in value]
    if kind is set:
        return f"set([{', '.join(sorted(items))}])"
    return f"[{', '.join(items)}]" if kind is list else f"({', '.join(items)}{',' * (len(items) == 1)})"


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
                    default = literal(parameter.default)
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
    kind = "class" if inspect.isclass(function) else "function"
    return {"name": name, "own": getattr(function, "__name__", name), "kind": kind, "parameters": parameters}


def members_of(value: Any) -> list[Json]:
    members = []
    for name in dir(value):
        if name.startswith("_") and (not name.endswith("__") or hasattr(object, name) and name != "__repr__"):
            continue
        static = inspect.getattr_static(value, name, None)
        if inspect.isfunction(static):
            if not inspect.iscoroutinefunction(static):
                members.append(describe(name, getattr(value, name)))
        elif not name.startswith("_") and not isinstance(static, (classmethod, staticmethod)):
            members.append({"name": name, "kind": "field"})
    return members


def observe(value: Any, types: dict[str, list[Json] | None]) -> Json:
    name = type(value).__name__
    with contextlib.suppress(Exception):
        text = literal(value)
        if len(text) <= MAX_LITERAL_LENGTH:
            return {"is": "value", "type": name, "literal": text}
    if inspect.isfunction(value):
        # What a decorator or a factory returns is known by its code, since `functools.wraps` disguises all else.
        name = f"{value.__code__.co_name}{{{value.__code__.co_firstlineno}}}"
        if name not in types:
            hooks = [describe(key, hook) for key, hook in vars(value).items() if callable(hook) and key[0] != "_"]
            takes_any = {"parameters": [{"name": "argument"}]} if hasattr(value, "__wrapped__") else {}
            types[name] = [describe("__call__", value) | takes_any, *hooks]
    elif name not in types:
        iterable = [{"name": "__iter__", "kind": "function"}] if inspect.isgenerator(value) else []
        types[name] = members_of(value) if is_ours(type(value)) else iterable
    return {"is": "value", "type": name}


def run_program(steps: list[Json], scope: Json, types: dict[str, list[Json] | None], seen: list[Json]) -> None:
    for index, step in enumerate(steps):
        if not all(name in scope for name in step["needs"]):
            seen.append({"is": "skipped"})
            continue
        try:
            code = step["code"] if step["is_statement"] else f"v{index} = {step['code']}"
            exec(f"for i in range({step['times']}): {code}", scope)
            seen.append(observe(scope.get(f"v{index}"), types))
        except Hang:
            raise
        except BaseException as error:
            message = ascii(error.args[0])[:200] if error.args and isinstance(error.args[0], str) else ""
            seen.append({"is": "raised", "error": type(error).__name__, "message": message})


def survey(names: list[str]) -> list[Json]:
    """Every public function, class and class method of the modules, once, under the first name that reaches it."""
    found: dict[int, Json] = {}
    for module in filter(None, map(sys.modules.get, names)):
        for name in getattr(module, "__all__", None) or dir(module):
            value = getattr(module, name, None)
            if name.startswith("_") or not callable(value) or not is_ours(value) or id(value) in found:
                continue
            if (
                inspect.iscoroutinefunction(value)
                or inspect.isclass(value)
                and issubclass(value, (BaseException, enum.Enum))
            ):
                continue
            path = f"{module.__name__}.{name}"
            found[id(value)] = describe(name, value) | {"path": path}
            for member in dir(value) if inspect.isclass(value) else []:
                static = inspect.getattr_static(value, member, None)
                if not member.startswith("_") and isinstance(static, (classmethod, staticmethod)):
                    found.setdefault(
                        id(static),
                        describe(member, getattr(value, member)) | {"path": f"{path}.{member}", "owner": name},
                    )
    return list(found.values())


def interrupt(*_: object) -> None:
    raise Hang


def serve(names: list[str]) -> None:
    entered: set[int] = set()
    vars(importlib.import_module("breaker_mark"))["Mark"] = entered.add
    modules: Json = {}
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
            modules[name.split(".")[0]] = sys.modules[name.split(".")[0]]
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, interrupt)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    types: dict[str, list[Json] | None] = {}
    hangs = 0
    with open("/breaker/out/request", encoding="utf-8") as request, open("/breaker/out/reply", "a", 1) as reply:
        for line in request:
            if line.strip() == "survey":
                print(json.dumps(survey(names)), file=reply)
            elif hangs < MAX_HANGS:
                program = json.loads(line)
                seen: list[Json] = []
                entered.clear()
                # A signal cannot interrupt a loop in C.
                faulthandler.dump_traceback_later(1 + program["millis"] / 1000, exit=True, file=2)
                started = time.process_time()
                try:
                    signal.setitimer(signal.ITIMER_REAL, program["millis"] / 1000, 0.05)
                    run_program(program["steps"], dict(modules), types, seen)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except Hang:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    seen.append({"is": "hang"})
                    hangs += 1
                micros = int((time.process_time() - started) * 1e6)
                met = {name: members for name, members in types.items() if members is not None}
                types.update(dict.fromkeys(met))
                print(json.dumps({"steps": seen, "entered": list(entered), "micros": micros, "types": met}), file=reply)
    # A probe may have left a thread running, which would keep the runner waiting.
    os._exit(0)
