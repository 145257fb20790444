"""sp_executesql and prepared statements."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from sqlsim.contract import Event, Parameter, SqlError, Variant
from sqlsim.engine import interpreter, types
from sqlsim.engine.procedures.registry import PROCEDURES, Outputs, procedure

if TYPE_CHECKING:
    from sqlsim.engine.session import Session

Call = Generator[Event, None, Outputs]


def _text(parameters: Sequence[Parameter], position: int, name: str) -> str:
    if position >= len(parameters) or parameters[position].value is None:
        return ""
    if parameters[position].type.name not in types.WIDE:
        raise SqlError(214, f"Procedure expects parameter '@{name}' of type 'ntext/nchar/nvarchar'.", state=2)
    return str(parameters[position].value)


def _run(session: Session, sql: str, declarations: str, parameters: Sequence[Parameter], first: int) -> Call:
    values = yield from interpreter.run_nested(session, sql, declarations, parameters[first:])
    return dict(enumerate(values, first))


def _execute_sql(session: Session, parameters: Sequence[Parameter]) -> Call:
    return _run(session, _text(parameters, 0, "statement"), _text(parameters, 1, "params"), parameters, 2)


def _remember(session: Session, parameters: Sequence[Parameter]) -> int:
    handle = max(session.prepared, default=0) + 1
    session.prepared[handle] = _text(parameters, 2, "statement"), _text(parameters, 1, "params")
    return handle


def _prepare(session: Session, parameters: Sequence[Parameter]) -> Call:
    yield from ()
    return {0: Variant(types.INT, _remember(session, parameters))}


def _prepare_and_execute(session: Session, parameters: Sequence[Parameter]) -> Call:
    handle = _remember(session, parameters)
    outputs = yield from _run(session, *session.prepared[handle], parameters, 3)
    return outputs | {0: Variant(types.INT, handle)}


def _execute(session: Session, parameters: Sequence[Parameter]) -> Call:
    handle = parameters[0].value if parameters else 0
    if handle not in session.prepared:
        raise SqlError(8179, f"Could not find prepared statement with handle {handle}.")
    return _run(session, *session.prepared[handle], parameters, 1)


@procedure("sp_unprepare")
def _unprepare(session: Session, handle: int) -> None:
    session.prepared.pop(handle, None)


PROCEDURES.update(
    sp_executesql=_execute_sql, sp_prepare=_prepare, sp_prepexec=_prepare_and_execute, sp_execute=_execute
)
