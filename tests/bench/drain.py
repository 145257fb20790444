"""Reads a result off the wire without decoding it, so that only the server's speed counts."""

import struct

from labkit.clients import Source

from .measure import BenchmarkError

HEADER = struct.Struct(">BBH4x")  # type, status, length
SQL_BATCH, END_OF_MESSAGE = 1, 1
NO_TRANSACTION = struct.pack("<IIHQI", 22, 18, 2, 0, 1)
DONE = struct.Struct("<BHHQ")  # token, status, command, rows


def drain(source: Source, sql: str) -> int:
    """Returns the number of rows. The connection must be unencrypted, and is of no use afterwards."""
    link = source.connection._conn.sock
    request = NO_TRANSACTION + sql.encode("utf-16-le")
    link.sendall(HEADER.pack(SQL_BATCH, END_OF_MESSAGE, HEADER.size + len(request)) + request)
    status, tail = 0, b""
    with link.makefile("rb", 1 << 20) as reply:
        while not status & END_OF_MESSAGE:
            if len(header := reply.read(HEADER.size)) < HEADER.size:
                raise BenchmarkError("The source hung up in the middle of a result.")
            _, status, length = HEADER.unpack(header)
            tail = tail[-DONE.size :] + reply.read(length - HEADER.size)
    return int(DONE.unpack(tail[-DONE.size :])[3])
