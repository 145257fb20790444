"""Permissions, metadata visibility, masks and row-level security."""

import pytest

from simulator.engine_helpers import PASSWORD, changes, reader, refused, table

__all__ = ["reader", "table"]
pytestmark = pytest.mark.usefixtures("table")


def test_reading_changes_takes_both_permissions(db, reader, database):
    db.execute("DELETE t WHERE id = 1")
    db.execute(f"GRANT SELECT ON t TO {database}")
    with refused(229):
        changes(reader, 0)
    db.execute(f"GRANT VIEW CHANGE TRACKING ON SCHEMA::dbo TO {database}")
    assert changes(reader, 0) == [(1, "D")]
    db.execute(f"DENY SELECT ON t TO {database}")
    with refused(229):
        changes(reader, 0)
    with refused(102):
        db.execute(f"GRANT VIEW CHANGE TRACKING TO {database}")


def test_a_column_grant_shows_the_whole_table_but_reads_only_those_columns(db, reader, database):
    db.execute(f"GRANT SELECT ON t (id, a) TO {database}")
    assert reader.value("SELECT COUNT(*) FROM sys.columns WHERE object_id = OBJECT_ID('t')") == 3
    assert reader.value("SELECT a FROM t WHERE id = 1") == 10
    with refused(230):
        reader.execute("SELECT * FROM t")
    with refused(230):
        reader.execute("SELECT COUNT(*) FROM t")
    assert reader.value("SELECT COUNT(id) FROM t") == 3
    on_column = "HAS_PERMS_BY_NAME('dbo.t', 'OBJECT', 'SELECT', '{}', 'COLUMN')".format
    assert reader.query(f"SELECT {on_column('a')}, {on_column('b')}") == [(1, 0)]


def test_the_catalog_hides_what_was_not_granted(db, reader, database):
    db.execute("CREATE TYPE code FROM char(3)")
    db.execute(f"CREATE TABLE u (c code, d AS 1 + 1); GRANT SELECT ON u TO {database}")
    assert reader.query("SELECT name, OBJECT_ID('t') FROM sys.tables") == [("u", None)]
    assert reader.query("SELECT * FROM sys.change_tracking_tables") == []
    assert reader.value("SELECT definition FROM sys.computed_columns") is None
    typed = "SELECT c.name FROM sys.columns c JOIN sys.types t ON t.user_type_id = c.user_type_id"
    assert reader.column(f"{typed} WHERE c.object_id = OBJECT_ID('u')") == ["d"]
    db.execute(f"DENY VIEW DEFINITION ON u TO {database}")
    assert reader.query("SELECT COUNT(*), OBJECT_ID('u') FROM u") == [(0, None)]


def test_administration_is_refused(reader, database):
    for statement, numbers in {
        "ALTER TABLE t DISABLE CHANGE_TRACKING": (1088,),
        f"ALTER DATABASE {database} SET CHANGE_TRACKING (AUTO_CLEANUP = OFF)": (5011, 5069),
        "CREATE TABLE u (id int)": (262,),
        f"CREATE LOGIN {database}_2 WITH PASSWORD = '{PASSWORD}'": (15247,),
        "SELECT * FROM sys.dm_tran_locks": (300, 297),
    }.items():
        with refused(*numbers):
            reader.execute(statement)


def test_roles_pass_permissions_on(db, reader, database):
    db.execute(f"CREATE ROLE r; ALTER ROLE db_datareader ADD MEMBER r; ALTER ROLE r ADD MEMBER {database}")
    assert reader.query("SELECT COUNT(*), IS_MEMBER('db_datareader'), IS_MEMBER('db_owner') FROM t") == [
        (3, 1, 0)
    ]
    held = reader.column("SELECT permission_name FROM sys.fn_my_permissions(NULL, 'DATABASE')")
    assert {"CONNECT", "SELECT"} <= set(held)
    assert "ALTER" not in held


def test_logins_follow_the_password_policy_and_exist_once(db, reader, database):
    with refused(33062, 15116):
        db.execute(f"CREATE LOGIN {database}_2 WITH PASSWORD = 'aB3!'")
    with refused(15025):
        db.execute(f"CREATE LOGIN {database} WITH PASSWORD = '{PASSWORD}'")
    with refused(15434):
        db.execute(f"DROP LOGIN {database}")


def test_masks_give_fakes_but_conditions_see_true_values(db, reader, database):
    db.execute("ALTER TABLE t ALTER COLUMN a ADD MASKED WITH (FUNCTION = 'default()')")
    db.execute(f"ALTER TABLE t ADD c AS a + 1; GRANT SELECT ON t TO {database}")
    query = "SELECT id, a, c, CAST(a AS varchar(9)) FROM (SELECT * FROM t) d WHERE a = 20"
    assert reader.query(query) == [(2, 0, 0, "xxxx")]
    db.execute(f"GRANT UNMASK TO {database}")
    assert reader.query(query) == [(2, 20, 21, "20")]


def test_a_hidden_policy_filters_rows_but_not_changes(db, reader, database):
    db.execute(f"UPDATE t SET b = 1; GRANT SELECT, VIEW CHANGE TRACKING ON t TO {database}")
    db.execute(
        "CREATE FUNCTION f (@a int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 ok WHERE @a < 20"
    )
    db.execute("CREATE SECURITY POLICY p ADD FILTER PREDICATE dbo.f(a) ON dbo.t")
    joined = "SELECT c.id, t.a FROM CHANGETABLE(CHANGES t, 0) c LEFT JOIN t ON t.id = c.id ORDER BY c.id"
    assert reader.query(joined) == db.query(joined) == [(1, 10), (2, None), (3, None)]
    assert reader.query("SELECT name FROM sys.security_policies") == []
    assert db.column("SELECT name FROM sys.security_policies") == ["p"]
    assert reader.value("SELECT rows FROM sys.partitions WHERE object_id = OBJECT_ID('t')") == 3


def test_extended_properties(db):
    on_table = "'SCHEMA', 'dbo', 'TABLE', 't'"
    db.execute(f"EXEC sys.sp_addextendedproperty 'note', 1, {on_table}")
    db.execute(f"EXEC sys.sp_updateextendedproperty 'note', N'two', {on_table}")
    listing = "SELECT OBJECT_NAME(major_id), CAST(value AS nvarchar(9)) FROM sys.extended_properties"
    assert db.query(listing) == [("t", "two")]
    with refused(15233):
        db.execute(f"EXEC sys.sp_addextendedproperty 'note', 1, {on_table}")
    db.execute(f"EXEC sys.sp_dropextendedproperty 'note', {on_table}")
    assert db.query(listing) == []
