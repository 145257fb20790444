"""Every type as python3-tds and FreeTDS read it, and as they send it."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

import pytest
from pytds import output, tds_base, tds_types

from simulator.scripted import CYRILLIC, LATIN, UTF8, result
from sqlsim.contract import (
    MAX,
    CachedRows,
    Done,
    Parameter,
    ReturnStatus,
    ReturnValue,
    RowBlock,
    SqlType,
    Variant,
)
from sqlsim.wire.decode import Decoder
from sqlsim.wire.encode import format_of
from sqlsim.wire.primitives import Reader

GUID = UUID("00112233-4455-6677-8899-aabbccddeeff")
DAY = dt.date(2031, 3, 1).toordinal() - 1
NOON = 12 * 3600 * 10**7
MOMENT = DAY * 2 * NOON + NOON
SINCE_1900 = (dt.date(2031, 3, 1) - dt.date(1900, 1, 1)).days
NEPAL = dt.timezone(dt.timedelta(minutes=345))
LONG = "aЖ🚀" * 5000
WIDEST = Decimal("-9999999999999999999999999999.9999999999")


def text(name, length=0, collation=LATIN):
    return SqlType(name, length, collation=collation)


# The type, the engine's value, what python3-tds makes of it, and what tsql prints.
SCALARS = [
    (SqlType("bit"), 1, True, "1"),
    (SqlType("tinyint"), 255, 255, "255"),
    (SqlType("smallint"), -32768, -32768, "-32768"),
    (SqlType("int"), -(2**31), -(2**31), "-2147483648"),
    (SqlType("bigint"), 2**63 - 1, 2**63 - 1, "9223372036854775807"),
    (SqlType("real"), 16777216.0, 16777216.0, "16777216"),
    (SqlType("float"), 0.1 + 0.2, 0.1 + 0.2, "0.30000000000000004"),
    (SqlType("decimal", 0, 5, 2), Decimal("123"), Decimal("123.00"), "123.00"),
    (SqlType("numeric", 0, 38, 10), WIDEST, WIDEST, str(WIDEST)),
    (SqlType("money"), Decimal("-0.0001"), Decimal("-0.0001"), "-0.0001"),
    (SqlType("money"), *[Decimal("922337203685477.5807")] * 2, "922337203685477.5807"),
    (SqlType("smallmoney"), Decimal("-214748.3648"), Decimal("-214748.3648"), "-214748.3648"),
    (SqlType("date"), DAY, dt.date(2031, 3, 1), "Mar  1 2031 12:00AM"),
    (SqlType("time"), NOON, dt.time(12), "Jan  1 1900 12:00PM"),
    (SqlType("time", scale=3), NOON + 1230000, dt.time(12, 0, 0, 123000), "Jan  1 1900 12:00PM"),
    (
        SqlType("datetime2", scale=7),
        MOMENT + 1234560,
        dt.datetime(2031, 3, 1, 12, 0, 0, 123456),
        "Mar  1 2031 12:00PM",
    ),
    (
        SqlType("datetimeoffset"),
        (MOMENT, 345),
        dt.datetime(2031, 3, 1, 17, 45, tzinfo=NEPAL),
        "Mar  1 2031 05:45PM",
    ),
    (SqlType("datetime"), -300 * 60, dt.datetime(1899, 12, 31, 23, 59), "Dec 31 1899 11:59PM"),
    (SqlType("smalldatetime"), SINCE_1900 * 1440 + 61, dt.datetime(2031, 3, 1, 1, 1), "Mar  1 2031 01:01AM"),
    (SqlType("uniqueidentifier"), GUID.bytes_le, GUID, str(GUID).upper()),
    (text("char", 3), "é€ ", "é€ ", "é€ "),
    (text("varchar", 9, CYRILLIC), "Жук", "Жук", "Жук"),
    (text("varchar", 9), "", "", ""),
    (text("nvarchar", 9), "a🚀z", "a🚀z", "a🚀z"),
    (SqlType("varbinary", 4), b"\0\xff", b"\0\xff", "00ff"),
]
OTHERS = [
    (SqlType("timestamp"), bytes(range(8)), bytes(range(8)), "0001020304050607"),
    (text("varchar", 9, UTF8), "Ж🚀", "Ж🚀", "Ж🚀"),
    (text("json", 0, UTF8), '["Ж"]', '["Ж"]', '["Ж"]'),
    (text("varchar", MAX), "é" * 20000, "é" * 20000, "é" * 20000),
    (text("nvarchar", MAX), LONG, LONG, LONG),
    (text("nvarchar", MAX), "", "", ""),
    (SqlType("varbinary", MAX), b"\1" * 20000, b"\1" * 20000, "01" * 20000),
    (text("text"), "é", "é", "é"),
    (text("ntext"), LONG, LONG, LONG),
    (SqlType("image"), b"\1\2", b"\1\2", "0102"),
    (SqlType("xml"), "<a>Ж</a>", "<a>Ж</a>", "<a>Ж</a>"),
    # tsql reads the CLR types, but has no way to print them.
    (SqlType("hierarchyid"), b"\x5b\x5e", b"\x5b\x5e", ""),
    (SqlType("geography"), b"\xe6\x10", b"\xe6\x10", ""),
]
VARIANTS = [(SqlType("sql_variant"), Variant(type_, value), *read) for type_, value, *read in SCALARS]


def cases(table):
    return pytest.mark.parametrize(
        ("type_", "value", "read", "printed"), table, ids=[c[0].name for c in table]
    )


@cases(SCALARS + OTHERS + VARIANTS)
def test_both_clients_read_a_value_and_null(scripted, type_, value, read, printed):
    scripted.script["nullable"] = result([type_, SqlType("int")], [(value, 1), (None, 2)])
    scripted.script["required"] = result([type_], [(value,)], nullable=False)
    with scripted.connect() as client:
        assert client.query("nullable") == [(read, 1), (None, 2)]
        assert client.query("required") == [(read,)]
    assert scripted.tsql("nullable").stdout == f"{printed}\t1\nNULL\t2\n"


@cases(SCALARS + VARIANTS)
def test_a_parameter_decodes_to_what_was_encoded(type_, value, read, printed):
    info, encode, null = format_of(type_)
    decoder = Decoder({each.wire: each for each in (LATIN, CYRILLIC)}.get, LATIN)
    assert decoder.typed_value(Reader(info + encode(value))) == (type_, value)
    assert decoder.typed_value(Reader(info + null)) == (type_, None)


@pytest.mark.parametrize(
    ("declared", "sent", "name", "received"),
    [
        (tds_types.BitType(), True, "bit", 1),
        (tds_types.BigIntType(), -(2**63), "bigint", -(2**63)),
        (tds_types.IntType(), None, "int", None),
        (tds_types.FloatType(), 0.1, "float", 0.1),
        (tds_types.DecimalType(10, 2), Decimal("-1.25"), "decimal", Decimal("-1.25")),
        (tds_types.MoneyType(), Decimal("1.2345"), "money", Decimal("1.2345")),
        (tds_types.DateType(), dt.date(2031, 3, 1), "date", DAY),
        (tds_types.TimeType(3), dt.time(12), "time", NOON),
        (tds_types.DateTime2Type(7), dt.datetime(2031, 3, 1, 12), "datetime2", MOMENT),
        (
            tds_types.DateTimeOffsetType(),
            dt.datetime(2031, 3, 1, 17, 45, tzinfo=NEPAL),
            "datetimeoffset",
            (MOMENT, 345),
        ),
        (tds_types.DateTimeType(), dt.datetime(1900, 1, 1, 0, 0, 1), "datetime", 300),
        (tds_types.UniqueIdentifierType(), GUID, "uniqueidentifier", GUID.bytes_le),
        (tds_types.VarCharType(10), "é", "varchar", "é"),
        (tds_types.NVarCharType(10), "", "nvarchar", ""),
        (tds_types.NVarCharMaxType(), LONG, "nvarchar", LONG),
        (tds_types.NVarCharMaxType(), None, "nvarchar", None),
        (tds_types.VarBinaryMaxType(), b"\1" * 70000, "varbinary", b"\1" * 70000),
        (tds_types.NTextType(), "Ж", "ntext", "Ж"),
        (tds_types.ImageType(), b"\1", "image", b"\1"),
        (tds_types.XmlType(), "<a/>", "xml", "<a/>"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameters_from_python_tds(scripted, declared, sent, name, received):
    with scripted.connect() as client:
        client.execute("SELECT %s", [tds_base.Column(type=declared, value=sent)])
    ((procedure, (_, _, parameter)),) = scripted.calls
    assert (procedure, parameter.type.name, parameter.value) == ("sp_executesql", name, received)


def test_output_parameter_and_status(scripted):
    answer = Parameter("@answer", SqlType("int"), 42, output=True)
    scripted.script["dbo.ask"] = [Done(), ReturnStatus(7), ReturnValue(0, answer)]
    with scripted.connect() as client:
        assert client.cursor.callproc("dbo.ask", [output(param_type="int")]) == [42]
        assert client.cursor.get_proc_return_status() == 7
    assert scripted.calls[0][1][0].output


def test_text_size_cuts_only_large_types(scripted):
    types = [text("nvarchar", MAX), text("text"), SqlType("varbinary", MAX), text("varchar", 10)]
    scripted.script["q"] = result(types, [("abcdefgh", "abcdefgh", b"abcdefgh", "abcdefgh")], text_size=5)
    with scripted.connect() as client:
        assert client.query("q") == [("ab", "abcde", b"abcde", "abcdefgh")]


def test_rows_of_many_nulls(scripted):
    rows = [tuple(None if (row >> column) & 1 else column for column in range(11)) for row in range(2048)]
    scripted.script["q"] = result([SqlType("int")] * 11, rows)
    with scripted.connect() as client:
        assert client.query("q") == rows
    assert scripted.tsql("q").stdout.splitlines() == [
        "\t".join(map(str, r)).replace("None", "NULL") for r in rows
    ]


def test_cached_rows_are_encoded_once_and_reach_freebcp(scripted, tmp_path):
    loads = []
    block = RowBlock(lambda: loads.append(1) or [(n, f"row {n}") for n in range(9000)])
    columns = result([SqlType("int"), text("varchar", 20)], [])[0]
    scripted.script["q"] = [columns, CachedRows(block, 5, 8000), CachedRows(block, 8000, 9000), Done(8995)]
    scripted.script["SET FMTONLY ON q SET FMTONLY OFF"] = [columns, Done(0)]
    done = scripted.freetds(["freebcp", "q", "queryout", tmp_path / "rows", "-c"])
    assert done.returncode == 0, done
    assert (tmp_path / "rows").read_text().splitlines() == [f"{n}\trow {n}" for n in range(5, 9000)]
    assert loads == [1]
