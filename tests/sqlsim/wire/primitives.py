"""The integers and counted strings that TDS messages are made of."""

import struct

u16 = struct.Struct("<H").pack
u32 = struct.Struct("<I").pack
u64 = struct.Struct("<Q").pack


class ProtocolError(Exception):
    """The client broke the protocol; SQL Server would close the connection."""


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def from_utf16(data: bytes) -> str:
    if len(data) % 2:
        raise ProtocolError("Unicode text has an odd number of bytes")
    return data.decode("utf-16-le", "surrogatepass")


def b_varbyte(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def us_varbyte(data: bytes) -> bytes:
    return u16(len(data)) + data


def b_varchar(text: str) -> bytes:
    data = utf16(text)
    return bytes([len(data) // 2]) + data


def us_varchar(text: str) -> bytes:
    data = utf16(text)
    return u16(len(data) // 2) + data


class Reader:
    def __init__(self, data: bytes, offset: int = 0) -> None:
        self._data = data
        self._offset = offset

    def peek(self) -> int | None:
        return self._data[self._offset] if self._offset < len(self._data) else None

    def take(self, count: int) -> bytes:
        taken = self._data[self._offset : self._offset + count]
        if len(taken) != count:
            raise ProtocolError("a message ends too early")
        self._offset += count
        return taken

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._offset)

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def text(self, characters: int) -> str:
        return from_utf16(self.take(2 * characters))

    def b_varchar(self) -> str:
        return self.text(self.number(1))
