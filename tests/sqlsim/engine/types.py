"""System types: their families, sizes, precedence and sort keys."""

from collections.abc import Callable, Iterable
from decimal import ROUND_HALF_UP, Context
from functools import cache
from typing import Any, NamedTuple

from sqlsim.contract import MAX, Collation, SqlError, SqlType, Variant
from sqlsim.engine import collations, temporal

Function = Callable[..., Any]
EXACT = Context(prec=120, rounding=ROUND_HALF_UP)
MAX_PRECISION = 38
MAX_BYTES = 8000


class SystemType(NamedTuple):
    """A row of sys.types."""

    id: int
    size: int
    precision: int = 0
    scale: int = 0


# In order of precedence, highest first.
SYSTEM_TYPES = {
    "hierarchyid": SystemType(128, 892),
    "geometry": SystemType(129, -1),
    "geography": SystemType(130, -1),
    "json": SystemType(244, -1),
    "sql_variant": SystemType(98, 8016),
    "xml": SystemType(241, -1),
    "datetimeoffset": SystemType(43, 10, 34, 7),
    "datetime2": SystemType(42, 8, 27, 7),
    "datetime": SystemType(61, 8, 23, 3),
    "smalldatetime": SystemType(58, 4, 16),
    "date": SystemType(40, 3, 10),
    "time": SystemType(41, 5, 16, 7),
    "float": SystemType(62, 8, 53),
    "real": SystemType(59, 4, 24),
    "numeric": SystemType(108, 17, 38, 38),
    "decimal": SystemType(106, 17, 38, 38),
    "money": SystemType(60, 8, 19, 4),
    "smallmoney": SystemType(122, 4, 10, 4),
    "bigint": SystemType(127, 8, 19),
    "int": SystemType(56, 4, 10),
    "smallint": SystemType(52, 2, 5),
    "tinyint": SystemType(48, 1, 3),
    "bit": SystemType(104, 1, 1),
    "ntext": SystemType(99, 16),
    "text": SystemType(35, 16),
    "image": SystemType(34, 16),
    "timestamp": SystemType(189, 8),
    "uniqueidentifier": SystemType(36, 16),
    "nvarchar": SystemType(231, 8000),
    "nchar": SystemType(239, 8000),
    "varchar": SystemType(167, 8000),
    "char": SystemType(175, 8000),
    "varbinary": SystemType(165, 8000),
    "binary": SystemType(173, 8000),
}
_RANK = {name: rank for rank, name in enumerate(SYSTEM_TYPES)}
_SYNONYMS = {"integer": "int", "dec": "decimal", "rowversion": "timestamp", "character": "char"}

INTEGER_RANGES = {
    "tinyint": (0, 255),
    "smallint": (-(2**15), 2**15 - 1),
    "int": (-(2**31), 2**31 - 1),
    "bigint": (-(2**63), 2**63 - 1),
}
INTEGERS = frozenset({*INTEGER_RANGES, "bit"})
DECIMALS = frozenset({"decimal", "numeric"})
MONEY = frozenset({"money", "smallmoney"})
FLOATS = frozenset({"float", "real"})
NUMBERS = INTEGERS | DECIMALS | MONEY | FLOATS
WIDE = frozenset({"nchar", "nvarchar", "ntext"})
TEXTS = WIDE | {"char", "varchar", "text"}
BINARIES = frozenset({"binary", "varbinary", "image", "timestamp"})
SCALED_TIMES = frozenset({"time", "datetime2", "datetimeoffset"})
TEMPORALS = SCALED_TIMES | {"date", "datetime", "smalldatetime"}
CLR = frozenset({"hierarchyid", "geometry", "geography"})
OLD_LARGE = frozenset({"text", "ntext", "image"})
SIZED = (TEXTS | BINARIES) - OLD_LARGE - {"timestamp"}
UNORDERED = OLD_LARGE | {"xml", "json", "geometry", "geography"}

