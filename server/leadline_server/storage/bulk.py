"""Inserts many rows. SQLAlchemy's work on each cell would cost more than the database's."""

from operator import itemgetter
from typing import Any

import sqlalchemy as sa

MANY = 100


def insert_all(db: sa.Connection, statement: sa.Insert, rows: list[dict[str, Any]]) -> None:
    """Each row has every column."""
    if len(rows) < MANY:
        if rows:
            db.execute(statement, rows)
        return
    columns = []
    for column in statement.table.c:
        cells = map(itemgetter(column.name), rows)
        to_stored = column.type.bind_processor(db.dialect)
        columns.append(map(to_stored, cells) if to_stored else cells)
    places = ", ".join(["?" if db.dialect.positional else "%s"] * len(columns))
    head = str(statement.compile(dialect=db.dialect)).partition(" VALUES ")[0]
    db.exec_driver_sql(f"{head} VALUES ({places})", list(zip(*columns, strict=True)))
