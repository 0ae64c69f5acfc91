"""Records what the variants of a project's tests look at, in place of asserting anything of it.

Each line of the request names a variant, its seed and its time limit in milliseconds. A variant adds one line of JSON
to the reply when it starts, and another when it ends.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import importlib
import inspect
import os
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from json import dumps
from typing import Any, Callable, Dict
from unittest import mock

from breaker_values import (
    MAX_LITERAL_LENGTH,
    MAX_PARTS,
    Parts,
    content,
    has_equality,
    is_ours,
    parts_of,
    traced_markers,
)

MAX_LOOKS = 200
# The other variants of a seed are left out once this many have hung.
MAX_HANGS = 2
MEMORY_BYTES = 2 << 30
# These differ from one reply to the next, or with any difference in the body.
CHANGING_HEADERS = {"date", "etag", "expires", "last-modified"}
# A test has no network, so it puts a mock in place of one of these, or of something that they call.
SENDERS = (
    "requests.Session.send",
    "requests.get",
    "requests.post",
    "httpx.Client.send",
    "httpx.AsyncClient.send",
    "httpx.get",
    "httpx.post",
    "urllib.request.urlopen",
)
Json = Dict[str, Any]

with open("/breaker/out/request", encoding="utf-8") as request:
    wanted = {int(number): (seed, int(millis) / 1000) for number, seed, millis in map(str.split, request)}
reply = os.open("/breaker/out/reply", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
# Bound now, because a test may replace the functions in `os`.
write = os.write
# Libraries that freeze the time replace every name for the usual clocks.
monotonic = functools.partial(time.clock_gettime, time.CLOCK_MONOTONIC)
looks: list[tuple[int, list[Json]]] = []
entered: dict[int, None] = {}
hangs: Counter[str] = Counter()
last_end: float | None = None
vars(importlib.import_module("breaker_mark"))["Mark"] = entered.setdefault
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


class Hang(BaseException):
    """Not an `Exception`, so that the project's handlers let it through."""


class Fields:
    """JSON that is compared field by field, so that one which holds a time or an id costs no other."""

    def __init__(self, data: Any) -> None:
        self.data = data


def split(data: Any) -> Any:
    return Fields(data) if data and isinstance(data, (dict, list)) else data


def parts_of_response(response: Any) -> Parts:
    parts: Parts = [("{0}.status_code", response.status_code)]
    with contextlib.suppress(Exception):
        if "json" in response.headers.get("Content-Type", ""):
            is_method = callable(response.json)
            parts.append(("{0}.json()", split(response.json())) if is_method else ("{0}.json", split(response.json)))
        else:
            name = next(name for name in ("content", "body", "data") if hasattr(response, name))
            # Any edit of a template changes a whole page.
            if len(getattr(response, name)) <= MAX_LITERAL_LENGTH:
                parts.append((f"{{0}}.{name}", getattr(response, name)))
    names = sorted(response.headers.keys())
    has_body = len(parts) > 1
    steady = (name for name in names if name.lower() not in CHANGING_HEADERS)
    headers = (name for name in steady if has_body or name.lower() != "content-length")
    parts += ((f"{{0}}.headers.get({name!r})", response.headers.get(name)) for name in headers)
    return [*parts, ("sorted({0}.headers.keys())", names)]


def parts_for_a_test(value: Any) -> Parts:
    """A test reads the project's own containers, so reading them here does no harm."""
    if isinstance(value, Fields):
        if isinstance(value.data, list):
            return [("len({0})", len(value.data)), *((f"{{0}}[{at}]", split(it)) for at, it in enumerate(value.data))]
        return [
            *((f"{{0}}[{key!r}]", split(it)) for key, it in value.data.items()),
            # Last, so that a new field, which is no difference, hides none.
            ("sorted({0})", sorted(value.data)),
        ]
    if isinstance(getattr(value, "status_code", None), int) and hasattr(getattr(value, "headers", None), "keys"):
        return parts_of_response(value)
    if is_ours(type(value)) and isinstance(value, (Mapping, list)):
        return [("dict({0})", dict(value))] if isinstance(value, Mapping) else [("list({0})", list(value))]
    return parts_of(value)


def observe(value: Any) -> Json:
    held = content(value, iter(range(MAX_PARTS)), read=parts_for_a_test)
    shows_nothing = held == "opaque" or "parts" in held and all(part == "opaque" for _, part in held["parts"][1])
    if shows_nothing and is_ours(type(value)) and has_equality(value):
        with contextlib.suppress(Exception):
            text = repr(value)
            held = held if " at 0x" in text or len(text) > MAX_LITERAL_LENGTH else {"shown": ["repr({0})", text]}
    return {"is": "value", "type": type(value).__name__, "content": held}


def raised(error: BaseException) -> Json:
    message = ascii(error.args[0])[:200] if error.args and isinstance(error.args[0], str) else ""
    return {"is": "raised", "error": type(error).__name__, "message": message}


