"""Faults staged through the procedures of the schema sim."""

import pytest

from labkit.clients import SourceError
from simulator.engine_helpers import PASSWORD, changes, reader, refused, table, version

__all__ = ["reader", "table"]
pytestmark = [pytest.mark.simulator, pytest.mark.usefixtures("granted")]
COUNT = "SELECT COUNT(*) FROM t"


@pytest.fixture
def granted(db, table, reader, database):
    db.execute(f"GRANT SELECT, VIEW CHANGE TRACKING ON t TO {database}")


def test_sql_runs_before_the_chosen_statement_of_another_login(db, reader, database):
    db.execute("EXEC sim.on_read @action = 'sql', @table = 't', @skip = 1, @sql = 'DELETE TOP (1) t'")
    assert db.value(COUNT) == 3
    assert [reader.value(COUNT) for _ in range(3)] == [3, 2, 2]
    assert db.query("EXEC sim.list_faults") == [("sql", 1, 1, None, False, None, database, "dbo.t")]


def test_cleared_faults_stay_listed_but_strike_no_more(db, reader, connect, database):
    db.execute("EXEC sim.on_read @action = 'sleep', @milliseconds = 1, @times = -1")
    reader.value(COUNT)
    db.execute(f"EXEC sim.fail_login @error = 40613, @login = '{database}'")
    db.execute(f"EXEC sim.clear @login = '{database}', @database = '{database}'")
    connect(database, PASSWORD).close()
    reader.value(COUNT)
    read = ("sleep", 1, -1, None, True, None, database, None)
    login = ("login", 0, 1, None, True, database, None, None)
    assert db.query("EXEC sim.list_faults") == [read, login]
    assert db.query(f"EXEC sim.list_faults @login = '{database}'") == [login]


def test_faults_are_listed_apart_and_forgotten_with_their_login_or_database(db, connect, database):
    master, other = connect(database="master"), f"{database}_2"
    master.execute(f"CREATE DATABASE {other}")
    master.execute(f"CREATE LOGIN {other} WITH PASSWORD = '{PASSWORD}'")
    master.execute(f"EXEC sim.fail_login @error = 40613, @login = '{other}'")
    master.execute(f"EXEC sim.on_read @action = 'cut', @database = '{other}'")
    listing = f"EXEC sim.list_faults @login = '{other}', @database = '{other}'"
    assert (db.query("EXEC sim.list_faults"), master.column(listing)) == ([], ["login", "cut"])
    master.execute(f"DROP LOGIN {other}")
    assert master.column(listing) == ["cut"]
    master.execute(f"DROP DATABASE {other}")
    assert not [row for row in master.query("EXEC sim.list_faults") if other in row]


def test_an_error_arrives_after_some_rows_and_rolls_back(db, reader):
    db.execute("EXEC sim.on_read @action = 'error', @error = 1205, @after_rows = 2")
    reader.execute("BEGIN TRAN")
    reader.cursor.execute("SELECT id FROM t ORDER BY id")
    assert [reader.cursor.fetchone()[0] for _ in range(2)] == [1, 2]
    with refused(1205):
        reader.cursor.fetchone()
    assert reader.value("SELECT @@TRANCOUNT") == 0


def test_a_cut_strikes_only_the_kind_of_read_asked_for(db, reader):
    db.execute("EXEC sim.on_read @action = 'cut', @reads = 'changes'")
    assert reader.value(COUNT) == 3
    with pytest.raises((SourceError, OSError)):
        changes(reader, 0)


@pytest.mark.parametrize(("level", "joined"), [("READ COMMITTED", None), ("SNAPSHOT", 11)])
def test_a_delete_between_changes_and_their_join(db, reader, level, joined):
    db.execute("UPDATE t SET a = 11 WHERE id = 1")
    db.execute("EXEC sim.on_read @action = 'sql', @between = 1, @sql = 'DELETE t WHERE id = 1'")
    reader.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
    query = "SELECT SYS_CHANGE_OPERATION, a FROM CHANGETABLE(CHANGES t, 0) c LEFT JOIN t ON t.id = c.id"
    assert reader.query(query) == [("U", joined)]
    assert reader.query(query) == [("D", None)]


