"""One table's trouble is its own, and no wait on a server is without end."""

import contextlib
import re
import time

import pymysql
import pytest

from e2e import bank, standins
from e2e.control import run_and_settle

pytestmark = pytest.mark.target


@pytest.fixture
def two(pipeline):
    for name in ("dbo.a", "dbo.b"):
        pipeline.create_then_track(name)
    return pipeline


def bump(pipeline, *names):
    for name in names:
        pipeline.source.execute(f"UPDATE dbo.{name} SET v = v + 1")


def shown(pipeline, name):
    entity = pipeline.entity(f"dbo.{name}")
    return [each["id"] for each in (entity.get("finding"), *entity["warnings"]) if each]


@pytest.mark.threads
@pytest.mark.parametrize("lock", ["SELECT * FROM a WHERE id = 1 FOR UPDATE", "LOCK TABLES a WRITE"])
def test_a_lock_in_the_target_stops_only_its_entity(two, lock):
    run = run_and_settle(two)
    locker = two.connect_target()
    locker.execute("BEGIN")
    locker.execute(lock)
    for _ in range(3):
        bump(two, "a", "b")
        two.wait_equal("dbo.b")
    two.wait_until(lambda: "target-lock-timeout" in shown(two, "a"), "the finding")
    assert two.entity("dbo.a")["pending"] != 0
    assert (two.status()["phase"], shown(two, "b")) == ("replicating", [])
    locker.close()
    two.wait_equal()
    run.stop()


def test_an_unreadable_record_stops_only_its_entity(two):
    two.run_once()
    two.target.execute("UPDATE _ctsync_entities SET details = '{\"work\": \"swap\"}' WHERE entity = 'dbo.a'")
    bump(two, "a", "b")
    two.configure(existing="empty")
    assert "has started" not in two.run_once(expect=1).output
    assert two.assert_equal("dbo.b") == 20
    finding = two.finding_of("dbo.a")
    assert finding["id"] == "state-damaged"
    two.ctsync(*finding["fix"].split())
    two.run_once()
    assert two.assert_equal("dbo.a") == 20


def test_a_copy_makes_do_with_the_connections_that_it_gets(pipeline):
    pipeline.create_then_track("dbo.t", rows=5000, speed={"readers": 2, "writers": 6, "batch_rows": 100})
    pipeline.target.execute(f"ALTER USER {pipeline.name} WITH MAX_USER_CONNECTIONS 2")
    assert not re.search(" (error|warn) ", pipeline.run_once().output)
    assert pipeline.assert_equal("dbo.t") == 5000


def test_the_retries_of_a_bad_row_do_not_write_the_backlog_again(pipeline):
    pipeline.create_then_track("dbo.t", rows=20000)
    pipeline.run_once()
    pipeline.target.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 20000)")
    proxy = pipeline.proxy("target", tls="off")
    run = run_and_settle(pipeline)
    pipeline.source.execute("UPDATE dbo.t SET v = id")
    pipeline.wait_state("dbo.t", "error")
    sent = proxy.bytes_to_server
    for _ in range(2):
        retry = proxy.hold(rb"INSERT INTO `t`")
        retry.release()
    assert proxy.bytes_to_server - sent < 50000
    pipeline.source.execute("UPDATE dbo.t SET v = 0 WHERE id = 20000")
    pipeline.wait_equal()
    run.stop()


def test_ddl_behind_an_open_report_lets_readers_through(two):
    two.configure(schema_changes="follow")
    run = run_and_settle(two)
    report, reader = two.connect_target(), two.connect_target()
    report.execute("BEGIN")
    report.query("SELECT * FROM a")
    two.source.execute("ALTER TABLE dbo.a ADD c int")
    bump(two, "a")
    run.wait_for("ALTER TABLE")
    reader.execute("SET lock_wait_timeout = 3")
    reader.query("SELECT * FROM a")
    bump(two, "a", "b")
    two.wait_equal("dbo.a", "dbo.b", exclude=["c"])
    time.sleep(1)
    assert run.output.count("ALTER TABLE") <= 2
    report.execute("COMMIT")
    two.wait_equal()
    run.stop()