BIT = SqlType("bit")
TINYINT = SqlType("tinyint")
SMALLINT = SqlType("smallint")
INT = SqlType("int")
BIGINT = SqlType("bigint")
FLOAT = SqlType("float")
DATETIME = SqlType("datetime")
DATETIME2 = SqlType("datetime2", scale=7)
DATETIMEOFFSET = SqlType("datetimeoffset", scale=7)
GUID = SqlType("uniqueidentifier")
VARIANT = SqlType("sql_variant")
VARBINARY_MAX = SqlType("varbinary", MAX)


def nvarchar(length: int, collation: Collation = collations.DEFAULT) -> SqlType:
    """Return nvarchar(length)."""
    return SqlType("nvarchar", length, collation=collation)


def varchar(length: int, collation: Collation = collations.DEFAULT) -> SqlType:
    """Return varchar(length)."""
    return SqlType("varchar", length, collation=collation)


SYSNAME = nvarchar(128)
NVARCHAR_MAX = nvarchar(MAX)


def collation_of(kind: SqlType) -> Collation:
    """Return a text type's collation."""
    return kind.collation or collations.DEFAULT


def longest(name: str) -> int:
    """Return the largest n that the type can be declared with."""
    return MAX_BYTES // 2 if name in WIDE else MAX_BYTES


def is_large(kind: SqlType) -> bool:
    """Tell whether values may pass 8000 bytes."""
    return kind.length == MAX or kind.name in UNORDERED


def _sized(name: str, length: int, collation: Collation) -> SqlType:
    if length == MAX and "var" not in name:
        raise SqlError(102, "Incorrect syntax near 'max'.", 15)
    if length == 0:
        raise SqlError(1001, "Length or precision specification 0 is invalid.", 15)
    if length > longest(name):
        message = (
            f"The size ({length}) given to the type '{name}' exceeds the maximum allowed "
            f"for any data type ({longest(name)})."
        )
        raise SqlError(131, message, 15)
    return SqlType(name, length, collation=collation if name in TEXTS else None)


def _decimal(name: str, precision: int = 18, scale: int = 0) -> SqlType:
    if not 0 < precision <= MAX_PRECISION:
        message = f"Specified column precision {precision} is greater than the maximum precision of 38."
        raise SqlError(2750, message)
    if scale > precision:
        raise SqlError(192, "The scale must be less than or equal to the precision.", 15)
    return SqlType(name, precision=precision, scale=scale)


def system_type(
    name: str, sizes: tuple[int, ...], collation: Collation, default_length: int
) -> SqlType | None:
    """Return the system type written so, or None if there is none of that name."""
    name = _SYNONYMS.get(name, name)
    if name == "sysname":
        return nvarchar(128, collation)
    if name not in SYSTEM_TYPES:
        return None
    if name in SIZED:
        return _sized(name, sizes[0] if sizes else default_length, collation)
    if name in DECIMALS:
        return _decimal(name, *sizes[:2])
    if name in SCALED_TIMES:
        if sizes and not 0 <= sizes[0] <= DATETIME2.scale:
            raise SqlError(1002, f"Specified scale {sizes[0]} is invalid.", 15)
        return SqlType(name, scale=sizes[0] if sizes else 7)
    if sizes and name != "float":
        raise SqlError(2716, f"Cannot specify a column width on data type {name}.")
    if sizes and sizes[0] <= SYSTEM_TYPES["real"].precision:
        name = "real"
    if name == "json":
        return SqlType(name, MAX, collation=collations.JSON)
    return SqlType(name, collation=collation if name in TEXTS else None)


def dimensions(kind: SqlType) -> tuple[int, int, int]:
    """Return max_length, precision and scale as the catalog gives them."""
    name = kind.name
    if name in SIZED:
        return kind.length * (2 if name in WIDE and kind.length != MAX else 1), 0, 0
    if name in DECIMALS:
        size = 5 + 4 * sum(kind.precision > limit for limit in (9, 19, 28))
        return size, kind.precision, kind.scale
    _, size, precision, scale = SYSTEM_TYPES[name]
    if name in SCALED_TIMES:
        size -= sum(kind.scale <= limit for limit in (2, 4))
        return size, precision - 8 + (kind.scale and kind.scale + 1), kind.scale
    return size, precision, scale


def higher(left: SqlType, right: SqlType) -> SqlType:
    """Return the one with the higher precedence."""
    return left if _RANK[left.name] <= _RANK[right.name] else right


