"""The source tables that the benchmark copies. Each is made once, in a database of its own."""

from dataclasses import dataclass

from labkit import demo
from labkit.clients import Source

from .rig import Rig

ROWS_PER_INSERT = 1_000_000
WIDE_COLUMNS = 60
WIDE_VALUE_BYTES = 50_000
ORDERS_PER_WIDE_ROW = 250


@dataclass(frozen=True)
class Table:
    source: Source
    database: str
    name: str
    rows: int


def orders(rig: Rig, rows: int | None = None) -> Table:
    rows = rows or rig.options.rows
    database = f"ctsync_bench_{rows}"
    source, new = rig.source_database(database)
    if new:
        source.execute(demo.TABLES)
        for first in range(1, rows + 1, ROWS_PER_INSERT):
            demo.insert_orders(source, first, min(first + ROWS_PER_INSERT - 1, rows))
        source.execute("ALTER TABLE dbo.orders ENABLE CHANGE_TRACKING")
    return Table(source, database, "orders", rows)


def wide(rig: Rig) -> Table:
    database, rows = "ctsync_bench_wide", max(rig.options.rows // ORDERS_PER_WIDE_ROW, 1)
    source, new = rig.source_database(database)
    if new:
        kinds = [
            ("int", "value + {}"),
            ("decimal(12,2)", "value * 0.25 + {}"),
            ("nvarchar(30)", "CONCAT(N'Größe ', value + {})"),
        ]
        columns = [kinds[number % len(kinds)] for number in range(WIDE_COLUMNS)]
        definitions = ", ".join(f"c{number} {kind}" for number, (kind, _) in enumerate(columns))
        values = ", ".join(value.format(number) for number, (_, value) in enumerate(columns))
        body = f"CONCAT(value, REPLICATE(CAST('0123456789' AS varchar(max)), {WIDE_VALUE_BYTES // 10}))"
        source.execute(f"CREATE TABLE dbo.wide (id int PRIMARY KEY, {definitions}, body varchar(max))")
        source.execute(f"INSERT INTO dbo.wide SELECT value, {values}, {body} FROM GENERATE_SERIES(1, {rows})")
        source.execute("ALTER TABLE dbo.wide ENABLE CHANGE_TRACKING")
    return Table(source, database, "wide", rows)


def crowd(rig: Rig, rows: int) -> tuple[Table, list[str]]:
    """A small orders table among many quiet ones, and the names of them all."""
    database = "ctsync_bench_crowd"
    quiet = [f"quiet{number}" for number in range(1, rig.options.entities)]
    source, new = rig.source_database(database)
    if new:
        demo.load(source, rows)
        for name in quiet:
            source.execute(f"CREATE TABLE dbo.{name} (id int PRIMARY KEY, v int)")
            source.execute(f"INSERT INTO dbo.{name} VALUES (1, 1)")
        for name in ["orders", *quiet]:
            source.execute(f"ALTER TABLE dbo.{name} ENABLE CHANGE_TRACKING")
    return Table(source, database, "orders", rows), ["orders", *quiet]
