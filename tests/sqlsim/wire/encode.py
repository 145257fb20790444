"""Values to bytes: for each SQL type its TYPE_INFO, and an encoder made for it."""

import struct
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sqlsim.contract import MAX, SqlType, Variant

from . import datatypes as t
from .primitives import b_varchar, u16, u32, u64, us_varchar, utf16

Encoder = Callable[[Any], bytes]
PLP_CHUNK = 8000
TEXT_POINTER = b"\x10" + b"dummy textptr\0\0\0" + b"dummyTS\0"


class Format(NamedTuple):
    info: bytes
    encode: Encoder  # for a value that is not NULL
    null: bytes | None  # None where the type has no way to say NULL


def _fixed(name: str, prefix: bytes) -> Encoder:
    def packer(layout: str) -> Callable[..., bytes]:
        return partial(struct.Struct(f"<{len(prefix)}s{layout}").pack, prefix)

    if name in t.STRUCT_FORMATS:
        return packer(t.STRUCT_FORMATS[name])
    if name == "smallmoney":
        pack = packer("i")
        return lambda value: pack(int(value.scaleb(4, t.EXACT)))
    if name == "money":
        pack = packer("iI")
        return lambda value: pack(*divmod(int(value.scaleb(4, t.EXACT)), 2**32))
    pack, day = (
        (packer("iI"), t.DATETIME_TICKS_A_DAY) if name == "datetime" else (packer("HH"), t.MINUTES_A_DAY)
    )
    return lambda value: pack(*divmod(value, day))


def _decimal(type_: SqlType) -> Format:
    size = t.decimal_size(type_.precision)
    scale = Decimal(type_.scale)
    negative, positive = bytes([size, 0]), bytes([size, 1])

    def encode(value: Decimal) -> bytes:
        digits = int(value.scaleb(scale, t.EXACT))
        return (negative if digits < 0 else positive) + abs(digits).to_bytes(size - 1, "little")

    return Format(bytes([t.DECIMALS[type_.name], 17, type_.precision, type_.scale]), encode, b"\0")


def _time(type_: SqlType) -> Format:
    code, trailing = t.TIMES[type_.name]
    unit: int = 10 ** (7 - type_.scale)
    day_shift = 8 + 8 * t.time_size(type_.scale)
    size = t.time_size(type_.scale) + trailing

    def encode(ticks: int) -> bytes:
        days, ticks = divmod(ticks, t.TICKS_A_DAY)
        return (days << day_shift | ticks // unit << 8 | size).to_bytes(size + 1, "little")

    def with_offset(value: tuple[int, int]) -> bytes:
        return encode(value[0])[:-2] + value[1].to_bytes(2, "little", signed=True)

    info = bytes([code, type_.scale])
    return Format(info, with_offset, b"\0") if type_.name == "datetimeoffset" else Format(info, encode, b"\0")


def _content(type_: SqlType) -> Encoder:
    if type_.name in t.BINARY:
        return bytes
    if type_.name in t.UNICODE:
        return utf16
    assert type_.collation, f"{type_} has no collation"
    in_code_page = type_.collation.encode

    def encode(text: str) -> bytes:
        return text.encode() if text.isascii() else in_code_page(text)

    return encode


def _large_content(type_: SqlType, text_size: int) -> Encoder:
    content = _content(type_)
    if text_size <= 0:
        return content
    limit = text_size & ~1 if type_.name in t.UNICODE else text_size
    return lambda value: content(value)[:limit]


def _collation(type_: SqlType) -> bytes:
    if type_.name in t.BINARY:
        return b""
    return type_.collation.wire if type_.collation else bytes(5)


def _in_chunks(info: bytes, content: Encoder) -> Format:
    def encode(value: Any) -> bytes:
        data = content(value)
        parts = [u64(len(data))]
        for start in range(0, len(data), PLP_CHUNK):
            chunk = data[start : start + PLP_CHUNK]
            parts += u32(len(chunk)), chunk
        return b"".join([*parts, u32(0)])

    return Format(info, encode, u64(t.PLP_NULL))


def _string(type_: SqlType, text_size: int) -> Format:
    code = bytes([t.STRINGS[type_.name]])
    if type_.length == MAX:
        return _in_chunks(code + u16(t.UNLIMITED) + _collation(type_), _large_content(type_, text_size))
    size = max(type_.length, 1) * (2 if type_.name in t.UNICODE else 1)
    content = _content(type_)

    def encode(value: Any) -> bytes:
        data = content(value)
        assert len(data) <= size, f"a value of {len(data)} bytes is too long for {type_.name}({type_.length})"
        return u16(len(data)) + data

    return Format(code + u16(size) + _collation(type_), encode, u16(t.UNLIMITED))


def _legacy_lob(type_: SqlType, text_size: int) -> Format:
    content = _large_content(type_, text_size)
    size = 2**31 - (2 if type_.name == "ntext" else 1)
    table_name = b"\x01" + us_varchar("t")

    def encode(value: Any) -> bytes:
        data = content(value)
        return TEXT_POINTER + u32(len(data)) + data

    return Format(
        bytes([t.LEGACY_LOBS[type_.name]]) + u32(size) + _collation(type_) + table_name, encode, b"\0"
    )


def _clr(name: str) -> Format:
    assembly = (
        f"Microsoft.SqlServer.Types.{t.CLR_TYPES[name]}, Microsoft.SqlServer.Types, "
        "Version=11.0.0.0, Culture=neutral, PublicKeyToken=89845dcd8080cc91"
    )
    size = 892 if name == "hierarchyid" else t.UNLIMITED
    names = b_varchar("master") + b_varchar("sys") + b_varchar(name) + us_varchar(assembly)
    return _in_chunks(bytes([t.UDT]) + u16(size) + names, bytes)


def _variant(variant: Variant) -> bytes:
    name = variant.type.name
    info, encode, _ = format_of(variant.type, nullable=False)
    data = encode(variant.value)
    if name in t.FIXED:
        properties = b""
    elif name in t.STRINGS:
        properties, data = info[3:] + info[1:3], data[2:]
    else:
        properties, data = info[1:] if name in t.TIMES else info[2:], data[1:]
    body = bytes([info[0], len(properties)]) + properties + data
    return u32(len(body)) + body


@lru_cache(maxsize=4096)
def format_of(type_: SqlType, nullable: bool = True, text_size: int = -1) -> Format:
    name = type_.name
    if name in t.FIXED:
        size, plain_code, nullable_code = t.FIXED[name]
        if nullable:
            return Format(bytes([nullable_code, size]), _fixed(name, bytes([size])), b"\0")
        return Format(bytes([plain_code]), _fixed(name, b""), None)
    if name in t.DECIMALS:
        return _decimal(type_)
    if name in t.TIMES:
        return _time(type_)
    if name in t.STRINGS:
        return _string(type_, text_size)
    if name in t.LEGACY_LOBS:
        return _legacy_lob(type_, text_size)
    if name in t.CLR_TYPES:
        return _clr(name)
    match name:
        case "date":
            return Format(bytes([t.DATE]), lambda days: u32(days << 8 | 3), b"\0")
        case "uniqueidentifier":
            return Format(bytes([t.GUID, 16]), b"\x10".__add__, b"\0")
        case "timestamp":
            return format_of(SqlType("binary", 8))
        case "json":
            return format_of(type_._replace(name="varchar", length=MAX), nullable, text_size)
        case "xml":
            return _in_chunks(bytes([t.XML, 0]), utf16)
        case "sql_variant":
            return Format(bytes([t.VARIANT]) + u32(8016), _variant, u32(0))
    raise ValueError(f"TDS has no form for the type {name}")
