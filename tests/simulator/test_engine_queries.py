"""Queries. Random ones are checked against SQLite, which plans them independently."""

import random
import sqlite3

import pytest

from simulator.engine_helpers import refused

SHAPES = [
    "SELECT p.a, p.b, p.v FROM p WHERE {p}",
    "SELECT p.a, p.b, q.a, q.v FROM p JOIN q ON p.a = q.a AND {q} WHERE {p}",
    "SELECT p.a, p.b, q.b FROM p LEFT JOIN q ON p.v = q.v AND {q} WHERE {p}",
    "SELECT p.a, p.b, q.b FROM p LEFT JOIN q ON p.a = q.a AND p.b = q.b WHERE {q} OR q.a IS NULL",
    "SELECT p.b, q.a, q.b FROM p RIGHT JOIN q ON p.a = q.v AND {p}",
    "SELECT p.a, p.b, q.a, q.b FROM p FULL JOIN q ON p.a = q.b AND p.b = q.a AND {p}",
    "SELECT p.a, d.one FROM p LEFT JOIN (SELECT a, b, 1 AS one FROM q WHERE {q}) d "
    "ON d.a = p.a AND d.b = p.v",
    "SELECT p.a, p.b FROM p WHERE EXISTS (SELECT 1 FROM q WHERE q.a = p.b AND {q})",
    "SELECT p.a, p.b FROM p WHERE p.v NOT IN (SELECT v FROM q WHERE {q})",
    "SELECT p.a, p.b FROM p WHERE p.a IN (SELECT v FROM q WHERE {q})",
    "SELECT p.a, (SELECT MAX(q.b) FROM q WHERE q.v = p.v AND {q}) FROM p",
    "SELECT p.v, COUNT(*), SUM(p.b), MIN(p.a), COUNT(DISTINCT p.a) FROM p WHERE {p} GROUP BY p.v",
    "SELECT COUNT(v), MIN(a), MAX(a) FROM p WHERE {p}",
    "SELECT DISTINCT p.v FROM p WHERE {p}",
    "SELECT a, v FROM p WHERE {p} UNION SELECT b, v FROM q",
    "SELECT a, v FROM p EXCEPT SELECT a, v FROM q WHERE {q}",
    "SELECT a, b, RANK() OVER (PARTITION BY v ORDER BY b DESC), SUM(b) OVER (ORDER BY a) FROM p WHERE {p}",
]


def random_condition(rng, table, depth=2):
    if depth and rng.random() < 0.7:
        left, right = (random_condition(rng, table, depth - 1) for _ in range(2))
        return f"{rng.choice(['', '', 'NOT '])}({left} {rng.choice(['AND', 'OR'])} {right})"
    column, value = f"{table}.{rng.choice('aabbv')}", rng.choice([*range(7), "NULL"])
    sign = rng.choice(["=", "=", "<", "<=", ">", ">=", "<>"])
    return rng.choice(
        [f"{column} {sign} {value}", f"{value} {sign} {column}", f"{column} IN ({value}, 2, 5)"]
    )


def test_random_queries_and_changes_agree_with_sqlite(db):
    rng, reference = random.Random(1), sqlite3.connect(":memory:")

    def both(sql):
        db.execute(sql)
        reference.execute(sql)

    for table in "pq":
        both(f"CREATE TABLE {table} (a int, b int, v int, PRIMARY KEY (a, b))")
        keys = rng.sample([(a, b) for a in range(7) for b in range(7)], 30)
        rows = ", ".join(f"({a}, {b}, {rng.choice([*range(5), 'NULL'])})" for a, b in keys)
        both(f"INSERT INTO {table} VALUES {rows}")
    for _ in range(25):
        for shape in SHAPES:
            sql = shape.format(p=random_condition(rng, "p"), q=random_condition(rng, "q"))
            assert sorted(db.query(sql), key=repr) == sorted(reference.execute(sql), key=repr), sql
        order = rng.choice(["a, b", "a DESC, b DESC", "b, a DESC", "v DESC, a, b"])
        tail = f"a, b FROM p WHERE {random_condition(rng, 'p')} ORDER BY {order}"
        assert db.query(f"SELECT TOP 5 {tail}") == reference.execute(f"SELECT {tail} LIMIT 5").fetchall(), (
            tail
        )
        both(f"UPDATE p SET v = (v + b) % 5 WHERE {random_condition(rng, 'p')}")


