"""Tables and queries: the same code for SQLite and Postgres."""
