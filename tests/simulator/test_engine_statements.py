"""Changing rows and definitions, and control flow."""

from simulator.engine_helpers import refused


def test_a_statement_that_breaks_a_constraint_changes_nothing(db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, u varchar(2) NOT NULL UNIQUE, n int CHECK (n > 0))")
    db.execute("INSERT t VALUES (1, 'a', 1), (2, 'b', NULL)")
    for statement, numbers in {
        "INSERT t VALUES (3, 'c', 1), (1, 'd', 1)": (2627,),
        "UPDATE t SET u = 'A ' WHERE id = 2": (2627,),
        "INSERT t (id) VALUES (3)": (515,),
        "UPDATE t SET n = id - 1": (547,),
        "INSERT t VALUES (3, 'abc', 1)": (2628, 8152),
        "INSERT t VALUES (3)": (213,),
    }.items():
        with refused(*numbers):
            db.execute(statement)
    db.execute("UPDATE t SET id = 3 - id, u = IIF(u = 'a', 'b', 'a')")
    assert db.query("SELECT * FROM t ORDER BY id") == [(1, "a", None), (2, "b", 1)]


def test_generated_values(db):
    db.execute(
        "CREATE TABLE t (id int IDENTITY(10, 5) PRIMARY KEY, d int DEFAULT 7, c AS d * 2, r rowversion)"
    )
    db.execute("INSERT t DEFAULT VALUES; INSERT t (d) VALUES (DEFAULT), (1)")
    with refused(544):
        db.execute("INSERT t (id) VALUES (1)")
    db.execute("SET IDENTITY_INSERT t ON; INSERT t (id) VALUES (100); SET IDENTITY_INSERT t OFF")
    assert db.value("INSERT t (d) OUTPUT inserted.id VALUES (2)") == 105
    db.execute("UPDATE t SET d = 3 WHERE id = 10")
    assert db.query("SELECT id, c FROM t ORDER BY r") == [(15, 14), (20, 2), (100, 14), (105, 4), (10, 6)]


def test_foreign_keys_refuse_or_cascade(db):
    db.execute("CREATE TABLE p (id int PRIMARY KEY); INSERT p VALUES (1), (2)")
    db.execute("CREATE TABLE c (p int REFERENCES p ON DELETE CASCADE); INSERT c VALUES (1), (1), (2), (NULL)")
    for statement in ("INSERT c VALUES (3)", "UPDATE p SET id = 5 WHERE id = 2"):
        with refused(547):
            db.execute(statement)
    db.execute("DELETE p WHERE id = 1")
    assert db.column("SELECT p FROM c ORDER BY p") == [None, 2]


def test_joined_updates_and_merge(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(max)); INSERT t VALUES (1, 'a'), (2, 'b'), (3, 'c')"
    )
    db.execute("UPDATE x SET v = x.v + s.v FROM t x JOIN (VALUES (1, 'bc')) s (id, v) ON s.id = x.id")
    db.execute("UPDATE t SET v.WRITE('XY', 1, 1) WHERE id = 1")
    db.execute(
        "MERGE t USING (VALUES (1, '!'), (4, 'd')) s (id, v) ON s.id = t.id "
        "WHEN MATCHED THEN UPDATE SET v += s.v WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v) "
        "WHEN NOT MATCHED BY SOURCE AND t.id = 2 THEN DELETE;"
    )
    assert db.query("SELECT * FROM t ORDER BY id") == [(1, "aXYc!"), (3, "c"), (4, "d")]
    assert db.value("DELETE TOP (2) FROM t; SELECT @@ROWCOUNT") == 2


def test_altering_a_table_keeps_its_rows(db):
    db.execute("CREATE TABLE t (gone int, n tinyint NOT NULL); INSERT t VALUES (0, 2), (0, 1)")
    db.execute("ALTER TABLE t ADD c int NOT NULL CONSTRAINT d DEFAULT 7, e int DEFAULT 8")
    db.execute("ALTER TABLE t DROP COLUMN gone; ALTER TABLE t ALTER COLUMN n int NOT NULL")
    db.execute("ALTER TABLE t ADD PRIMARY KEY (n); EXEC sp_rename 't.n', 'k', 'COLUMN'")
    db.execute("INSERT t (k) VALUES (70000)")
    assert db.query("SELECT * FROM t ORDER BY k") == [(1, 7, None), (2, 7, None), (70000, 7, 8)]
    assert db.column("SELECT column_id FROM sys.columns WHERE object_id = OBJECT_ID('t') ORDER BY 1") == [
        2,
        3,
        4,
    ]
    for statement, numbers in {
        "ALTER TABLE t DROP COLUMN c": (5074, 4922),
        "ALTER TABLE t ADD f int NOT NULL": (4901,),
        "ALTER TABLE t ALTER COLUMN e int NOT NULL": (515,),
        "CREATE UNIQUE INDEX i ON t (c)": (1505,),
        "CREATE TABLE T (id int)": (2714,),
    }.items():
        with refused(*numbers):
            db.execute(statement)


