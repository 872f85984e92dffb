"""Records in SQLite or PostgreSQL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sql

from pripro_common.errors import InputError, UnavailableError
from pripro_common.store.records import Change

_TABLE = sql.table(
    "records", sql.column("kind"), sql.column("key", sql.LargeBinary), sql.column("value", sql.LargeBinary)
)
_OF_KIND = _TABLE.c.kind == sql.bindparam("of_kind")
_OF_KEY = _OF_KIND & (_TABLE.c.key == sql.bindparam("of_key"))


class SqlRecords:
    def __init__(self, url: str) -> None:
        """Brings the database up to the newest migration."""
        try:
            self._engine = sql.create_engine(_with_driver(url), hide_parameters=True, pool_pre_ping=True)
        except (sql.exc.ArgumentError, ValueError):
            raise InputError("the database must be a URL such as postgresql://user@host/name") from None
        except ImportError:
            raise InputError('PostgreSQL is an extra: run pip install ".[postgres]" in the PriPro checkout') from None
        if self._engine.name == "sqlite":
            sql.event.listen(self._engine, "connect", _prepare_sqlite)
        config = alembic.config.Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            with self._transaction() as config.attributes["connection"]:
                alembic.command.upgrade(config, "head")
        except alembic.util.CommandError:
            raise InputError("the database is from a later PriPro than this one; upgrade PriPro") from None

    def get(self, kind: str, key: bytes = b"") -> bytes | None:
        with self._transaction() as db:
            value: bytes | None = db.scalar(sql.select(_TABLE.c.value).where(_OF_KEY), {"of_kind": kind, "of_key": key})
        return value

    def items(self, kind: str) -> dict[bytes, bytes]:
        with self._transaction() as db:
            rows = db.execute(sql.select(_TABLE.c.key, _TABLE.c.value).where(_OF_KIND), {"of_kind": kind})
            return {row.key: row.value for row in rows}

    def count(self, kind: str) -> int:
        with self._transaction() as db:
            return db.scalar(sql.select(sql.func.count()).where(_OF_KIND), {"of_kind": kind}) or 0

    def add(self, kind: str, key: bytes, value: bytes) -> bytes:
        with suppress(sql.exc.IntegrityError), self._transaction() as db:
            db.execute(_TABLE.insert(), {"kind": kind, "key": key, "value": value})
            return value
        return self.get(kind, key) or b""

    def write(self, changes: Iterable[Change], clear: Iterable[str] = ()) -> None:
        with self._transaction() as db:
            for kind in clear:
                db.execute(_TABLE.delete().where(_OF_KIND), {"of_kind": kind})
            for kind, key, value in changes:
                db.execute(_TABLE.delete().where(_OF_KEY), {"of_kind": kind, "of_key": key})
                if value is not None:
                    db.execute(_TABLE.insert(), {"kind": kind, "key": key, "value": value})

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except sql.exc.IntegrityError:
            raise
        except sql.exc.DBAPIError as error:
            raise UnavailableError(f"the store cannot be used: {str(error.orig).splitlines()[0]}") from None


def _with_driver(url: str) -> sql.URL:
    parsed = sql.make_url(url)
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite":
        raise ValueError(url)
    return parsed


def _prepare_sqlite(connection: Any, _record: object) -> None:
    # No write-ahead log, in which deleted uploads would linger.
    for setting in ("busy_timeout = 30000", "synchronous = EXTRA", "secure_delete = ON"):
        connection.execute(f"PRAGMA {setting}")
