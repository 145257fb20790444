"""The wire layer and the engine together, as FreeTDS's own programs see them."""

import os
import subprocess

import pytest

from labkit import demo


@pytest.fixture
def freetds(source_lab, database):
    admin = source_lab.source_admin

    def run(*command, stdin=""):
        login = ["-S", f"{admin.host}:{admin.port}", "-U", admin.user, "-P", admin.password, "-D", database]
        env = os.environ | {"LC_ALL": "C.UTF-8", "TDSVER": "7.4"}
        return subprocess.run([*command, *login], input=stdin, env=env, capture_output=True, encoding="utf-8")

    return run


def test_tsql_sees_rows_and_errors(db, freetds):
    db.execute("CREATE TABLE t (a varchar(9) COLLATE Cyrillic_General_CI_AS, b nvarchar(max), c money)")
    db.execute("INSERT INTO t VALUES (N'Жук', N'a🚀z', -0.0001), (NULL, N'', NULL)")
    done = freetds("tsql", "-o", "fhq", stdin="SELECT * FROM t ORDER BY c\ngo\nSELECT * FROM absent\ngo\n")
    assert done.stdout == "NULL\t\tNULL\nЖук\ta🚀z\t-0.0001\n"
    assert "Msg 208 (severity 16" in done.stderr


def test_freebcp_copies_what_python_tds_reads(db, freetds, tmp_path):
    demo.load(db, orders=9000)
    query = "SELECT id, customer, amount FROM dbo.orders ORDER BY id"
    for change in ("UPDATE dbo.orders SET amount = 1 WHERE id = 7", "DELETE FROM dbo.orders WHERE id = 5000"):
        db.execute(change)
        assert freetds("freebcp", query, "queryout", tmp_path / "rows", "-c").returncode == 0
        expected = [f"{key}\t{customer}\t{amount:.2f}" for key, customer, amount in db.query(query)]
        assert (tmp_path / "rows").read_text().splitlines() == expected
    assert len(expected) == 8999


def test_transaction_manager_requests_reach_the_engine(db, connect):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    client = connect(autocommit=False)
    client.execute("INSERT INTO t VALUES (%s)", [1])
    client.connection.rollback()
    client.execute("INSERT INTO t VALUES (%s)", [2])
    client.connection.commit()
    assert db.column("SELECT id FROM t") == [2]


def test_attention_ends_a_wait(connect):
    client = connect(timeout=1)
    with pytest.raises(TimeoutError):
        client.execute("WAITFOR DELAY '01:00'")
    assert client.value("SELECT 1") == 1
