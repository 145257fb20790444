"""The faults that the lab stages do happen, and where they should."""

import time

import pytest

from labkit.clients import Account, Target, TargetError


@pytest.fixture
def proxy(pipeline):
    pipeline.target.execute("CREATE TABLE t (id int PRIMARY KEY)")
    return pipeline.proxy("target")


@pytest.fixture
def client(pipeline, proxy):
    account = Account("127.0.0.1", proxy.port, pipeline.name, pipeline.target_account.password)
    with Target(account, pipeline.target_database, autocommit=False) as connected:
        yield connected


@pytest.mark.parametrize(("fault", "kept"), [("cut_before_commit", [1]), ("cut_after_commit", [1, 2])])
def test_cut_at_a_commit(pipeline, proxy, client, fault, kept):
    happened = getattr(proxy, fault)(skip=1)
    client.execute("INSERT INTO t VALUES (1)")
    client.connection.commit()
    client.execute("INSERT INTO t VALUES (2)")
    assert not happened.is_set()
    with pytest.raises(TargetError, match="Lost connection"):
        client.connection.commit()
    assert happened.wait(10)
    assert pipeline.target.column("SELECT id FROM t ORDER BY id") == kept


def test_cut_after_bytes(proxy, client):
    proxy.after_bytes(200_000)
    assert len(client.value("SELECT REPEAT('x', 150000)")) == 150_000
    with pytest.raises(TargetError, match="Lost connection"):
        client.value("SELECT REPEAT('x', 150000)")


def test_silence_holds_even_a_close_until_resumed(pipeline, proxy, client):
    client.execute("SELECT GET_LOCK(DATABASE(), 0)")
    proxy.silence()
    client.close()
    assert pipeline.target.value("SELECT GET_LOCK(DATABASE(), 1)") == 0
    proxy.resume()
    assert pipeline.target.value("SELECT GET_LOCK(DATABASE(), 60)") == 1


def test_delay(proxy, client):
    proxy.delay = 0.05
    began = time.monotonic()
    client.value("SELECT 1")
    assert time.monotonic() - began >= 0.1


@pytest.mark.own_target
def test_a_killed_target_comes_back_with_its_commits(pipeline):
    pipeline.target.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.target.execute("INSERT INTO t VALUES (1)")
    before = pipeline.target
    pipeline.restart_target(kill=True)
    with pytest.raises(TargetError):
        before.value("SELECT 1")
    assert pipeline.target.column("SELECT id FROM t") == [1]
