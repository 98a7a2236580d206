"""Runs the Alembic migrations."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from drci.model.errors import DrciError
from drci.store import rows
from drci.store.masking import hide_stored_secrets, sign_old_failures

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the migrations inside the package; a checkout holds them beside it.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
VERSION_TABLE = "drci_version"


def revisions() -> list[str]:
    """Lists the migrations, oldest first. Going by the files' names spares most starts the import of Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def upgrade(connection: Connection, name: str, target: str = "head") -> bool:
    """Returns whether there was older data to upgrade. All of it happens or none, and newer data is refused."""
    current = None
    if inspect(connection).has_table(VERSION_TABLE):
        current = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    known = revisions()
    if current == known[-1]:
        return False
    if current is not None and current not in known:
        raise DrciError(f"the database {name} was written by a newer drci; upgrade drci, or use another database")

    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would commit each schema change by itself
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, target)
    if target == "head":
        hide_stored_secrets(connection)
        if current is not None and current < "0004":
            sign_old_failures(connection)
        rows.rebuild_all(connection)
    return current is not None