def see(check: int, *values: Any) -> None:
    if len(looks) < MAX_LOOKS:
        # What only the reading of a value runs is not checked by the test.
        before = dict(entered)
        looks.append((check, [observe(value) for value in values]))
        entered.clear()
        entered.update(before)


@contextlib.contextmanager
def attempt(check: int) -> Iterator[Any]:
    """Gives what stands in for a runner's record of the error."""
    caught = mock.MagicMock()
    try:
        yield caught
    except (Exception, SystemExit) as error:
        caught.value = caught.exception = error
        looks.append((check, [raised(error)]))
    else:
        # What it gave is not looked at, and so must not count as the same.
        looks.append((check, [{"is": "value", "type": "", "content": "opaque"}]))


@contextlib.contextmanager
def counting(check: int) -> Iterator[None]:
    """Counts the queries that the code inside makes through Django or SQLAlchemy, and its calls of each sender."""
    counts: Counter[str] = Counter()

    def counted(callee: str, function: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            counts[callee] += 1
            return function(*arguments, **options)

        return call

    layer = "Django" if "django.db" in sys.modules else "SQLAlchemy"
    with contextlib.ExitStack() as listening:
        if layer == "Django":
            wrapper = counted(layer, lambda execute, *call: execute(*call))
            listening.enter_context(sys.modules["django.db"].connection.execute_wrapper(wrapper))
        elif sqlalchemy := sys.modules.get("sqlalchemy"):
            listener = (sqlalchemy.engine.Engine, "before_cursor_execute", counted(layer, lambda *_: None))
            sqlalchemy.event.listen(*listener)
            listening.callback(sqlalchemy.event.remove, *listener)
        for sender in SENDERS:
            module, *names = sender.split(".")
            with contextlib.suppress(KeyError, AttributeError):
                function = functools.reduce(getattr, names, sys.modules[module])
                listening.enter_context(mock.patch(sender, counted(sender, function)))
        yield
    looks.append((check, [{"is": "calls", "callee": it, "count": counts[it]} for it in (layer, *SENDERS)]))


def roll_back(fixtures: dict[str, Any]) -> None:
    """After an error, a database session that the tests share would refuse every later variant."""
    for fixture in fixtures.values():
        with contextlib.suppress(Exception):
            if not inspect.iscoroutinefunction(fixture.rollback):
                fixture.rollback()


def is_from_a_server(error: BaseException, test_file: str) -> bool:
    """Whether it passed through a WSGI, ASGI or Django application, where a real client would get a status of 500."""
    return any(
        "start_response" in frame.f_locals
        or {"scope", "receive", "send"} <= set(frame.f_locals)
        or frame.f_globals.get("__name__") == "django.core.handlers.exception"
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename != test_file
    )


def interrupt(*_: object) -> None:
    raise Hang


@contextlib.contextmanager
def recording(number: int, file: str, arguments: tuple[Any, ...], fixtures: dict[str, Any]) -> Iterator[None]:
    global last_end
    seed, seconds = wanted[number]
    if arguments and hasattr(arguments[0], "subTest"):
        # It would hide that the variant did not finish.
        arguments[0].subTest = lambda *_, **__: contextlib.nullcontext()
    write(reply, b'{"variant": %d}\n' % number)
    looks.clear()
    entered.clear()
    traced_markers()
    started = monotonic()
    run: Json = {"pause": int((started - (last_end or started)) * 1e6)}
    # A signal cannot interrupt a loop in C.
    faulthandler.dump_traceback_later(seconds + 2, exit=True, file=2)
    signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Hang:
        run["end"] = {"is": "hang"}
        hangs[seed] += 1
    except BaseException as error:
        files = [os.path.abspath(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
        ours = [path for path in files if path.startswith("/breaker/repo/")]
        run.update(end=raised(error), has_ended_in_test=ours[-1:] in ([], [os.path.abspath(file)]))
        run["has_ended_in_server"] = is_from_a_server(error, file)
        roll_back(fixtures)
    faulthandler.cancel_dump_traceback_later()
    last_end = monotonic()
    run.update(looks=looks[:MAX_LOOKS], entered=[*entered, *traced_markers()], micros=int((last_end - started) * 1e6))
    write(reply, (dumps({"variant": number, "run": run}) + "\n").encode())


def variant(number: int) -> Callable[[Any], Any]:
    """The innermost decorator of a variant. The test always passes, since a runner is slow to describe a failure."""

    def is_wanted() -> bool:
        return number in wanted and hangs[wanted[number][0]] < MAX_HANGS

    def decorate(test: Any) -> Any:
        def run(*arguments: Any, **fixtures: Any) -> None:
            if is_wanted():
                with recording(number, test.__code__.co_filename, arguments, fixtures):
                    test(*arguments, **fixtures)

        async def run_async(*arguments: Any, **fixtures: Any) -> None:
            if is_wanted():
                with recording(number, test.__code__.co_filename, arguments, fixtures):
                    await test(*arguments, **fixtures)

        return functools.wraps(test)(run_async if inspect.iscoroutinefunction(test) else run)

    return decorate
