"""The same behaviour from memory, SQLite and PostgreSQL. Set PRIPRO_TEST_POSTGRES to a server's URL for the last."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pripro_common.errors import InputError, UnavailableError
from pripro_common.store.records import MemoryRecords
from pripro_common.store.sql import SqlRecords


def engine(url):
    return sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT")


def new_postgres():
    if not (server := os.environ.get("PRIPRO_TEST_POSTGRES")):
        pytest.skip("PRIPRO_TEST_POSTGRES is not set")
    name = f"test_{uuid.uuid4().hex}"
    with engine(server).connect() as db:
        db.execute(sql.text(f"CREATE DATABASE {name}"))
    return sql.make_url(server).set(database=name).render_as_string(hide_password=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return f"sqlite:///{tmp_path / 'records'}" if request.param == "sqlite" else new_postgres()


kinds, keys, values = st.sampled_from("ab"), st.sampled_from([b"", b"\0", b"k"]), st.binary(max_size=4)
steps = st.tuples(st.just("add"), kinds, keys, values) | st.tuples(
    st.just("write"), st.lists(st.tuples(kinds, keys, st.none() | values), max_size=3), st.lists(kinds, max_size=1)
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(steps, max_size=8))
def test_a_database_behaves_like_a_dictionary_and_keeps_its_records(url, steps):
    oracle, records = MemoryRecords(), SqlRecords(url)
    records.write([], clear="ab")
    for method, *arguments in steps:
        assert getattr(records, method)(*arguments) == getattr(oracle, method)(*arguments)
    records.close()

    reopened = SqlRecords(url)
    for kind in "ab":
        assert (reopened.items(kind), reopened.count(kind)) == (oracle.items(kind), oracle.count(kind))
        assert reopened.get(kind, b"k") == oracle.get(kind, b"k")
    reopened.close()


def test_a_write_is_all_or_nothing(url):
    records = SqlRecords(url)
    records.add("a", b"k", b"old")

    def fails_halfway():
        yield "a", b"other", b"new"
        raise RuntimeError

    with pytest.raises(RuntimeError):
        records.write(fails_halfway(), clear=["a"])
    assert records.items("a") == {b"k": b"old"}


def test_of_many_who_add_one_key_all_see_the_first(url):
    records = SqlRecords(url)
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda n: records.add("a", b"k", bytes([n])), range(20)))) == 1


def test_a_database_from_a_later_release_is_refused(url):
    SqlRecords(url).close()
    with engine(url).connect() as db:
        db.execute(sql.text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(InputError, match="later PriPro"):
        SqlRecords(url)


def test_a_bad_url_or_an_unreachable_store_is_named(tmp_path):
    with pytest.raises(InputError, match="must be a URL"):
        SqlRecords("my database")
    with pytest.raises(UnavailableError, match="cannot be used"):
        SqlRecords(f"sqlite:///{tmp_path / 'missing/records'}")


def test_a_study_runs_on_postgresql(deploy):
    study = deploy(databases=(new_postgres(), new_postgres()))
    devices = study.enrolled()
    assert [study.play(index, devices).result for index in range(3)] == ["released"] * 3
    assert not study.journal.uploads()
