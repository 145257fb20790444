"""Masks, policies and visibility through views and across databases."""

import pytest

from simulator.engine_helpers import other, reader, refused, table

__all__ = ["other", "reader", "table"]
pytestmark = pytest.mark.usefixtures("table", "reader")
MASK = "ALTER TABLE t ALTER COLUMN a ADD MASKED WITH (FUNCTION = 'default()')"
PREDICATE = (
    "CREATE FUNCTION low (@a int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 ok WHERE @a < 20"
)
POLICY = "CREATE SECURITY POLICY p ADD FILTER PREDICATE dbo.low(a) ON dbo.t"


def run(client, *batches):
    for batch in batches:
        client.execute(batch)


def dates(db):
    return dict(db.query("SELECT name, modify_date FROM sys.objects WHERE name IN ('t', 'v', 'p')"))


def moved(db, statement):
    before = dates(db)
    db.execute(statement)
    return [name for name, date in dates(db).items() if date != before.get(name)]


@pytest.mark.parametrize("source", ["v", "nested", "dbo.f(0)", "s", "united", "grouped", "applied"])
def test_masks_and_policies_reach_through(db, reader, database, source):
    run(
        db,
        "CREATE VIEW v AS SELECT id, a FROM t",
        "CREATE VIEW nested AS SELECT TOP 9 id, a + 0 a FROM v ORDER BY id",
        "CREATE FUNCTION f (@id int) RETURNS TABLE AS RETURN SELECT id, a FROM v WHERE id > @id",
        "CREATE SYNONYM s FOR v",
        "CREATE VIEW united AS SELECT 0 id, 0 a WHERE 1 = 0 UNION SELECT id, a FROM v",
        "CREATE VIEW grouped AS SELECT id, MAX(a) a FROM v GROUP BY id",
        "CREATE FUNCTION same (@a int) RETURNS TABLE AS RETURN SELECT @a + 0 a",
        "CREATE VIEW applied AS SELECT id, x.a FROM t CROSS APPLY dbo.same(t.a) x",
        f"GRANT SELECT ON {source.split('(')[0]} TO {database}",
    )
    query = f"SELECT a FROM {source} ORDER BY id"
    assert reader.column(query) == [10, 20, 30]
    db.execute(MASK)
    assert reader.column(query) == [0, 0, 0]
    run(db, PREDICATE, POLICY, "EXEC sp_refreshview 'v'")
    assert (reader.column(query), db.column(query)) == ([0], [10])
    assert db.column("SELECT OBJECT_NAME(object_id) FROM sys.columns WHERE is_masked = 1") == ["t"]


def test_another_database_judges_its_own_table(db, other, reader, database):
    name = f"{database}_other"
    run(other, "CREATE TABLE t (a int); INSERT t VALUES (10), (20)", MASK, PREDICATE, POLICY)
    run(db, f"CREATE VIEW v AS SELECT a FROM {name}.dbo.t", f"GRANT SELECT, UNMASK TO {database}")
    with refused(916):
        reader.query("SELECT a FROM v")
    other.execute(f"CREATE USER {database}")
    with refused(229):
        reader.query("SELECT a FROM v")
    query = f"SELECT a, HAS_PERMS_BY_NAME('{name}', 'DATABASE', 'UNMASK') FROM v"
    other.execute(f"GRANT SELECT ON t TO {database}")
    assert reader.query(query) == [(0, 0)]
    other.execute(f"GRANT UNMASK TO {database}")
    assert reader.query(query) == [(10, 1)]


def test_a_chain_breaks_at_another_owner(db, reader, database):
    run(db, "CREATE USER owner WITHOUT LOGIN", "CREATE SCHEMA theirs AUTHORIZATION owner")
    run(db, "CREATE VIEW theirs.v AS SELECT a FROM dbo.t", f"GRANT SELECT ON theirs.v TO {database}")
    with refused(229):
        reader.query("SELECT a FROM theirs.v")
    db.execute(f"GRANT SELECT ON t (a) TO {database}")
    assert reader.column("SELECT a FROM theirs.v") == [10, 20, 30]


