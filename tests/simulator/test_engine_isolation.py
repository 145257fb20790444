"""Transactions, snapshots and locks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from labkit.clients import SourceError
from simulator.engine_helpers import changes, refused, table, version, wait_until

__all__ = ["table"]
pytestmark = pytest.mark.usefixtures("table")
BEGIN_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRAN"
TOTAL = "SELECT SUM(a) FROM t"


@pytest.fixture
def other(connect):
    return connect()


def blocker_of(db, spid):
    query = f"SELECT blocking_session_id FROM sys.dm_exec_requests WHERE session_id = {spid}"
    return wait_until(lambda: sum(db.column(query)))


def test_a_snapshot_starts_at_the_first_read_and_then_holds(db, other):
    other.execute(BEGIN_SNAPSHOT)
    db.execute("UPDATE t SET a = 11 WHERE id = 1")
    assert other.value(TOTAL) == 61
    db.execute("DELETE t WHERE id = 2")
    assert (other.value(TOTAL), version(other), changes(other, 0)) == (61, 1, [(1, "U")])
    with refused(3960):
        other.execute("UPDATE t SET a = 0 WHERE id = 2")
    assert other.query("SELECT @@TRANCOUNT, SUM(a) FROM t") == [(0, 41)]


def test_ddl_after_the_snapshot_began_fails_it(db, other):
    other.execute(f"{BEGIN_SNAPSHOT}; {TOTAL}")
    db.execute("ALTER TABLE t ADD c int")
    with refused(3961):
        other.execute(TOTAL)


def test_a_snapshot_must_be_allowed(db):
    db.execute("ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION OFF")
    db.execute(f"{BEGIN_SNAPSHOT}; SELECT name FROM sys.tables")
    with refused(3952):
        db.execute(TOTAL)


def test_an_uncommitted_row_blocks_only_locking_readers_that_reach_it(db, other):
    db.execute("BEGIN TRAN; UPDATE t SET a = 0 WHERE id = 3")
    other.execute("SET LOCK_TIMEOUT 0")
    assert other.column("SELECT TOP 2 a FROM t ORDER BY id") == [10, 20]
    for statement in (TOTAL, "DELETE t WHERE id = 3", "ALTER TABLE t ADD c int"):
        with refused(1222):
            other.execute(statement)
    assert other.value(f"{TOTAL} WITH (NOLOCK)") == 30
    assert other.value(f"{BEGIN_SNAPSHOT}; {TOTAL}") == 60


def test_a_blocked_reader_shows_its_blocker_and_goes_on_when_that_is_killed(db, other, connect):
    holder = connect()
    holder_spid, spid = holder.value("SELECT @@SPID"), other.value("SELECT @@SPID")
    holder.execute("BEGIN TRAN; UPDATE t WITH (TABLOCKX) SET a = 0")
    with ThreadPoolExecutor() as pool:
        total = pool.submit(other.value, TOTAL)
        assert blocker_of(db, spid) == holder_spid
        db.execute(f"KILL {holder_spid}")
        assert total.result() == 60


def test_a_deadlock_rolls_back_the_lower_priority(db, other, connect):
    spid = other.value("SELECT @@SPID")
    db.execute("BEGIN TRAN; UPDATE t SET a = 1 WHERE id = 1")
    other.execute("SET DEADLOCK_PRIORITY LOW; BEGIN TRAN; UPDATE t SET a = 2 WHERE id = 2")
    with ThreadPoolExecutor() as pool:
        victim = pool.submit(other.execute, "UPDATE t SET a = 2 WHERE id = 1")
        blocker_of(connect(), spid)
        db.execute("UPDATE t SET a += 1 WHERE id = 2; COMMIT")
        assert isinstance(victim.exception(), SourceError)
        assert victim.exception().number == 1205
    assert db.column("SELECT a FROM t ORDER BY id") == [1, 21, 30]


def test_concurrent_writers_lose_no_update(db, connect):
    loop = "SET NOCOUNT ON; DECLARE @i int = 0; WHILE @i < 500 BEGIN UPDATE t SET b += 1; SET @i += 1 END"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda client: client.execute(loop), [connect() for _ in range(3)]))
    assert (db.column("SELECT b FROM t"), version(db)) == ([1500] * 3, 1500)


def test_savepoints_and_nesting(db):
    db.execute(
        "BEGIN TRAN; DELETE t WHERE id = 1; SAVE TRAN s; BEGIN TRAN; DELETE t; COMMIT; ROLLBACK TRAN s"
    )
    with refused(226):
        db.execute("ALTER DATABASE CURRENT SET CHANGE_TRACKING (AUTO_CLEANUP = OFF)")
    db.execute("COMMIT")
    assert changes(db, 0) == [(1, "D")]
