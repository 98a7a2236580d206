from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, inspect, text

import drci.store.benchmarks  # noqa: F401  (its tables join the metadata)
from drci.model.errors import DrciError
from drci.store import Database, schema, tables


@pytest.fixture
def engine(database_url):
    """On a database that drci has not opened."""
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    yield engine
    engine.dispose()


def reflect(connection):
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != schema.VERSION_TABLE)
    return found.tables.values()


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    with database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        keys = {table.name: table.primary_key.columns.keys() for table in reflect(connection)}
    assert keys == {table.name: table.primary_key.columns.keys() for table in tables.metadata.tables.values()}


def test_a_newer_database_is_refused_untouched(engine, database_url):
    with engine.begin() as connection:
        connection.execute(text(f"CREATE TABLE {schema.VERSION_TABLE} (version_num TEXT)"))
        connection.execute(text(f"INSERT INTO {schema.VERSION_TABLE} VALUES ('9999')"))
    with pytest.raises(DrciError, match="newer drci"):
        Database(database_url)
    with engine.begin() as connection:
        assert inspect(connection).get_table_names() == [schema.VERSION_TABLE]
        assert connection.scalar(text(f"SELECT version_num FROM {schema.VERSION_TABLE}")) == "9999"


def test_a_migration_that_fails_changes_nothing(engine, database_url):
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE sweeps (name TEXT)"))
    with pytest.raises(DrciError, match="already exists"):
        Database(database_url)
    assert inspect(engine).get_table_names() == ["sweeps"]


def test_rivals_that_start_together_both_find_the_schema(database_url):
    with ThreadPoolExecutor() as pool:
        for database in pool.map(Database, [database_url] * 2):
            assert database.get("url") is None
            database.close()
