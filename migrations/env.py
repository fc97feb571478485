"""Runs on the connection, and inside the transaction, that the server opened."""

from alembic import context

from leadline_server.storage.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
