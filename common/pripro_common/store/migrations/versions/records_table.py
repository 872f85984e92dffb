"""One table of records by kind and key."""

import sqlalchemy as sql
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "records",
        sql.Column("kind", sql.Text, primary_key=True),
        sql.Column("key", sql.LargeBinary, primary_key=True),
        sql.Column("value", sql.LargeBinary, nullable=False),
        if_not_exists=True,  # SQLite commits a new table at once, so a crash may have left it.
    )