def fit_decimal(name: str, whole: int, scale: int) -> SqlType:
    """Return a decimal type that gives up scale to keep the whole digits."""
    scale = max(0, min(scale, MAX_PRECISION - whole))
    return SqlType(name, precision=min(whole + scale, MAX_PRECISION), scale=scale)


def common_type(kinds: Iterable[SqlType]) -> SqlType:
    """Return the type of a CASE or UNION over these types, collation aside."""
    first, *rest = all_kinds = list(dict.fromkeys(kinds))
    top = first
    for kind in rest:
        top = higher(top, kind)
    if not rest:
        return top
    if top.name in DECIMALS:
        shapes = [dimensions(kind)[1:] for kind in all_kinds if kind.name in NUMBERS]
        return fit_decimal(top.name, max(p - s for p, s in shapes), max(s for _, s in shapes))
    if top.name in SCALED_TIMES:
        scales = [dimensions(kind)[2] for kind in all_kinds if kind.name in TEMPORALS]
        return top._replace(scale=max(scales))
    if top.name in SIZED:
        lengths = [kind.length for kind in all_kinds]
        name = top.name
        if MAX in lengths or any("var" in kind.name for kind in all_kinds):
            name = {"char": "varchar", "nchar": "nvarchar", "binary": "varbinary"}.get(name, name)
        length = MAX if MAX in lengths else min(max(lengths), longest(name))
        return top._replace(name=name, length=length)
    return top


def _guid_key(value: bytes) -> bytes:
    return value[10:] + value[8:10] + value[6:8] + value[4:6] + value[:4]


def _binary_key(value: bytes) -> bytes:
    return value.rstrip(b"\0")


def _utc_key(value: tuple[int, int]) -> int:
    return value[0]


def _variant_key(variant: Variant) -> tuple[Any, ...]:
    kind, value = variant
    if kind.name in TEMPORALS:
        ticks, offset = temporal.to_local(kind.name)(value)
        return 5, ticks - offset * temporal.MINUTE
    if kind.name in TEXTS:
        collation = collation_of(kind)
        return 2, collation.wire, collations.sort_key(collation, wide=True)(value)
    if kind.name in NUMBERS:
        return 4 if kind.name in FLOATS else 3, value
    return (1, _binary_key(value)) if kind.name in BINARIES else (0, _guid_key(value))


@cache
def sort_key(kind: SqlType) -> Function | None:
    """Return the function that makes values comparable, or None if they already are."""
    if kind.name in UNORDERED:
        raise _unordered(kind.name)
    if kind.name in TEXTS:
        return collations.sort_key(collation_of(kind), wide=kind.name in WIDE)
    keys: dict[str, Function] = {
        "uniqueidentifier": _guid_key,
        "datetimeoffset": _utc_key,
        "sql_variant": _variant_key,
    }
    return _binary_key if kind.name in BINARIES else keys.get(kind.name)


def _unordered(name: str) -> SqlError:
    if name in OLD_LARGE:
        message = (
            "The text, ntext, and image data types cannot be compared or sorted, except when "
            "using IS NULL or LIKE operator."
        )
        return SqlError(306, message)
    if name in CLR:
        return SqlError(249, f'The type "{name}" is not comparable.')
    message = (
        f"The {name.upper()} data type cannot be compared or sorted, except when using the IS NULL operator."
    )
    return SqlError(305 if name == "xml" else 13636, message)


def utf16(text: str) -> bytes:
    """Return the stored bytes of Unicode text."""
    return text.encode("utf-16-le", "surrogatepass")


def from_utf16(data: bytes) -> str:
    """Invert ``utf16``; an odd byte is completed with zero."""
    return (data + b"\0" * (len(data) % 2)).decode("utf-16-le", "surrogatepass")


def data_length(kind: SqlType, value: Any) -> int:
    """Return DATALENGTH of a value that is not NULL."""
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, Variant):
        return data_length(*value)
    if kind.name in WIDE or kind.name == "xml":
        return len(utf16(value))
    return len(collation_of(kind).encode(value)) if isinstance(value, str) else dimensions(kind)[0]
