"""On base, takes samples of the rows that a project's tests write. On head, runs new migrations over each sample.

A sample has the rows of each table. A row is a list of its columns, each with its value as Python source.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import json
import math
import os
import sys
from typing import Any, Dict, List, Tuple

from breaker_values import traced_markers

Tables = Dict[str, List[List[Tuple[str, str]]]]
MAX_SAMPLES = 400
MAX_SAMPLE_BYTES = 100_000
# The tools write these themselves.
TOOL_TABLES = ("django_migrations", "django_content_type", "auth_permission", "alembic_version")

reply = os.open("/breaker/out/reply", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
samples: set[str] = set()


def answer(line: object) -> None:
    os.write(reply, f"{json.dumps(line)}\n".encode())


def literal(value: Any) -> str:
    """A database takes the text of any value whose type has no literal."""
    if isinstance(value, (bytes, memoryview)):
        return repr(bytes(value))
    if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
        return f"[{', '.join(map(literal, value))}]"
    if value is None or isinstance(value, int) or isinstance(value, float) and math.isfinite(value):
        return repr(value)
    return repr(json.dumps(value) if isinstance(value, (dict, list)) else str(value))


def read(driver_connection: Any, names: list[str], quote: str) -> Tables:
    tables, cursor = {}, driver_connection.cursor()
    for name in sorted(set(names).difference(TOOL_TABLES)):
        cursor.execute(f"SELECT * FROM {quote}{name}{quote}")
        columns = [column[0] for column in cursor.description]
        tables[name] = [list(zip(columns, map(literal, row))) for row in cursor.fetchall()]
    return tables


def take_sample(driver_connection: Any, names: list[str], server: str) -> None:
    tables = read(driver_connection, names, "`" if server.startswith("mysql") else '"')
    text = json.dumps(tables)
    if any(tables.values()) and text not in samples and len(samples) < MAX_SAMPLES and len(text) < MAX_SAMPLE_BYTES:
        samples.add(text)
        answer({"server": server, "rows": {name: rows for name, rows in tables.items() if rows}})


@functools.lru_cache(maxsize=None)
def watch_django() -> None:
    """Looks when a test has ended, before its rows are taken back."""
    case, connection = sys.modules["django.test"].TransactionTestCase, sys.modules["django.db"].connection
    take_back = case._post_teardown

    def look_first(test: Any) -> None:
        with contextlib.suppress(Exception):
            take_sample(connection.connection, connection.introspection.table_names(), connection.vendor)
        take_back(test)

    case._post_teardown = look_first


@functools.lru_cache(maxsize=None)
def watch_alembic() -> None:
    """Looks at the end of each transaction that wrote something."""
    sqlalchemy = importlib.import_module("sqlalchemy")

    def note_a_write(connection: Any, _: Any, statement: str, *__: Any) -> None:
        if statement.lstrip().upper().startswith(("INSERT", "UPDATE")):
            connection.info["has_written"] = True

    def look(connection: Any) -> None:
        with contextlib.suppress(Exception):
            if connection.info.pop("has_written", False) and len(samples) < MAX_SAMPLES:
                url = connection.engine.url
                url = url.set(drivername=url.get_backend_name()) if connection.dialect.is_async else url
                server = "sqlite://" if url.get_backend_name() == "sqlite" else url.render_as_string(False)
                take_sample(connection.connection, sqlalchemy.inspect(connection).get_table_names(), server)

    for event, listener in (("after_cursor_execute", note_a_write), ("commit", look), ("rollback", look)):
        sqlalchemy.event.listen(sqlalchemy.engine.Engine, event, listener)


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:300]


def try_each(test: Any) -> None:
    """`test` has the methods that make the old tables, fill them, and migrate. The first trial has no rows."""
    with open("/breaker/out/request", encoding="utf-8") as request:
        wanted: list[Tables] = [{}, *json.load(request)]
    copy = None
    for sample in wanted:
        try:
            if copy:
                copy.backup(test.driver_connection())
            else:
                test.doCleanups()
                test.make_old_tables()
        except Exception as error:
            answer({"obstacle": f"the old migrations do not run here ({first_line(error)})"})
            break
        # Copying is far quicker than running all the old migrations again.
        if not copy and hasattr(test.driver_connection(), "backup"):
            copy = importlib.import_module("sqlite3").connect(":memory:")
            test.driver_connection().backup(copy)
        if not try_one(test, sample) and not sample:
            break
    answer("finished")


def try_one(test: Any, sample: Tables) -> bool:
    """Says whether the migrations ran."""

    def tables() -> Tables:
        connection = test.driver_connection()
        found = read(connection, test.table_names(), "`" if "mysql" in repr(type(connection)).lower() else '"')
        connection.rollback()
        return found

    # The old migrations may have written some of the rows themselves.
    keys = {name: [row[0][1] for row in rows] for name, rows in tables().items()}
    added = {name: [row for row in sample.get(name, []) if row[0][1] not in keys[name]] for name in keys}
    added = {name: rows for name, rows in added.items() if rows}
    try:
        test.insert({name: [{key: ast.literal_eval(it) for key, it in row} for row in added[name]] for name in added})
    except Exception as error:
        answer({"obstacle": f"the tests' rows do not fit the old tables ({first_line(error)})"})
        return False
    trial: dict[str, Any] = {"added": added, "before": tables()}
    traced_markers()
    importlib.import_module("breaker_mark").calls.clear()
    try:
        test.migrate()
    except Exception as error:
        # With no rows, it may only lack something that the project's own database has, such as an extension.
        is_a_failure = added and test.is_the_migrations_fault(error)
        obstacle = {"obstacle": f"the new migrations do not run here ({first_line(error)})"}
        answer({"trial": {**trial, "error": first_line(error)}} if is_a_failure else obstacle)
        return False
    trial.update(after=tables(), entered=traced_markers())
    # The way back is checked if it gives the old rows again. A migration need not have one.
    with contextlib.suppress(Exception):
        test.undo()
        trial["entered"] += traced_markers() if tables() == trial["before"] else []
    answer({"trial": trial})
    return True
