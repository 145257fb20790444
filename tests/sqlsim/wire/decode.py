"""Bytes to values: the TYPE_INFO and data of a remote call's parameter."""

import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from sqlsim.contract import MAX, Collation, SqlError, SqlType, Variant

from . import datatypes as t
from .primitives import ProtocolError, Reader, from_utf16

_NOT_NULL = {code: name for name, (_, code, _) in t.FIXED.items()}
_NULLABLE = {(code, size): name for name, (size, _, code) in t.FIXED.items()}
_NULLABLE_CODES = {code for code, _ in _NULLABLE}
_DECIMALS = {code: name for name, code in t.DECIMALS.items()}
_TIMES = {code: name for name, (code, _) in t.TIMES.items()}
_STRINGS = {code: name for name, code in t.STRINGS.items()}
_LEGACY_LOBS = {code: name for name, code in t.LEGACY_LOBS.items()}


def malformed(problem: str, number: int = 8009) -> SqlError:
    return SqlError(
        number,
        "The incoming tabular data stream (TDS) remote procedure call (RPC) protocol stream is incorrect. "
        + problem,
    )


def _moment(type_: SqlType, data: bytes) -> int | tuple[int, int]:
    reader = Reader(data)
    ticks: int = reader.number(t.time_size(type_.scale)) * 10 ** (7 - type_.scale)
    if type_.name != "time":
        ticks += reader.number(3) * t.TICKS_A_DAY
    if type_.name == "datetimeoffset":
        return ticks, int.from_bytes(reader.take(2), "little", signed=True)
    return ticks


def _fixed(name: str, data: bytes) -> Any:
    if len(data) != t.FIXED[name][0]:
        raise ProtocolError(f"a value of type {name} has {len(data)} bytes")
    if name in t.STRUCT_FORMATS:
        return struct.unpack("<" + t.STRUCT_FORMATS[name], data)[0]
    if name == "smallmoney":
        return Decimal(struct.unpack("<i", data)[0]).scaleb(-4, t.EXACT)
    high, low = struct.unpack("<HH" if name == "smalldatetime" else "<iI", data)
    if name == "money":
        return Decimal(high << 32 | low).scaleb(-4, t.EXACT)
    return high * (t.DATETIME_TICKS_A_DAY if name == "datetime" else t.MINUTES_A_DAY) + low


def _value(type_: SqlType, data: bytes | None) -> Any:
    name = type_.name
    if data is None or name in t.BINARY or name == "uniqueidentifier":
        return data
    if name in t.FIXED:
        return _fixed(name, data)
    if name in t.DECIMALS:
        digits = int.from_bytes(data[1:], "little")
        return Decimal(digits if data[0] else -digits).scaleb(-type_.scale, t.EXACT)
    if name in t.TIMES:
        return _moment(type_, data)
    if name == "date":
        return int.from_bytes(data, "little")
    if name in t.UNICODE:
        return from_utf16(data)
    assert type_.collation
    return type_.collation.decode(data)


def _chunks(reader: Reader) -> bytes | None:
    if reader.number(8) == t.PLP_NULL:
        return None
    return b"".join(iter(lambda: reader.take(reader.number(4)), b""))


class Decoder:
    def __init__(self, collation_from_wire: Callable[[bytes], Collation], default: Collation) -> None:
        self._collation_from_wire = collation_from_wire
        self._default = default

    def typed_value(self, reader: Reader) -> tuple[SqlType, Any]:
        code = reader.number(1)
        if code == t.NULL:
            return SqlType("int"), None
        if code == t.VARIANT:
            reader.take(4)
            body = reader.take(reader.number(4))
            return SqlType("sql_variant"), self._variant(Reader(body)) if body else None
        type_, data = self._typed_bytes(code, reader)
        return type_, _value(type_, data)

    def _typed_bytes(self, code: int, reader: Reader) -> tuple[SqlType, bytes | None]:
        if name := _NOT_NULL.get(code):
            return SqlType(name), reader.take(t.FIXED[name][0])
        if name := _STRINGS.get(code):
            size = reader.number(2)
            type_ = self._string_type(name, size, self._collation(name, reader))
            if type_.length == MAX:
                return type_, _chunks(reader)
            length = reader.number(2)
            if size < length < t.UNLIMITED:
                raise malformed(
                    f"Data type 0x{code:02X} has an invalid data length or metadata length.", 8016
                )
            return type_, None if length == t.UNLIMITED else reader.take(length)
        if name := _LEGACY_LOBS.get(code):
            reader.take(4)
            type_ = SqlType(name, collation=self._collation(name, reader))
            length = reader.number(4)
            return type_, None if length == 0xFFFFFFFF else reader.take(length)
        if code == t.XML:
            if reader.number(1):
                reader.b_varchar(), reader.b_varchar(), reader.text(reader.number(2))
            text = _chunks(reader)
            return SqlType("xml"), text and text.removeprefix(b"\xff\xfe")
        if code == t.UDT:
            _, _, name = reader.b_varchar(), reader.b_varchar(), reader.b_varchar().lower()
            if name not in t.CLR_TYPES:
                raise SqlError(2715, f"Column, parameter, or variable: Cannot find data type {name}.")
            return SqlType(name), _chunks(reader)
        return self._short_type(code, reader), reader.take(reader.number(1)) or None

    @staticmethod
    def _short_type(code: int, reader: Reader) -> SqlType:
        if code in _NULLABLE_CODES and (name := _NULLABLE.get((code, reader.number(1)))):
            return SqlType(name)
        if name := _DECIMALS.get(code):
            _, precision, scale = reader.take(3)
            return SqlType(name, precision=precision, scale=scale)
        if name := _TIMES.get(code):
            return SqlType(name, scale=reader.number(1))
        if code == t.DATE:
            return SqlType("date")
        if code == t.GUID:
            reader.take(1)
            return SqlType("uniqueidentifier")
        raise malformed(f"Data type 0x{code:02X} is unknown.")

    def _collation(self, name: str, reader: Reader) -> Collation | None:
        if name in t.BINARY:
            return None
        wire = reader.take(5)
        return self._collation_from_wire(wire) if any(wire) else self._default

    @staticmethod
    def _string_type(name: str, size: int, collation: Collation | None) -> SqlType:
        if size == t.UNLIMITED:
            return SqlType(name, MAX, collation=collation)
        if size > 8000:
            raise malformed(f"Data type 0x{t.STRINGS[name]:02X} has an invalid metadata length.", 8016)
        return SqlType(name, size // 2 if name in t.UNICODE else size, collation=collation)

    def _variant(self, body: Reader) -> Variant:
        code = body.number(1)
        properties = body.take(body.number(1))
        if name := _NOT_NULL.get(code):
            type_ = SqlType(name)
        elif name := _STRINGS.get(code):
            size = int.from_bytes(properties[-2:], "little")
            type_ = self._string_type(name, size, self._collation(name, Reader(properties)))
        else:
            # TYPE_INFO has a size in front of the same properties, except for the times.
            type_ = self._short_type(code, Reader(properties if code in _TIMES else b"\0" + properties))
        return Variant(type_, _value(type_, body.rest()))
