"""Targets that a DBA made or changed: the replica is exact, or the entity stops with a fix."""

from datetime import datetime

import pytest

pytestmark = pytest.mark.target

ROWS = 600  # enough for a bulk load
AWKWARD = r"CONCAT(N'é\N''', NCHAR(9), NCHAR(10), NCHAR(13), N'🚀\', value)"


def fill(pipeline, table, values, first=1, last=ROWS):
    pipeline.source.execute(f"INSERT INTO {table} SELECT {values} FROM GENERATE_SERIES({first}, {last})")


def loads(pipeline):
    return int(pipeline.target.query("SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1])


def test_unique_index_takes_swapped_and_freed_values_at_every_batch_size(pipeline):
    tables = {f"t{size}": size for size in (1, 2, 3, 0)}
    for name, size in tables.items():
        pipeline.create_table(
            f"dbo.{name}",
            "id int PRIMARY KEY, code int NOT NULL",
            "(1, 10), (2, 20), (3, 30), (4, 40), (5, 50)",
            **({"speed": {"batch_rows": size}} if size else {}),
        )
        pipeline.target.execute(
            f"""CREATE TABLE {name} (id int PRIMARY KEY, code int NOT NULL, UNIQUE KEY by_code (code),
                note varchar(20) DEFAULT 'new', score float, flag bit(1), raw varbinary(4),
                serial bigint NOT NULL AUTO_INCREMENT UNIQUE)"""
        )
    pipeline.run_once()
    extras = "SELECT id, note, CAST(score AS DOUBLE), flag + 0, raw, serial FROM {} WHERE id < 6 ORDER BY id"
    before = {}
    for name in tables:
        pipeline.target.execute(f"UPDATE {name} SET score = 16777216, flag = 0, raw = X'00275C'")
        pipeline.target.execute(f"UPDATE {name} SET note = NULL WHERE id = 1")
        before[name] = [row for row in pipeline.target.query(extras.format(name)) if row[0] != 4]
        pipeline.source.execute(f"""
            UPDATE dbo.{name} SET code = 60 - code WHERE id IN (1, 5);
            UPDATE dbo.{name} SET code = 31 WHERE id = 3;
            UPDATE dbo.{name} SET code = 30 WHERE id = 2;
            DELETE FROM dbo.{name} WHERE id = 4;
            INSERT INTO dbo.{name} VALUES (6, 40), (7, 20)""")
    pipeline.run_once()
    for name in tables:
        assert pipeline.assert_equal(f"dbo.{name}") == 6
        assert pipeline.target.query(extras.format(name)) == before[name]
        assert pipeline.target.column(f"SELECT note FROM {name} WHERE id >= 6") == ["new", "new"]

    pipeline.source.execute("INSERT INTO dbo.t0 VALUES (8, 80), (9, 40)")
    pipeline.run_once(expect=1)
    finding = pipeline.finding_of("dbo.t0")
    assert finding["id"] == "target-unique-conflict"
    assert "id=9" in finding["cause"]
    assert pipeline.target.value("SELECT MAX(id) FROM t0") == 7
    pipeline.target.execute(finding["fix"])
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.t0") == 8


@pytest.mark.own_target
@pytest.mark.parametrize("local_infile", [0, 1])
def test_packet_size(pipeline, local_infile):
    pipeline.set_target_global("max_allowed_packet", 1024 * 1024)
    pipeline.set_target_global("local_infile", local_infile)
    pipeline.create_table("dbo.t", "id int PRIMARY KEY, v varchar(max)")
    fill(pipeline, "dbo.t", "value, REPLICATE(CAST('a''' AS varchar(max)), 50000)", last=40)
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.t") == 40

    fill(pipeline, "dbo.t", "value, REPLICATE(CAST('b' AS varchar(max)), 3000000)", 41, 41)
    pipeline.configure(speed={"live_method": "bulk"})
    if not local_infile:  # a load carries a value past the limit, and INSERT cannot
        pipeline.run_once(expect=1)
        finding = pipeline.finding_of("dbo.t")
        assert finding["id"] == "packet-too-small"
        assert "id=41" in finding["cause"]
        assert "max_allowed_packet" in finding["cause"]
        assert pipeline.target.value("SELECT COUNT(*) FROM t") == 40
        pipeline.target.execute(finding["fix"])
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.t") == 41


@pytest.mark.own_target
@pytest.mark.parametrize(("sql_mode", "local_infile"), [("", 1), ("NO_BACKSLASH_ESCAPES", 0)])
def test_a_column_that_cannot_hold_a_value_never_cuts_it(pipeline, sql_mode, local_infile):
    cases = {
        # source type, target type, value that fits, value that does not
        "too_short": ("nvarchar(40)", "varchar(20)", "N'fits here'", "REPLICATE(N'x', 21)"),
        "spaces": ("nvarchar(40)", "varchar(20)", "N'fits here'", "CONCAT(N'x', REPLICATE(N' ', 30))"),
        "decimals": ("decimal(16,4)", "decimal(16,2)", "12345678.25", "1.2345"),
        "too_large": ("bigint", "int", "1234567890", "12345678901"),
        "not_null": ("nvarchar(40)", "varchar(40) NOT NULL", "N'fits here'", "NULL"),
        "latin": ("nvarchar(40)", "varchar(40) CHARACTER SET latin1", "N'fits here é'", "N'Ж'"),
    }
    for name, value in {"sql_mode": sql_mode, "local_infile": local_infile, "sql_notes": 0}.items():
        pipeline.set_target_global(name, value)
    pipeline.configure(speed={"live_method": "bulk"})
    for name, (source_type, _, fits, _) in cases.items():
        pipeline.create_table(f"dbo.{name}", f"id int PRIMARY KEY, v {source_type}", f"(0, {fits})")
    pipeline.run_once()

    for name, (_, target_type, fits, misfit) in cases.items():
        pipeline.target.execute(f"ALTER TABLE {name} MODIFY v {target_type}")
        fill(pipeline, f"dbo.{name}", f"value, CASE value WHEN 417 THEN {misfit} ELSE {fits} END")
    pipeline.run_once(expect=1)
    for entity in pipeline.status()["entities"]:
        name = entity["name"].removeprefix("dbo.")
        assert entity["state"] == "error", entity
        assert pipeline.target.value(f"SELECT COUNT(*) FROM {name}") == 1
        pipeline.target.execute(entity["finding"]["fix"])
    pipeline.run_once()
    for name in cases:
        assert pipeline.assert_equal(f"dbo.{name}") == ROWS + 1


@pytest.mark.own_target
def test_a_refused_row_is_named(pipeline):
    pipeline.set_target_global("local_infile", 1)
    pipeline.create_table("dbo.checked", "id int PRIMARY KEY, v varchar(30)")
    fill(pipeline, "dbo.checked", "value, CONCAT('some value ', value)")
    pipeline.target.execute(
        "CREATE TABLE checked (id int PRIMARY KEY, v varchar(30), CHECK (v <> 'some value 417')) "
        "CHARSET utf8mb4"
    )
    pipeline.create_table("dbo.narrow", "id int PRIMARY KEY, v varchar(30)")
    pipeline.target.execute("CREATE TABLE narrow (id int PRIMARY KEY, v varchar(14)) CHARSET utf8mb4")
    fill(pipeline, "dbo.narrow", "value, CONCAT('some value ', value, CASE value WHEN 333 THEN '!' END)")
    pipeline.run_once(expect=1)

    refused = pipeline.finding_of("dbo.checked")
    assert (refused["id"], "id=417" in refused["cause"]) == ("target-rejects-row", True)
    cut = pipeline.finding_of("dbo.narrow")
    assert cut["id"] == "target-rejects-value"
    assert "id=333" in cut["cause"]
    assert "column v " in cut["cause"]
    assert pipeline.target.query("SELECT id FROM narrow WHERE id = 333") == []


@pytest.mark.own_target
@pytest.mark.parametrize("local_infile", [0, 1])
def test_tables_and_settings_of_a_dba(pipeline, local_infile):
    settings = {
        "local_infile": local_infile,
        "sql_mode": "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH",
        "time_zone": "+05:45",
        "sql_safe_updates": 1,
        "autocommit": 0,
    }
    pipeline.configure(speed={"live_method": "bulk"}, existing="merge")
    columns = "id int PRIMARY KEY, v nvarchar(40), raw varbinary(8), at datetime2(3), amount decimal(9,2)"
    values = f"value, {AWKWARD}, 0x00095C0AFF27, '2031-03-09T02:30:00.5', value * 0.5"
    for name in ("plain", "parent", "audited", "merged"):
        pipeline.create_table(f"dbo.{name}", columns)
        fill(pipeline, f"dbo.{name}", values, first=0)
    pipeline.create_table("dbo.pairs", "a int, b nvarchar(9), v int, PRIMARY KEY (a, b)")
    fill(pipeline, "dbo.pairs", "value % 7, CONCAT(N'k''\\', value), value")
    pipeline.create_table("dbo.flags", "n int, flag bit, v int, PRIMARY KEY (n, flag)")
    fill(pipeline, "dbo.flags", "value / 2, value % 2, value", last=ROWS * 2)

    made = "v varchar(60) CHARACTER SET utf8mb4, raw varbinary(8), at datetime(6), amount decimal(12,4)"
    for statement in (
        f"ALTER DATABASE {pipeline.target_database} CHARACTER SET latin1",
        f"CREATE TABLE parent (note varchar(9) DEFAULT 'none', id int AUTO_INCREMENT PRIMARY KEY, {made})",
        "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
        f"CREATE TABLE audited (id int PRIMARY KEY, {made})",
        "CREATE TABLE deletions (id int)",
        "CREATE TABLE flags (n int, flag bit(1), v int, PRIMARY KEY (n, flag))",
        "CREATE TRIGGER audit AFTER DELETE ON audited FOR EACH ROW INSERT INTO deletions VALUES (OLD.id)",
        f"CREATE TABLE merged (id int PRIMARY KEY, {made}, note varchar(9))",
        "INSERT INTO merged (id, v, note) VALUES (300, 'stale', 'kept')",
    ):
        pipeline.target.execute(statement)
    for name, value in settings.items():
        pipeline.set_target_global(name, value)
    loads_before = loads(pipeline)
    pipeline.run_once()
    assert (loads(pipeline) > loads_before) == bool(local_infile)
    pipeline.wait_equal(exclude=["flag"])

    pipeline.target.execute("UPDATE parent SET note = 'kept' WHERE id = 5")
    pipeline.target.execute("INSERT INTO child VALUES (5)")
    for name in ("plain", "parent", "audited", "merged"):
        pipeline.source.execute(f"UPDATE dbo.{name} SET v = CONCAT(v, N'\\'), raw = NULL")
        pipeline.source.execute(f"DELETE FROM dbo.{name} WHERE id = 9")
    pipeline.source.execute("DELETE FROM dbo.pairs WHERE v > 20")
    pipeline.source.execute("DELETE FROM dbo.flags WHERE v IN (3, 4)")
    pipeline.run_once()
    pipeline.wait_equal(exclude=["flag"])
    assert pipeline.target.query("SELECT id, note FROM parent WHERE note <> 'none'") == [(5, "kept")]
    assert pipeline.target.query("SELECT id, note FROM merged WHERE note IS NOT NULL") == [(300, "kept")]
    assert pipeline.target.query("SELECT v FROM flags WHERE flag <> v % 2") == []
    assert pipeline.target.column("SELECT id FROM child") == [5]
    assert pipeline.target.column("SELECT id FROM deletions") == [9]
    assert pipeline.target.value("SELECT at FROM plain WHERE id = 0") == datetime(
        2031, 3, 9, 2, 30, 0, 500000
    )
    pipeline.ctsync("verify")
