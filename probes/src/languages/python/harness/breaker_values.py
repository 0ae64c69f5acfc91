"""Says what can be compared of a Python value, for the probes' worker and the variations' recorder."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import enum
import math
import re
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, Callable, List, Tuple

MAX_LITERAL_LENGTH = 2000
MAX_PARTS = 100
MAX_DEPTH = 6
# Stands for the rest of a value that is only read in part.
UNREAD = object()
# Each comes with its view: an expression that reads it from `{0}`.
Parts = List[Tuple[str, Any]]
# Opened now, because a test may replace `open`. It stays open for as long as the process.
trace = open("/breaker/out/trace", "a+b", 0)  # noqa: SIM115
trace.seek(0)


def traced_markers() -> list[int]:
    """Those that any process has logged since the last call."""
    return [int(number) for number in re.findall(rb"(?m)^\+(\d+)", trace.read())]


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


def content(value: Any, budget: Iterator[int], depth: int = 0, read: Callable[[Any], Parts] | None = None) -> Any:
    """What can be compared of a value. `read` takes the place of `parts_of`."""
    with contextlib.suppress(Exception):
        text = literal(value)
        if len(text) <= MAX_LITERAL_LENGTH:
            return {"plain": text}
    with contextlib.suppress(Exception):
        if isinstance(value, enum.Enum) and value.name:
            return {"shown": ["{0}.name", value.name]}
        parts = []
        for view, part in (read or parts_of)(value) if depth < MAX_DEPTH else []:
            is_read = part is not UNREAD and next(budget, None) is not None
            parts.append([view, content(part, budget, depth + 1, read) if is_read else "opaque"])
        if parts:
            return {"parts": [type(value).__name__, parts]}
        # A type with no equality of its own has an identity and not a value, and its `repr` leaves things out.
        if has_equality(value) and not is_ours(type(value)) and not is_container(value):
            text = repr(value)
            if len(text) <= MAX_LITERAL_LENGTH and not text.startswith("<") and "..." not in text:
                return {"shown": ["repr({0})", text]}
    return "opaque"


def has_equality(value: Any) -> bool:
    return any("__eq__" in vars(base) for base in type(value).__mro__[:-1])


def parts_of(value: Any) -> Parts:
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


def fields_of(value: Any) -> Parts:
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
