"""The metadata and rows of one result."""

from array import array
from collections.abc import Sequence
from itertools import accumulate, repeat
from typing import Any

from sqlsim.contract import MAX, CachedRows, Column, Columns, Row, SqlType

from .encode import Format, format_of
from .primitives import b_varchar, u16, u32

COLUMN_METADATA, ROW, NULL_BITMAP_ROW = b"\x81", b"\xd1", b"\xd2"
UTF8_CODE_PAGE = 65001
_AS_UNICODE = {"char": "nvarchar", "varchar": "nvarchar", "json": "nvarchar", "text": "ntext"}
_TIMESTAMP_USER_TYPE = 0x50


def _without_utf8(type_: SqlType) -> SqlType:
    """A client that has not announced UTF-8 gets such columns in UTF-16."""
    if type_.name not in _AS_UNICODE or not type_.collation or type_.collation.code_page != UTF8_CODE_PAGE:
        return type_
    length = MAX if type_.name == "json" or type_.length > 4000 else type_.length
    return type_._replace(name=_AS_UNICODE[type_.name], length=length)


def _describe(column: Column, info: bytes) -> bytes:
    flags = column.nullable | (0x20 if column.computed else 0x10 if column.identity else 0x08)
    user_type = _TIMESTAMP_USER_TYPE if column.type.name == "timestamp" else 0
    return u32(user_type) + u16(flags) + info + b_varchar(column.name)


class RowWriter:
    """Encodes a column at a time, which keeps the inner loops in C."""

    def __init__(self, result: Columns, utf8: bool) -> None:
        self._columns = result.columns
        self._formats = [
            format_of(column.type if utf8 else _without_utf8(column.type), column.nullable, result.text_size)
            for column in result.columns
        ]
        self._cache_key = (result.text_size, *(form.info for form in self._formats))
        self._bitmap_size = (len(self._formats) + 7) // 8

    def metadata(self) -> bytes:
        described = map(_describe, self._columns, (form.info for form in self._formats))
        return COLUMN_METADATA + u16(len(self._columns)) + b"".join(described)

    def rows(self, rows: Sequence[Row]) -> bytes:
        return b"".join(self._encode(rows))

    def cached_rows(self, wanted: CachedRows) -> memoryview:
        block = wanted.block
        if self._cache_key not in block.encoded:
            encoded = self._encode(block.load())
            offsets = array("Q", accumulate(map(len, encoded), initial=0))
            block.encoded[self._cache_key] = (memoryview(b"".join(encoded)), offsets)
        data: memoryview
        data, offsets = block.encoded[self._cache_key]
        return data[offsets[wanted.start] : offsets[wanted.stop]]

    def _encode(self, rows: Sequence[Row]) -> list[bytes]:
        if not rows:
            return []
        with_nulls: set[int] = set()
        cells = [
            self._encode_column(column, form, values, with_nulls)
            for column, form, values in zip(
                self._columns, self._formats, zip(*rows, strict=True), strict=True
            )
        ]
        encoded = list(map(b"".join, zip(repeat(ROW), *cells, strict=False)))
        for index in with_nulls:
            compact = self._with_bitmap(rows[index], [column[index] for column in cells])
            encoded[index] = min(encoded[index], compact, key=len)
        return encoded

    @staticmethod
    def _encode_column(
        column: Column, form: Format, values: Sequence[Any], with_nulls: set[int]
    ) -> list[bytes]:
        _, encode, null = form
        nulls = [index for index, value in enumerate(values) if value is None]
        if not nulls:
            return list(map(encode, values))
        assert null is not None, f"the column '{column.name}' is NOT NULL but holds a NULL"
        with_nulls.update(nulls)
        return [null if value is None else encode(value) for value in values]

    def _with_bitmap(self, row: Row, cells: list[bytes]) -> bytes:
        bitmap = sum(1 << position for position, value in enumerate(row) if value is None)
        present = (cell for value, cell in zip(row, cells, strict=True) if value is not None)
        return NULL_BITMAP_ROW + bitmap.to_bytes(self._bitmap_size, "little") + b"".join(present)
