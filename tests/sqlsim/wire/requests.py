"""Batches, remote calls and transaction manager requests, as the engine wants them."""

from typing import NamedTuple

from sqlsim.contract import Parameter

from .decode import Decoder, malformed
from .primitives import ProtocolError, Reader, from_utf16

MOST_PARAMETERS = 2100
_BY_NUMBER = 0xFFFF
_NEXT_CALL = 0xFF
_BEGIN, _COMMIT, _ROLLBACK, _SAVE = 5, 7, 8, 9
_ISOLATION = {
    1: "READ UNCOMMITTED",
    2: "READ COMMITTED",
    3: "REPEATABLE READ",
    4: "SERIALIZABLE",
    5: "SNAPSHOT",
}
_PROCEDURES = {
    1: "sp_cursor",
    2: "sp_cursoropen",
    3: "sp_cursorprepare",
    4: "sp_cursorexecute",
    5: "sp_cursorprepexec",
    6: "sp_cursorunprepare",
    7: "sp_cursorfetch",
    8: "sp_cursoroption",
    9: "sp_cursorclose",
    10: "sp_executesql",
    11: "sp_prepare",
    12: "sp_execute",
    13: "sp_prepexec",
    14: "sp_prepexecrpc",
    15: "sp_unprepare",
}
_STATEMENT_POSITION = {"sp_executesql": 0, "sp_prepare": 2, "sp_prepexec": 2}


class Call(NamedTuple):
    procedure: str
    parameters: list[Parameter]

    @property
    def statement(self) -> str | None:
        """The T-SQL that the call carries, if any."""
        position = _STATEMENT_POSITION.get(self.procedure.rpartition(".")[2].strip("[]").lower())
        if position is None or position >= len(self.parameters):
            return None
        text = self.parameters[position].value
        return text if isinstance(text, str) else None


def _after_headers(data: bytes) -> Reader:
    return Reader(data, Reader(data).number(4))


def parse_batch(data: bytes) -> str:
    return from_utf16(_after_headers(data).rest())


def _call(reader: Reader, decoder: Decoder) -> Call:
    length = reader.number(2)
    procedure = _PROCEDURES.get(reader.number(2), "") if length == _BY_NUMBER else reader.text(length)
    reader.take(2)
    parameters = []
    while reader.peek() not in (None, _NEXT_CALL):
        name, status = reader.b_varchar(), reader.number(1)
        parameters.append(Parameter(name, *decoder.typed_value(reader), output=bool(status & 1)))
    if len(parameters) > MOST_PARAMETERS:
        raise malformed(f"Too many parameters were provided. The maximum is {MOST_PARAMETERS}.", 8003)
    return Call(procedure, parameters)


def parse_calls(data: bytes, decoder: Decoder) -> list[Call]:
    reader = _after_headers(data)
    calls = [_call(reader, decoder)]
    while reader.peek() == _NEXT_CALL and reader.take(1) and reader.peek() is not None:
        calls.append(_call(reader, decoder))
    return calls


def _transaction_name(reader: Reader) -> str:
    name = reader.b_varchar()
    return " [" + name.replace("]", "]]") + "]" if name else ""


def _begin(reader: Reader) -> str:
    level = _ISOLATION.get(reader.number(1))
    setting = f"SET TRANSACTION ISOLATION LEVEL {level}; " if level else ""
    return f"{setting}BEGIN TRANSACTION{_transaction_name(reader)};"


def parse_transaction(data: bytes) -> str:
    """The T-SQL that does what the request asks."""
    reader = _after_headers(data)
    request = reader.number(2)
    if request == _BEGIN:
        return _begin(reader)
    if request == _SAVE:
        return f"SAVE TRANSACTION{_transaction_name(reader)};"
    if request not in (_COMMIT, _ROLLBACK):
        raise ProtocolError("distributed transactions are not simulated")
    ending = f"{'COMMIT' if request == _COMMIT else 'ROLLBACK'} TRANSACTION{_transaction_name(reader)};"
    return f"{ending} {_begin(reader)}" if reader.number(1) & 1 else ending
