"""Runs new migrations over rows that were written before them, in a database of its own."""

from __future__ import annotations

import unittest
from pathlib import Path
from typing import Any

import sqlalchemy
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

NEW: tuple[str, ...] = ()
SERVER = ""


def revisions(are_new: bool) -> list[Any]:
    folder = next(it / Path(NEW[0]).parent for it in Path(__file__).parents if (it / Path(NEW[0]).parent).is_dir())
    scripts = ScriptDirectory(str(folder.parent), version_locations=[str(folder)]).walk_revisions()
    return [script.module for script in reversed(list(scripts)) if script.path.endswith(NEW) == are_new]


class Migrations(unittest.TestCase):
    def make_old_tables(self) -> None:
        url = sqlalchemy.engine.make_url(SERVER)
        if url.database:
            with sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT").connect() as server:
                server.exec_driver_sql("DROP DATABASE IF EXISTS test_of_migrations")
                server.exec_driver_sql("CREATE DATABASE test_of_migrations")
            url = url.set(database="test_of_migrations")
        self.engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.StaticPool)
        self.addCleanup(self.engine.dispose)
        self.run_steps([revision.upgrade for revision in revisions(are_new=False)])

    def run_steps(self, steps: list[Any]) -> None:
        for step in steps:
            with self.engine.connect() as connection:
                context = MigrationContext.configure(connection, opts={"transactional_ddl": True})
                with context.begin_transaction(), Operations.context(context):
                    step()

    def insert(self, tables: dict[str, list[dict[str, Any]]]) -> None:
        schema = sqlalchemy.MetaData()
        schema.reflect(self.engine)
        with self.engine.begin() as connection:
            for table in schema.sorted_tables:
                for row in tables.get(table.name, []):
                    untyped = sqlalchemy.table(table.name, *map(sqlalchemy.column, row))
                    values = {name: sqlalchemy.literal(it, sqlalchemy.types.NullType()) for name, it in row.items()}
                    connection.execute(untyped.insert().values(values))
                key = table.autoincrement_column
                if key is not None and connection.dialect.name == "postgresql":
                    sequence = sqlalchemy.func.pg_get_serial_sequence(f'"{table.name}"', key.name)
                    connection.execute(sqlalchemy.select(sqlalchemy.func.setval(sequence, sqlalchemy.func.max(key))))

    def migrate(self) -> None:
        self.run_steps([revision.upgrade for revision in revisions(are_new=True)])

    def read_rows(self, table: str) -> list[Any]:
        query = sqlalchemy.select(sqlalchemy.text("*")).select_from(sqlalchemy.table(table))
        with self.engine.connect() as connection:
            return list(connection.execute(query))

    def table_names(self) -> list[str]:
        return sqlalchemy.inspect(self.engine).get_table_names()

    # Only the search needs what follows.

    def driver_connection(self) -> Any:
        with self.engine.connect() as connection:
            return connection.connection.dbapi_connection

    def undo(self) -> None:
        self.run_steps([revision.downgrade for revision in reversed(revisions(are_new=True))])

    def is_the_migrations_fault(self, error: Exception) -> bool:
        """Tests may use SQLite where the service has a database with more types, and `env.py` has not run."""
        if self.engine.dialect.name != "sqlite":
            return "application context" not in str(error)
        is_of_the_data = isinstance(error, (sqlalchemy.exc.IntegrityError, ValueError, LookupError))
        return is_of_the_data or any(words in str(error) for words in ("NOT NULL", "NoneType"))

    def test_each_sample(self) -> None:
        __import__("breaker_rows").try_each(self)
