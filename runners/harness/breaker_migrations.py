"""Keeps a migrated SQLite test database of Django's, since migrating takes far longer than a test.

It is kept on its own side, before any test has touched it, under a hash of the code and the settings that made it.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

KEPT = Path("/breaker/build/databases")


def fingerprint(connection: Any) -> str:
    """A migration can call any of the code, and read any file. Tests come and go, and count only by their models."""
    settings = importlib.import_module("django.conf").settings
    models = importlib.import_module("django.apps").apps.get_models()
    tables = [(model._meta.db_table, [field.deconstruct()[:2] for field in model._meta.fields]) for model in models]
    made_by = (sys.prefix, settings.SETTINGS_MODULE, type(settings.MIGRATION_MODULES), connection.alias, tables)
    digest = hashlib.sha256(repr(made_by).encode())
    for folder, inner, names in os.walk("/breaker/repo"):
        inner[:] = sorted(name for name in inner if name not in ("node_modules", ".git"))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith("test")):
            with contextlib.suppress(OSError):
                content = path.read_bytes() if path.suffix == ".py" else b"%d" % path.stat().st_size
                digest.update(os.fsencode(path) + content)
    return digest.hexdigest()


def migrate_only_once() -> None:
    """Only the making of a test database is spared. A test that migrates does so for real."""
    creation = importlib.import_module("django.db.backends.base.creation").BaseDatabaseCreation
    management = importlib.import_module("django.core.management")
    create, call_command = creation.create_test_db, management.call_command

    def migrate(connection: Any, *arguments: Any, **options: Any) -> None:
        import sqlite3

        kept = KEPT / fingerprint(connection)
        connection.ensure_connection()
        if kept.exists():
            with contextlib.closing(sqlite3.connect(kept)) as copy:
                copy.backup(connection.connection)
            return
        call_command(*arguments, **options)
        KEPT.mkdir(exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            connection.ensure_connection()
            connection.connection.backup(copy)
        draft.rename(kept)

    def create_test_db(self: Any, *arguments: Any, **options: Any) -> Any:
        def call(name: str, *arguments: Any, **options: Any) -> Any:
            if name == "migrate" and self.connection.vendor == "sqlite":
                return migrate(self.connection, name, *arguments, **options)
            return call_command(name, *arguments, **options)

        with mock.patch.object(management, "call_command", call):
            return create(self, *arguments, **options)

    # With several, one's migration may write to another.
    if len(importlib.import_module("django.conf").settings.DATABASES) == 1:
        creation.create_test_db = create_test_db