def test_definitions_roll_back(db):
    db.execute("CREATE TABLE t (id int); INSERT t VALUES (1)")
    db.execute("BEGIN TRAN; ALTER TABLE t ADD c int; TRUNCATE TABLE t; DROP TABLE t; CREATE TABLE u (id int)")
    db.execute("ROLLBACK")
    assert db.query("SELECT *, OBJECT_ID('u') FROM t") == [(1, None)]


def test_star_leaves_out_hidden_and_sparse_columns(db):
    db.execute("CREATE TABLE s (id int, a int SPARSE, c xml COLUMN_SET FOR ALL_SPARSE_COLUMNS)")
    db.execute("INSERT s (id, a) VALUES (1, 2)")
    assert db.query("SELECT * FROM s") == [(1, "<a>2</a>")]
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int, s datetime2 GENERATED ALWAYS AS ROW START HIDDEN, "
        "e datetime2 GENERATED ALWAYS AS ROW END HIDDEN, PERIOD FOR SYSTEM_TIME (s, e)) "
        "WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = dbo.h))"
    )
    db.execute("INSERT t VALUES (1, 1); UPDATE t SET v = 2")
    assert db.query("SELECT *, YEAR(e), (SELECT v FROM h) FROM t") == [(1, 2, 9999, 1)]


def test_awkward_names(db):
    db.execute("CREATE SCHEMA [a.b]")
    db.execute("""CREATE TABLE [a.b].[My Co$Line]]s.1] ([order] int, [it's] int, "q""q" int)""")
    names = db.column("SELECT name FROM sys.columns WHERE object_id = OBJECT_ID('[a.b].[My Co$Line]]s.1]')")
    assert sorted(names) == ["it's", "order", 'q"q']


def test_control_flow(db):
    batch = """
        DECLARE @i int = 0, @text varchar(99) = '';
        DECLARE @seen TABLE (i int);
        WHILE 1 = 1 BEGIN
            SET @i += 1;
            IF @i = 2 CONTINUE; ELSE IF @i > 4 BREAK;
            BEGIN TRY
                INSERT @seen VALUES (12 / (@i - 3));
            END TRY BEGIN CATCH
                SET @text = CONCAT(ERROR_NUMBER(), ' at ', @i);
            END CATCH
        END
        EXEC sp_executesql N'SET @out = @out * @by', N'@by int, @out int OUTPUT', 2, @i OUTPUT;
        SELECT @i, @text, SUM(i) FROM @seen;
        RETURN;
        SELECT 'unreached'
    """
    assert db.query(batch) == [(10, "8134 at 3", 6)]


def test_how_far_an_error_reaches(db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    for batch, number, kept in [
        ("INSERT t VALUES (1); INSERT t VALUES (1); INSERT t VALUES (2)", 2627, [1, 2]),
        ("INSERT t VALUES (1); THROW 50001, 'stop', 1; INSERT t VALUES (2)", 50001, [1]),
        ("INSERT t VALUES (1); SELECT * FROM nowhere; INSERT t VALUES (2)", 208, [1]),
        ("INSERT t VALUES (1); IF 1 = 0 SELECT nothing FROM t", 207, []),
        ("BEGIN TRAN; INSERT t VALUES (1); INSERT t VALUES ('x'); COMMIT", 245, []),
        ("SET XACT_ABORT ON; BEGIN TRAN; INSERT t VALUES (1); INSERT t VALUES (1); COMMIT", 2627, []),
    ]:
        with refused(number):
            db.execute(batch)
        assert db.column("SELECT id FROM t ORDER BY id") == kept, batch
        db.execute("DELETE t")


def test_settings_made_in_dynamic_sql_end_with_it(db):
    assert db.value("EXEC ('SET LOCK_TIMEOUT 5'); SELECT @@LOCK_TIMEOUT") == -1
