"""Synonyms."""

import pytest

from simulator.engine_helpers import other, reader, refused, table

__all__ = ["other", "reader", "table"]
pytestmark = pytest.mark.usefixtures("table")


def test_a_synonym_reads_and_writes_its_target(db):
    db.execute("CREATE VIEW v AS SELECT id, a FROM t")
    db.execute("CREATE SYNONYM s FOR dbo.t; CREATE SYNONYM sv FOR v")
    db.execute("INSERT s VALUES (4, 40, 0); UPDATE s SET a = s.a + 1 WHERE id = 4; DELETE s WHERE id < 3")
    assert db.column("SELECT s.a FROM s") == db.column("SELECT a FROM dbo.sv") == [30, 41]


def test_the_catalog_lists_a_synonym_without_columns(db, database):
    db.execute(f"CREATE SYNONYM s FOR {database}..t")
    assert db.query("SELECT name, type, type_desc, base_object_name FROM sys.synonyms") == [
        ("s", "SN", "SYNONYM", f"[{database}]..[t]")
    ]
    assert db.value("SELECT type FROM sys.objects WHERE object_id = OBJECT_ID('s', 'SN')") == "SN"
    assert db.query("SELECT * FROM sys.columns WHERE object_id = OBJECT_ID('s')") == []
    assert db.value("SELECT CAST(OBJECTPROPERTYEX(OBJECT_ID('s'), 'BaseType') AS char(2))") == "U "
    for statement, number in {
        "DROP TABLE s": 3705,
        "DROP SYNONYM t": 3705,
        "CREATE SYNONYM t FOR s": 2714,
    }.items():
        with refused(number):
            db.execute(statement)
    db.execute("DROP SYNONYM s; DROP SYNONYM IF EXISTS s")
    assert db.query("SELECT * FROM sys.synonyms") == []


def test_the_target_is_looked_up_at_each_use(db):
    db.execute("CREATE SYNONYM s FOR u; CREATE SYNONYM chained FOR s")
    with refused(5313):
        db.query("SELECT * FROM s")
    db.execute("CREATE TABLE u (k int)")
    assert db.query("SELECT * FROM s") == []
    with refused(470):
        db.query("SELECT * FROM chained")


def test_permission_is_on_the_synonym_and_beyond_a_broken_chain(db, other, reader, database):
    other.execute(f"CREATE TABLE u (k int); CREATE USER {database}")
    db.execute(f"CREATE SYNONYM s FOR t; CREATE SYNONYM far FOR {database}_other.dbo.u")
    db.execute(f"GRANT SELECT ON t TO {database}; GRANT SELECT ON far TO {database}")
    assert reader.column("SELECT name FROM sys.synonyms") == ["far"]
    for statement in ("SELECT * FROM s", "SELECT * FROM far", "DELETE s"):
        with refused(229):
            reader.execute(statement)
    db.execute(f"DENY SELECT ON t TO {database}; GRANT SELECT, DELETE ON s TO {database}")
    other.execute(f"GRANT SELECT ON u TO {database}")
    reader.execute("DELETE s WHERE id > 1")
    assert reader.query("SELECT a FROM s UNION ALL SELECT k FROM far") == [(10,)]


def test_a_view_depends_on_the_synonym_and_not_on_its_target(db):
    db.execute("CREATE SYNONYM s FOR t")
    db.execute("CREATE VIEW v AS SELECT a FROM s")
    listing = """SELECT referenced_entity_name, OBJECT_NAME(referenced_id), referenced_minor_name
        FROM sys.dm_sql_referenced_entities('dbo.{}', 'OBJECT')""".format
    assert (db.query(listing("v")), db.query(listing("s"))) == ([("s", "s", None)], [])
    db.execute("DROP TABLE t")
    with refused(2020):
        db.query(listing("v"))