def test_a_silent_lookup_times_out(pipeline):
    pipeline.create_table("dbo.t", "id varchar(9) PRIMARY KEY, v int", "('a', 0)")
    proxy = pipeline.proxy("target", tls="off", timeout_seconds=2)
    run = run_and_settle(pipeline)
    proxy.on_request(rb"SELECT `id`, NULL", "silence")
    bump(pipeline, "t")
    run.wait_for("did not answer")
    proxy.cut()
    pipeline.wait_equal()
    run.stop()


def test_its_own_dead_connection_is_no_rival(two):
    two.run_once()
    bump(two, "a")
    proxy = two.proxy("target", tls="off", timeout_seconds=2)
    proxy.on_request(rb"INSERT INTO `a`", "silence")
    run = two.spawn("run", "--once")
    run.wait_for("seems to be dead")
    time.sleep(4)  # longer than a single run waits for a rival
    proxy.cut()
    assert "Another ctsync process" not in run.wait(0).output
    assert two.assert_equal("dbo.a") == 20


@pytest.mark.own_target
@pytest.mark.parametrize("known", [True, False], ids=["from the server", "from a refusal"])
def test_a_limit_on_transactions_is_learned(pipeline, known):
    pipeline.create_table("dbo.t", "id int PRIMARY KEY, v int, filler varchar(1000)")
    pipeline.source.execute(
        "INSERT INTO dbo.t SELECT value, 0, REPLICATE('x', 1000) FROM GENERATE_SERIES(1, 3000)"
    )
    if known:
        pipeline.restart_target(
            "--log-bin", "--server-id=1", "--binlog-format=ROW", "--max-binlog-cache-size=1M"
        )
    pipeline.run_once()
    if not known:
        # Refuses a transaction at its 700th row, with the number that Group Replication uses.
        pipeline.target.execute(
            "CREATE TABLE written (n int PRIMARY KEY AUTO_INCREMENT, epoch bigint, KEY (epoch))"
        )
        epoch = "(SELECT epoch FROM _ctsync_pipelines)"
        pipeline.target.execute(
            f"CREATE TRIGGER refuse BEFORE UPDATE ON t FOR EACH ROW BEGIN "
            f"INSERT INTO written VALUES (NULL, {epoch}); "
            f"IF (SELECT COUNT(*) FROM written WHERE epoch = {epoch}) >= 700 THEN "
            "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 3100; END IF; END"
        )
    bump(pipeline, "t")
    assert " error " not in pipeline.run_once().output
    assert pipeline.assert_equal("dbo.t") == 3000
    assert pipeline.entity("dbo.t")["updates"] == 3000


@pytest.mark.own_target
def test_a_proxy_that_refuses_load_data_gets_insert(pipeline):
    pipeline.set_target_global("local_infile", 1)
    pipeline.create_then_track("dbo.t", rows=2000)
    with standins.Listener(standins.refuse(pipeline.settings["target"]["port"], b"LOAD DATA", 1047)) as proxy:
        pipeline.configure(target={"port": proxy.port, "tls": "off"})
        assert " error " not in pipeline.run_once().output
    assert b"LOAD DATA" in proxy.heard
    assert pipeline.assert_equal("dbo.t") == 2000


@pytest.mark.own_target
def test_a_full_server_is_known_behind_tls(two):
    two.set_target_global("max_connections", 10)
    with contextlib.suppress(pymysql.OperationalError):
        for _ in range(12):
            two.connect_target()
    assert "target-too-many-connections" in [finding["id"] for finding in two.findings()]


@pytest.mark.simulator
def test_one_slow_question_about_many_tables_opens_few_connections(pipeline):
    names = [f"t{number}" for number in range(30)]
    for name in names:
        pipeline.create_table(f"dbo.{name}", "id int PRIMARY KEY, v int", "(1, 0)")
    pipeline.run_once()
    run = run_and_settle(pipeline)
    bump(pipeline, "t0")
    pipeline.ctsync("wait")
    pipeline.source.execute(
        "EXEC sim.on_read @table = 'dbo.t7', @reads = 'changes', "
        "@action = 'sleep', @milliseconds = 1500, @times = -1"
    )
    watcher, seen = pipeline.connect_target(), []
    sessions = f"SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{pipeline.name}'"
    with bank.repeating(lambda: seen.append(watcher.value(sessions))):
        pipeline.wait_until(
            lambda: bump(pipeline, "t0") or shown(pipeline, "t7") == ["entity-slow"], "the finding"
        )
    assert max(seen) <= 10
    run.stop()