def test_which_modify_dates_move(db):
    run(db, "CREATE VIEW v AS SELECT a FROM t", PREDICATE)
    assert moved(db, MASK) == moved(db, "ALTER TABLE t ALTER COLUMN a DROP MASKED") == ["t"]
    assert moved(db, POLICY) == moved(db, "ALTER SECURITY POLICY p WITH (STATE = OFF)") == ["p"]
    assert moved(db, "ALTER SECURITY POLICY p WITH (STATE = ON)") == ["p"]
    assert moved(db, "ALTER SECURITY POLICY p ALTER FILTER PREDICATE dbo.low(a - 10) ON dbo.t") == ["p"]
    assert db.column("SELECT a FROM v") == [10, 20]
    assert moved(db, "ALTER SECURITY POLICY p DROP FILTER PREDICATE ON dbo.t") == ["p"]
    assert db.column("SELECT a FROM v") == [10, 20, 30]
    with refused(33261):
        db.execute("ALTER SECURITY POLICY p DROP FILTER PREDICATE ON dbo.t")


@pytest.mark.parametrize(
    ("denied", "left"), [("t", (1, 1, 0, 0)), ("p", (0, 0, 1, 3)), ("SCHEMA::dbo", (0, 0, 0, 0))]
)
def test_view_definition_shows_all_that_is_not_denied(db, reader, database, denied, left):
    run(db, PREDICATE, POLICY)
    views = "security_policies", "security_predicates", "tables", "columns WHERE name <> 'ok'"
    counts = "SELECT " + ", ".join(f"(SELECT COUNT(*) FROM sys.{view})" for view in views)
    assert reader.query(counts) == [(0, 0, 0, 0)]
    db.execute(f"GRANT VIEW DEFINITION TO {database}")
    assert reader.query(counts) == [(1, 1, 1, 3)]
    db.execute(f"DENY VIEW DEFINITION ON {denied} TO {database}")
    assert reader.query(counts) == [left]


def test_the_catalog_of_another_database_takes_a_user_there(other, reader, database):
    name = f"{database}_other"
    other.execute("CREATE TABLE u (k int)")
    columns = f"SELECT name FROM {name}.sys.columns WHERE object_id = OBJECT_ID('{name}.dbo.u')"
    inside = (
        f"EXEC {name}.sys.sp_executesql N'SELECT DB_NAME(), OBJECT_NAME(OBJECT_ID(@n))', N'@n sysname', 'u'"
    )
    access = f"SELECT HAS_DBACCESS('{name}'), HAS_DBACCESS('nowhere'), OBJECT_ID('{name}.dbo.nothing')"
    for statement in (f"SELECT * FROM {name}.sys.columns", inside, f"SELECT OBJECT_ID('{name}.dbo.u')"):
        with refused(916):
            reader.query(statement)
    assert reader.query(access) == [(0, None, None)]
    other.execute(f"CREATE USER {database}")
    assert reader.query(access) == [(1, None, None)]
    assert (reader.column(columns), reader.query(inside)) == ([], [(name, None)])
    other.execute(f"GRANT VIEW DEFINITION TO {database}")
    assert (reader.column(columns), reader.query(inside)) == (["k"], [(name, "u")])
    assert reader.value("SELECT DB_NAME()") == database


def test_parsename_undoes_quoting(db):
    parts = ", ".join(f"PARSENAME('[a.b]..[c]]d]', {number})" for number in range(1, 5))
    assert db.query(f"SELECT {parts}") == [("c]d", None, "a.b", None)]


def test_unmask_on_a_column_is_known_from_2022(db, reader, database):
    run(db, MASK, f"GRANT SELECT ON t TO {database}", f"GRANT UNMASK ON t (a) TO {database}")
    on_column = "HAS_PERMS_BY_NAME('dbo.t', 'OBJECT', 'UNMASK', '{}', 'COLUMN')".format
    asked = ["HAS_PERMS_BY_NAME(DB_NAME(), 'DATABASE', 'UNMASK')", *map(on_column, ("a", "[a]", "b", "a]"))]
    query = f"SELECT {', '.join(asked)}"
    assert reader.query(query) == [(0, 1, 1, 0, None)]
    db.execute(f"GRANT UNMASK TO {database}; DENY UNMASK ON t (a) TO {database}")
    assert (reader.query(query), reader.value("SELECT MAX(a) FROM t")) == ([(1, 0, 0, 1, None)], 0)
    db.execute("EXEC sim.set_version @major = 15")
    assert reader.query(query) == [(1, None, None, None, None)]
