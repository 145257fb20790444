"""Values, conversions and functions. Expected values come from Microsoft's documentation."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from simulator.engine_helpers import refused

VALUES = {
    "7 / -2": -3,
    "-7 % 3": -1,
    "6 & 3 | 8": 10,
    "1 + '2'": 3,
    "1.0 / 3": Decimal("0.333333"),
    "CAST(2.5 AS int)": 2,
    "CAST($2.5 AS int)": 3,
    "CAST(1.005 AS decimal(4,2))": Decimal("1.01"),
    "CAST('-922337203685477.5808' AS money)": Decimal("-922337203685477.5808"),
    "CAST(1.234567e10 AS real)": 12345669632.0,
    "CAST(0.30000000000000004e0 AS varchar(30))": "0.3",
    "CONVERT(varchar(30), 0.30000000000000004e0, 3)": "3.0000000000000004e-001",
    "CAST($1.2345 AS varchar(9))": "1.23",
    "CONVERT(varchar(9), $1.2345, 2)": "1.2345",
    "CAST(9999999999999999999999999999.9999999999 AS varchar(50))": "9999999999999999999999999999.9999999999",
    "CAST(1000 AS varchar(2))": "*",
    "ROUND(748.58, -1)": Decimal("750.00"),
    "POWER(CAST(2 AS bigint), 62)": 2**62,
    "FLOOR(-1.5)": -2,
    "TRY_CAST('x' AS int)": None,
    "CAST('' AS int)": 0,
    "CAST(258 AS binary(3))": b"\0\1\2",
    "CAST(0xFFFFFFFF AS int)": -1,
    "CONVERT(varchar(10), 0x0AFF, 1)": "0x0AFF",
    "CONVERT(varbinary(10), '0aff', 2)": b"\x0a\xff",
    "CAST(N'é' AS varbinary(9))": b"\xe9\0",
    "CAST(CAST(0x80E981 AS varchar(3)) AS varbinary(3))": b"\x80\xe9\x81",
    "CAST(CAST(CAST(0x8081 AS varchar(3)) AS nvarchar(3)) AS varbinary(9))": b"\xac\x20\x81\0",
    "CAST(CAST(N'Ж' COLLATE Cyrillic_General_CI_AS AS varchar(1)) AS varbinary(2))": b"\xc6",
    "CAST(CAST(N'あa' COLLATE Japanese_CI_AS AS char(4)) AS varbinary(9))": b"\x82\xa0a ",
    "DATALENGTH(CAST(N'é' COLLATE Latin1_General_100_CI_AS_SC_UTF8 AS varchar(9)))": 2,
    "CAST(N'Ж' AS varchar(1))": "?",
    "CAST(LEFT(N'🚀', 1) AS varbinary(9))": b"\x3d\xd8",
    "LEN(N'a🚀z ')": 4,
    "DATALENGTH(REPLICATE(N'x', 200000))": 8000,
    "LEN(REPLICATE(CAST(N'x' AS nvarchar(max)), 200000))": 200000,
    "CAST('' AS char(3))": "   ",
    "'a' + NULL": None,
    "CONCAT('a', NULL, 1, N'é')": "a1é",
    "SUBSTRING('abcdef', 0, 3)": "ab",
    "STUFF('abcdef', 2, 3, 'x')": "axef",
    "REPLACE('aBab', 'b', '-')": "a-a-",
    "CHARINDEX('B', 'abc')": 2,
    "PATINDEX('%[0-9]%', 'ab3')": 3,
    "RIGHT('000' + CAST(7 AS varchar), 3)": "007",
    "FORMAT(7, 'D3')": "007",
    "TRANSLATE('abc', 'ab', 'xy')": "xyc",
    "QUOTENAME('a]b')": "[a]]b]",
    "PARSENAME('[a.b].c', 2)": "a.b",
    "ISNULL(CAST(NULL AS varchar(2)), 'abc')": "ab",
    "COALESCE(NULL, 1, 2.5)": Decimal("1.0"),
    "NULLIF(1, 1)": None,
    "CHOOSE(2, 'a', 'b')": "b",
    "CONVERT(varchar(64), HASHBYTES('MD5', 'a'), 2)": "0CC175B9C0F1B6A831C399E269772661",
    "CONVERT(varchar(30), CAST('20200101 12:34:56.789' AS datetime), 121)": "2020-01-01 12:34:56.790",
    "CONVERT(varchar(30), CAST('20200101 23:59:59.999' AS datetime), 126)": "2020-01-02T00:00:00",
    "CAST('2020-01-01T12:34:56.789' AS smalldatetime)": datetime(2020, 1, 1, 12, 35),
    "CAST(CAST('9999-12-31 23:59:59.9999999' AS datetime2) AS varchar(30))": "9999-12-31 23:59:59.9999999",
    "CAST(SWITCHOFFSET('2031-03-01 01:30:00.1234567 +05:45', '+00:00') AS varchar(40))": (
        "2031-02-28 19:45:00.1234567 +00:00"
    ),
    "CAST(CAST('20200102 13:04' AS datetime) AS varchar(30))": "Jan  2 2020  1:04PM",
    "DATEADD(month, 1, CAST('20200131' AS date))": date(2020, 2, 29),
    "DATEDIFF(year, '20191231', '20200101')": 1,
    "DATEPART(weekday, '20200105')": 1,
    "EOMONTH('20200210')": date(2020, 2, 29),
    "CAST(CAST('00112233-4455-6677-8899-AABBCCDDEEFF' AS uniqueidentifier) AS binary(8))": (
        bytes.fromhex("3322110055447766")
    ),
    "CAST(CAST('<a  b=''1''> <c></c></a>' AS xml) AS nvarchar(max))": '<a b="1"><c/></a>',
    "CAST(hierarchyid::Parse('/1/2/3/') AS varbinary(9))": b"\x5b\x5e",
    "CAST(0x6AC0 AS hierarchyid).ToString()": "/2/1/",
    "DATALENGTH(hierarchyid::GetRoot())": 0,
    "CAST('/-73/1.2/5200/' AS hierarchyid).ToString()": "/-73/1.2/5200/",
    "geography::Point(10, 120, 4326).STAsText()": "POINT (120 10)",
    "CAST(geography::Point(10, 120, 4326) AS varbinary(99))": bytes.fromhex(
        "E6100000010C00000000000024400000000000005E40"
    ),
    "geometry::STGeomFromText('POINT (1 2 3 4)', 7).STSrid": 7,
    "geometry::STGeomFromText('POINT (1 2 3 4)', 7).STAsBinary()": bytes.fromhex(
        "0101000000000000000000F03F0000000000000040"
    ),
    "geometry::STGeomFromWKB(geometry::Parse('LINESTRING(0 0 1, 1 1 2, 2 0 3)').AsBinaryZM(), 0)"
    ".AsTextZM()": ("LINESTRING (0 0 1, 1 1 2, 2 0 3)"),
    "geometry::Parse('GEOMETRYCOLLECTION(POINT EMPTY, MULTIPOINT(1 2, 3 4), POLYGON((0 0,1 0,1 1,0 0)))')"
    ".STAsText()": (
        "GEOMETRYCOLLECTION (POINT EMPTY, MULTIPOINT ((1 2), (3 4)), POLYGON ((0 0, 1 0, 1 1, 0 0)))"
    ),
    "CAST(SQL_VARIANT_PROPERTY(CAST(1.50 AS sql_variant), 'BaseType') AS sysname)": "numeric",
    "CAST(SQL_VARIANT_PROPERTY(CAST(1 AS decimal(10,2)) * CAST(1 AS decimal(5,1)), 'Precision') AS int)": 16,
    "CAST(COLLATIONPROPERTY('Chinese_PRC_CI_AS', 'CodePage') AS int)": 936,
}
TRUTHS = {
    "'a' = 'A  '": True,
    "'e' = 'é'": False,
    "N'e' = N'É' COLLATE Latin1_General_CI_AI": True,
    "'q' = 'Q' COLLATE Latin1_General_CS_AS": False,
    "'a' < 'B' COLLATE Latin1_General_BIN2": False,
    "'Straße' = 'Strasse'": False,
    "N'Straße' = N'Strasse'": True,
    "'abc ' LIKE 'A_[b-d]'": True,
    "'abc' LIKE 'abc '": False,
    "'a%' LIKE 'a!%' ESCAPE '!'": True,
    "NOT (1 = NULL)": False,
    "1 NOT IN (2, NULL)": False,
    "NOT (NULL = 1 AND 1 = 0)": True,
    "2 NOT BETWEEN 3 AND NULL": True,
    "0x01 = 0x0100": True,
    "CAST('2020-01-01 01:00 +01:00' AS datetimeoffset) = '2020-01-01 00:00 +00:00'": True,
    "CAST('20200101 00:00:00.003' AS datetime) = CAST('20200101 00:00:00.003' AS datetime2)": False,
    "CAST('FF000000-0000-0000-0000-000000000001' AS uniqueidentifier) "
    "< '00000000-0000-0000-0000-000000000002'": (True),
}
ERRORS = {
    "1 / 0": 8134,
    "2147483647 + 1": 8115,
    "CAST(256 AS tinyint)": 220,
    "CAST(100 AS decimal(4,2))": 8115,
    "CAST('1.5' AS int)": 245,
    "CAST('20200230' AS date)": 241,
    "CAST('17000101' AS datetime)": 242,
    "CAST('2020-01-01 00:00:00.1234' AS datetime)": 241,
    "CAST(CAST('20200101' AS date) AS int)": 529,
    "CAST('<a/>' AS xml) + 1": 8117,
    "IIF(CAST('<a/>' AS xml) = CAST('<a/>' AS xml), 1, 0)": 305,
    "IIF('a' COLLATE French_CI_AS = 'a' COLLATE Greek_CI_AS, 1, 0)": 468,
    "'a' COLLATE Nowhere_CI_AS": 448,
    "NO_SUCH_FUNCTION(1)": 195,
    "LEN()": 174,
    "@undeclared": 137,
    "1 +": 102,
    "1 AS order": 156,
    "(1 = 1)": 102,
    "geography::Point(120, 10, 4326).STSrid": 6522,
}


def test_values(db):
    assert {expression: db.value(f"SELECT {expression}") for expression in VALUES} == VALUES


def test_conditions(db):
    assert {test: bool(db.value(f"SELECT IIF({test}, 1, 0)")) for test in TRUTHS} == TRUTHS


def test_errors(db):
    for expression, number in ERRORS.items():
        with refused(number):
            db.execute(f"SELECT {expression}")


@pytest.mark.parametrize(
    ("kind", "order"),
    [("varchar", "?€Š’•×÷aÀÁÂbcÖØßÿ"), ("nvarchar", "?’×÷•€aÀÁÂbcÖØŠßÿ")],
)
def test_default_collation_sorts_as_recorded_from_a_server(db, kind, order):
    db.execute(f"CREATE TABLE t (k {kind}(1) COLLATE SQL_Latin1_General_CP1_CI_AS PRIMARY KEY)")
    db.execute("INSERT t VALUES " + ", ".join(f"(N'{char}')" for char in sorted(order)))
    assert "".join(db.column("SELECT k FROM t ORDER BY k")) == order


def test_dateformat_changes_how_datetime_reads_a_string(db):
    db.execute("SET DATEFORMAT dmy")
    days = "SELECT DAY(CAST('2020-01-02' AS datetime)), DAY(CAST('2020-01-02T00:00:00' AS datetime))"
    assert db.query(days) == [(1, 2)]
