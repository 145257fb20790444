"""What the catalog says that views and functions refer to."""

import pytest

from simulator.engine_helpers import other, reader, refused, table

__all__ = ["other", "reader", "table"]
pytestmark = pytest.mark.usefixtures("table")
NAMES = "referenced_entity_name, referenced_minor_name"


def entities(columns=NAMES, name="dbo.v"):
    return f"SELECT {columns} FROM sys.dm_sql_referenced_entities('{name}', 'OBJECT')"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("SELECT a FROM t WHERE b = 1", "t t.a t.b"),
        ("SELECT COUNT(*) n FROM t", "t"),
        ("SELECT x.a FROM t x JOIN T y ON x.id = y.id", "t t.id t.a"),
        ("SELECT a FROM t JOIN u ON k = id", "t t.id t.a u u.k"),
        ("SELECT a FROM t WHERE id IN (SELECT k FROM u WHERE c = b)", "t t.id t.a t.b u u.k u.c"),
        ("SELECT z FROM t OUTER APPLY (SELECT TOP 1 c z FROM u ORDER BY k) d", "t u u.k u.c"),
        ("SELECT c FROM t CROSS APPLY dbo.f(a)", "t t.a f f.c"),
        ("WITH u AS (SELECT a, b FROM t) SELECT a FROM u", "t t.a t.b"),
        ("SELECT a FROM t UNION SELECT c FROM u GROUP BY c, k", "t t.a u u.k u.c"),
        ("SELECT total FROM u", "u u.total"),
        ("SELECT name FROM sys.tables", ""),
    ],
)
def test_direct_references_are_listed_with_their_columns(db, body, expected):
    db.execute("CREATE TABLE u (k int, c int, total AS k + c)")
    db.execute("CREATE FUNCTION f (@k int) RETURNS TABLE AS RETURN SELECT k, c FROM u WHERE k = @k")
    db.execute(f"CREATE VIEW v AS {body}")
    assert [".".join(filter(None, row)) for row in db.query(entities())] == expected.split()
    assert db.query(entities(name="dbo.f")) == [("u", None), ("u", "k"), ("u", "c")]


def test_a_star_takes_the_place_of_is_selected(db):
    db.execute("CREATE VIEW v AS SELECT * FROM t WHERE a = 1")
    flags = "referenced_schema_name, referenced_minor_id, is_selected, is_select_all, is_all_columns_found"
    assert db.query(entities(flags)) == [(None, minor, False, True, True) for minor in range(4)]
    assert set(db.column(entities("OBJECT_NAME(referenced_id)"))) == {"t"}


def test_a_computed_column_refers_to_its_table(db):
    db.execute("ALTER TABLE t ADD c AS a + b")
    assert db.query(entities(f"referencing_minor_id, {NAMES}", "dbo.t")) == [(4, "t", "a"), (4, "t", "b")]


def test_a_miss_or_a_lack_of_permission_is_silent(db, reader, database):
    db.execute("CREATE VIEW v AS SELECT a FROM t")
    db.execute(f"GRANT SELECT ON v TO {database}")
    assert reader.query(entities()) == db.query(entities(name="v")) == db.query(entities(name="dbo.w")) == []
    db.execute(f"GRANT VIEW DEFINITION ON v TO {database}")
    assert reader.query(entities()) == [("t", None), ("t", "a")]
    db.execute(f"DENY VIEW DEFINITION ON SCHEMA::dbo TO {database}")
    assert reader.query(entities()) == []


@pytest.mark.parametrize(("damage", "exists"), [("DROP TABLE t", None), ("ALTER TABLE t DROP COLUMN a", 1)])
def test_error_2020_follows_the_objects_of_a_broken_view(db, damage, exists):
    db.execute("CREATE VIEW v AS SELECT id, a FROM t")
    db.execute(damage)
    db.cursor.execute(entities(f"{NAMES}, SIGN(referenced_id), is_all_columns_found, is_incomplete"))
    assert tuple(db.cursor.fetchone()) == ("t", None, exists, False, True)
    with refused(2020):
        db.cursor.fetchone()


def test_references_into_and_inside_another_database(db, other, reader, database):
    name = f"{database}_other"
    other.execute("CREATE TABLE u (k int)")
    other.execute("CREATE VIEW w AS SELECT k FROM u")
    db.execute(f"CREATE VIEW v AS SELECT k FROM {name}..w")
    place = "referenced_database_name, referenced_schema_name, referenced_id, referenced_minor_name"
    number = other.value("SELECT OBJECT_ID('w')")
    assert db.query(entities(place)) == [(name, None, number, None), (name, None, number, "k")]
    applied = f"""SELECT {NAMES} FROM {name}.sys.views v
        CROSS APPLY {name}.sys.dm_sql_referenced_entities('dbo.' + QUOTENAME(v.name), 'OBJECT')"""
    assert db.query(applied) == [("u", None), ("u", "k")]
    assert db.query(entities(name=f"{name}.dbo.w")) == []
    assert db.column("SELECT referenced_id FROM sys.sql_expression_dependencies") == [None]
    db.execute(f"GRANT VIEW DEFINITION TO {database}")
    with refused(2020):
        reader.query(entities())
    with refused(916):
        reader.query(applied)


def test_expression_dependencies_give_columns_only_when_schema_bound(db, reader, database):
    db.execute("CREATE VIEW v AS SELECT a FROM t")
    db.execute("CREATE VIEW w WITH SCHEMABINDING AS SELECT a FROM dbo.t")
    listing = """SELECT OBJECT_NAME(referencing_id), is_schema_bound_reference, referenced_minor_id
        FROM sys.sql_expression_dependencies ORDER BY 1, 3"""
    with refused(229):
        reader.query(listing)
    db.execute(f"ALTER ROLE db_datareader ADD MEMBER {database}")
    assert reader.query(listing) == []
    db.execute(f"GRANT VIEW DEFINITION TO {database}")
    assert reader.query(listing) == [("v", False, 0), ("w", True, 0), ("w", True, 2)]
