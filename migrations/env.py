"""Alembic's entry point. drci runs it on its own connection whenever it opens an older database."""

from alembic import context

from drci.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