def test_a_secondary_answers_nonsense_until_cleared(db, reader, database):
    db.execute(f"DELETE t WHERE id = 1; EXEC sim.set_secondary @login = '{database}'")
    assert (
        reader.value("SELECT CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS sysname)") == "READ_ONLY"
    )
    assert version(reader) < reader.value("SELECT CHANGE_TRACKING_MIN_VALID_VERSION(OBJECT_ID('t'))")
    with refused(22117):
        changes(reader, 0)
    db.execute(f"EXEC sim.clear @login = '{database}'")
    assert changes(reader, 0) == [(1, "D")]


def test_an_older_version_lacks_newer_features(db, reader, database):
    masked = "SELECT is_masked FROM sys.columns"
    probes = "SELECT COL_LENGTH('sys.columns', 'is_masked'), SIGN(OBJECT_ID('sys.masked_columns'))"
    assert (reader.column(masked), reader.query(probes)) == ([False] * 3, [(1, -1)])
    db.execute(f"EXEC sim.set_version @major = 11, @login = '{database}'")
    assert reader.value("SELECT CAST(SERVERPROPERTY('ProductVersion') AS sysname)").startswith("11.")
    assert reader.query(probes) == [(None, None)]
    for statement, number in {
        masked: 207,
        "SELECT * FROM sys.masked_columns": 208,
        "SELECT TRIM('')": 195,
    }.items():
        with refused(number):
            reader.execute(statement)


def test_azure_sql_database_has_contained_users_and_no_use(db, connect):
    db.execute("EXEC sim.set_version @engine_edition = 5")
    db.execute(f"CREATE USER contained WITH PASSWORD = '{PASSWORD}'")
    assert connect("contained", PASSWORD).value("SELECT USER_NAME()") == "contained"
    for statement, number in {"USE master": 40508, "SELECT * FROM sys.database_recovery_status": 208}.items():
        with refused(number):
            db.execute(statement)
    db.execute("EXEC sim.clear")


def test_a_login_fails_as_often_as_staged(db, connect, database):
    db.execute(f"EXEC sim.fail_login @error = 40613, @login = '{database}'")
    with pytest.raises(SourceError, match="not currently available"):
        connect(database, PASSWORD)
    with connect(database, PASSWORD) as second:
        assert second.value(COUNT) == 3


def test_aged_commits_show_without_view_server_state(db, reader):
    ages = "SELECT DATEDIFF(minute, commit_time, GETDATE()) / 60 FROM sys.dm_tran_commit_table"
    db.execute("DELETE t")
    assert reader.query(ages) == []
    db.execute("EXEC sim.age_commits @minutes = 150")
    assert reader.column(ages) == [2]


def test_only_an_administrator_stages_faults(reader):
    with refused(15247):
        reader.execute("EXEC sim.cleanup")


@pytest.mark.parametrize("action", ["'silence'", "'sleep', @milliseconds = 60000"])
def test_a_stalled_result_runs_into_the_clients_timeout(db, connect, database, action):
    db.execute(f"EXEC sim.on_read @after_rows = 1, @action = {action}")
    with connect(database, PASSWORD, timeout=1) as impatient, pytest.raises(TimeoutError):
        impatient.query("SELECT id FROM t")


def test_rds_has_its_own_database_and_no_sysadmin(db):
    probe = "SELECT SIGN(DB_ID('rdsadmin')), IS_SRVROLEMEMBER('sysadmin')"
    assert db.query(probe) == [(None, 1)]
    db.execute("EXEC sim.set_version @rds = 1")
    assert db.query(probe) == [(1, 0)]
