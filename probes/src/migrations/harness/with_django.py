"""Runs new migrations over rows that were written before them."""

from __future__ import annotations

import sys
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.test import TransactionTestCase, override_settings

NEW: tuple[str, ...] = ()


def is_new(migration: Any) -> bool:
    return str(sys.modules[migration.__module__].__file__).endswith(NEW)


@override_settings(MIGRATION_MODULES={})
class Migrations(TransactionTestCase):
    databases = "__all__"

    def make_old_tables(self) -> None:
        with connection.schema_editor() as editor:
            for table in connection.introspection.table_names():
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        self.old_apps = executor.migrate([], plan=[step for step in plan if not is_new(step[0])]).apps
        emit_post_migrate_signal(0, False, connection.alias, apps=self.old_apps, plan=[])

    def insert(self, tables: dict[str, list[dict[str, Any]]]) -> None:
        quote = connection.ops.quote_name
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in tables.items():
                for row in rows:
                    columns, places = ", ".join(map(quote, row)), ", ".join(["%s"] * len(row))
                    cursor.execute(f"INSERT INTO {quote(table)} ({columns}) VALUES ({places})", list(row.values()))
            for statement in connection.ops.sequence_reset_sql(no_style(), list(self.old_apps.get_models())):
                cursor.execute(statement)

    def migrate(self) -> None:
        call_command("migrate", verbosity=0)

    def read_rows(self, table: str) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            return list(cursor.fetchall())

    def table_names(self) -> list[str]:
        return connection.introspection.table_names()

    # Only the search needs what follows.

    def driver_connection(self) -> Any:
        connection.ensure_connection()
        return connection.connection

    def undo(self) -> None:
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        executor.migrate([], plan=[(migration, True) for migration, _ in reversed(plan) if is_new(migration)])

    def is_the_migrations_fault(self, error: Exception) -> bool:
        return True

    def test_each_sample(self) -> None:
        __import__("breaker_rows").try_each(self)