def test_paging_a_large_table_sees_every_change_between_pages(db):
    db.execute("CREATE TABLE t (a varchar(9), b int, v int, PRIMARY KEY (a, b))")
    db.execute("INSERT t SELECT CONCAT('k', value % 7), value, 0 FROM GENERATE_SERIES(1, 9000)")
    page = (
        "SELECT TOP (%(n)s) a, b, v FROM t WHERE a > CAST(%(a)s AS varchar(9)) "
        "OR (a = CAST(%(a)s AS varchar(9)) AND b > %(b)s) ORDER BY a, b"
    )
    expected = {(f"k{b % 7}", b): 0 for b in range(1, 9001)}
    for round_number in (1, 2, 3):
        rows = [("", 0, 0)]
        while more := db.query(page, {"n": 1500, "a": rows[-1][0], "b": rows[-1][1]}):
            rows += more
        assert rows[1:] == sorted((*key, value) for key, value in expected.items())
        db.execute(
            f"UPDATE t SET v = {round_number} WHERE b % 1000 = 0; DELETE t WHERE b % 11 = {round_number}"
        )
        expected = {
            k: v if k[1] % 1000 else round_number for k, v in expected.items() if k[1] % 11 != round_number
        }


@pytest.mark.simulator
@pytest.mark.parametrize(
    "query",
    [
        "SELECT t.id FROM t WHERE 1 / t.v = 1 AND t.id IN (2, 4)",
        "SELECT t.id FROM t WHERE 1 / t.v = 1 AND (t.id = 2 OR t.id BETWEEN 4 AND 4)",
        "SELECT t.id FROM t JOIN (VALUES (2), (4)) k (id) ON 1 / t.v = 1 AND k.id = t.id",
        "SELECT id FROM (SELECT id, v FROM t WHERE 1 / v = 1) d WHERE id IN (SELECT 2 UNION ALL SELECT 4)",
    ],
)
def test_key_conditions_seek_and_so_never_touch_other_rows(db, query):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT t VALUES (1, 0), (2, 1), (3, 0), (4, 1)")
    assert db.column(query) == [2, 4]


def test_query_forms(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(5)); INSERT t VALUES (1, 'b'), (2, 'A'), (3, 'a')"
    )
    db.execute("CREATE VIEW v AS SELECT id AS k, UPPER(s) AS u FROM t WHERE id > 1")
    assert db.query("SELECT * FROM v WHERE k = 3") == [(3, "A")]
    assert db.column("SELECT COUNT(*) FROM t GROUP BY s ORDER BY 1") == [1, 2]
    assert db.column("SELECT id FROM t ORDER BY s, id OFFSET 1 ROW FETCH NEXT 1 ROW ONLY") == [3]
    assert db.column("SELECT NTILE(2) OVER (ORDER BY id) FROM t ORDER BY id") == [1, 1, 2]
    assert db.value("SELECT STRING_AGG(s, ',') WITHIN GROUP (ORDER BY id DESC) FROM t") == "a,A,b"
    assert (
        db.value("SELECT (SELECT '<' + s FROM t WHERE id < 3 ORDER BY id FOR XML PATH(''))") == "&lt;b&lt;A"
    )
    assert db.column("SELECT t.id % 2 FROM t GROUP BY id % 2 ORDER BY 1") == [0, 1]
    assert (
        db.value(
            "SELECT b FROM ((SELECT 1 a) x JOIN (SELECT 1 b) y ON a = b) WHERE a = ANY (SELECT id FROM t)"
        )
        == 1
    )
    assert db.column("SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE") == ["id"]
    following = "OUTER APPLY (SELECT TOP 1 id FROM t u WHERE u.id > t.id ORDER BY id) n"
    assert db.column(f"SELECT n.id FROM t {following} ORDER BY t.id OPTION (MAXDOP 1, RECOMPILE)") == [
        2,
        3,
        None,
    ]
    recursive = "WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n"
    assert db.column(recursive) == [1, 2, 3]
    assert db.value("SELECT id INTO #copy FROM t WITH (NOLOCK); SELECT SUM(id) FROM #copy") == 6


def test_invalid_queries_are_refused(db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, s text)")
    for query, number in {
        "SELECT nothing FROM t": 207,
        "SELECT * FROM nowhere": 208,
        "SELECT id FROM t, t u": 209,
        "SELECT u.id FROM t": 4104,
        "SELECT id, COUNT(*) FROM t": 8120,
        "SELECT id FROM t ORDER BY s": 306,
        "SELECT * FROM (SELECT id FROM t ORDER BY id) d": 1033,
        "SELECT * FROM (SELECT 1) d": 8155,
        "SELECT id FROM t WHERE id": 4145,
        "SELECT (SELECT 1 UNION SELECT 2)": 512,
        "SELECT id FROM t WITH (FORCESEEK) WHERE s IS NULL": 8622,
        "SELECT id FROM t LIMIT 1": 102,
    }.items():
        with refused(number):
            db.execute(query)
