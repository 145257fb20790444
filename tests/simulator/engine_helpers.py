"""What the tests of the T-SQL engine share."""

import time
from contextlib import contextmanager

import pytest

from labkit.clients import SourceError

PASSWORD = "Reader-pass-1"


@contextmanager
def refused(*numbers):
    """Expects one of these errors; python3-tds reports the last of a chain."""
    with pytest.raises(SourceError) as caught:
        yield
    assert caught.value.number in numbers, str(caught.value)


def track(db, *tables, columns=False):
    """Turns on Change Tracking and snapshot isolation, then tracks the tables."""
    db.execute("ALTER DATABASE CURRENT SET CHANGE_TRACKING = ON")
    db.execute("ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON")
    for table in tables:
        option = "ON" if columns else "OFF"
        db.execute(f"ALTER TABLE {table} ENABLE CHANGE_TRACKING WITH (TRACK_COLUMNS_UPDATED = {option})")


def version(db):
    return db.value("SELECT CHANGE_TRACKING_CURRENT_VERSION()")


def changes(db, since, table="t"):
    """Key and operation of each net change."""
    return db.query(
        f"SELECT id, SYS_CHANGE_OPERATION FROM CHANGETABLE(CHANGES {table}, {since}) c ORDER BY id"
    )


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.fixture
def table(db):
    """The tracked table t, holding keys 1 to 3 from before tracking began."""
    db.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int)")
    db.execute("INSERT t VALUES (1, 10, 0), (2, 20, 0), (3, 30, 0)")
    track(db, "t", columns=True)


@pytest.fixture
def other(connect, database):
    """The administrator's connection to a second database, named like the first with the suffix _other."""
    master, name = connect(database="master"), f"{database}_other"
    master.execute(f"CREATE DATABASE {name}")
    with connect(database=name) as client:
        yield client
    master.drop_database(name)


@pytest.fixture
def reader(db, connect, database):
    """A connection of the login and user named like the database, with no permissions yet."""
    db.execute(f"CREATE LOGIN {database} WITH PASSWORD = '{PASSWORD}'")
    db.execute(f"CREATE USER {database}")
    client = connect(database, PASSWORD)
    yield client
    client.close()
    db.execute(f"DROP LOGIN {database}")
