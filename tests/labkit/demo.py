"""The demo database: what a DBA might bring, with Change Tracking still off."""

from .clients import Source

ORDERS = 20_000
CUSTOMERS = 200

TABLES = """
CREATE TABLE dbo.orders (
    id int NOT NULL PRIMARY KEY,
    customer varchar(50),
    status varchar(20),
    amount decimal(10,2),
    created_at datetime2(3));
CREATE TABLE dbo.customers (
    id int NOT NULL PRIMARY KEY,
    name nvarchar(100),
    email varchar(100),
    country char(2),
    created_at datetime2(3));
CREATE TABLE dbo.audit_log (
    logged_at datetime2(3),
    message nvarchar(200));
"""


def _numbers(first: int, last: int) -> str:
    return f"GENERATE_SERIES({first}, {last})"


def _time(seconds: str) -> str:
    return f"DATEADD(second, {seconds}, CAST('2024-01-01T08:00:00.250' AS datetime2(3)))"


def insert_orders(source: Source, first: int, last: int) -> None:
    source.execute(f"""
        INSERT INTO dbo.orders (id, customer, status, amount, created_at)
        SELECT value, CONCAT('Customer ', value % {CUSTOMERS} + 1),
               CASE value % 4 WHEN 0 THEN 'new' WHEN 1 THEN 'paid' WHEN 2 THEN 'shipped' ELSE 'delivered' END,
               CAST((value % 2700 * 37 + 199) * 0.01 AS decimal(10,2)), {_time("value * 61")}
        FROM {_numbers(first, last)}""")


def load(source: Source, orders: int = ORDERS) -> None:
    """Fills the client's current database."""
    source.execute(TABLES)
    insert_orders(source, 1, orders)
    source.execute(f"""
        INSERT INTO dbo.customers (id, name, email, country, created_at)
        SELECT value, CONCAT(N'Customer ', value), CONCAT('customer', value, '@example.com'),
               CASE value % 3 WHEN 0 THEN 'DE' WHEN 1 THEN 'ES' ELSE 'US' END, {_time("value * 3600")}
        FROM {_numbers(1, CUSTOMERS)}""")
    source.execute(f"""
        INSERT INTO dbo.audit_log (logged_at, message)
        SELECT {_time("value * 600")}, CONCAT(N'Nightly job ', value, N' finished')
        FROM {_numbers(1, 50)}""")
