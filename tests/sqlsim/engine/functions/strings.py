"""String functions."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from sqlsim.contract import MAX, Collation, SqlError, SqlType
from sqlsim.engine import collations, convert, errors, operators, predicates, types
from sqlsim.engine.codegen import Expr, Scope
from sqlsim.engine.functions.registry import (
    ANY,
    TABLE_FUNCTIONS,
    TEXT,
    as_text,
    builtin,
    grown,
    like_first,
    special,
    varying,
)
from sqlsim.engine.types import BIGINT, INT, Function
from sqlsim.tsql.lexer import MAX_NAME, split_name

_BEYOND_BMP = re.compile("[\U00010000-\U0010ffff]")


def _whole_characters(collation: Collation) -> bool:
    return "_SC" in collation.name or "_140_" in collation.name


def units(kind: SqlType, value: Any) -> Any:
    """Split surrogate pairs, which count as two characters unless the collation is _SC."""
    if isinstance(value, bytes) or value.isascii() or _whole_characters(types.collation_of(kind)):
        return value
    return _BEYOND_BMP.sub(lambda m: "".join(chr(base + half) for base, half in _halves(m[0])), value)


def _halves(char: str) -> zip[tuple[int, int]]:
    return zip((0xD800, 0xDC00), divmod(ord(char) - 0x10000, 0x400), strict=True)


def _whole(kind: SqlType, value: Any) -> Any:
    return collations.join_surrogates(value) if kind.name in types.WIDE and not value.isascii() else value


def _fit(kind: SqlType, value: Any) -> Any:
    return convert.converter(kind._replace(length=MAX), kind)(value)


def _length(count: int, function: str) -> int:
    if count < 0:
        raise SqlError(537, f"Invalid length parameter passed to the {function} function.", state=2)
    return count


def _size_type(expr: Expr) -> SqlType:
    return BIGINT if expr.type.length == MAX else INT


@cache
def _counter(kind: SqlType) -> Function:
    return lambda text: len(units(kind, text.rstrip(" ")))


@special("LEN", 1)
def _len(scope: Scope, arguments: list[Expr]) -> Expr:
    if arguments[0].type.name in types.OLD_LARGE:
        raise errors.bad_argument(arguments[0].type.name, 1, "len")
    text = as_text(scope, arguments[0])
    return scope.program.call(_counter(text.type), [text], _size_type(text))


@special("DATALENGTH", 1)
def _datalength(scope: Scope, arguments: list[Expr]) -> Expr:
    program, value = scope.program, arguments[0]
    return program.call(types.data_length, [program.constant(value.type, ANY), value], _size_type(value))


def _sliceable(arguments: list[Expr]) -> SqlType:
    if arguments[0].type.name not in types.TEXTS | types.BINARIES:
        raise errors.bad_argument(arguments[0].type.name, 1, "substring")
    return like_first(arguments)


@builtin("SUBSTRING", _sliceable, ANY, BIGINT, BIGINT, typed=True)
def _substring(kind: SqlType, value: Any, start: int, count: int) -> Any:
    stop = max(start - 1 + _length(count, "LEFT or SUBSTRING"), 0)
    return _fit(kind, _whole(kind, units(kind, value)[max(start - 1, 0) : stop]))


@builtin("LEFT", like_first, TEXT, BIGINT, typed=True)
def _left(kind: SqlType, text: str, count: int) -> Any:
    return _whole(kind, units(kind, text)[: _length(count, "LEFT or SUBSTRING")])


@builtin("RIGHT", like_first, TEXT, BIGINT, typed=True)
def _right(kind: SqlType, text: str, count: int) -> Any:
    return _whole(kind, units(kind, text)[-count:]) if _length(count, "RIGHT") else ""


@builtin("STUFF", grown, TEXT, BIGINT, BIGINT, TEXT, typed=True)
def _stuff(kind: SqlType, text: str, start: int, count: int, inserted: str) -> Any:
    text = units(kind, text)
    if not 0 < start <= len(text) or count < 0:
        return None
    return _fit(kind, _whole(kind, text[: start - 1] + inserted + text[start - 1 + count :]))


@builtin("REPLICATE", grown, TEXT, BIGINT, typed=True)
def _replicate(kind: SqlType, text: str, count: int) -> str | None:
    if kind.length != MAX and text:
        count = min(count, types.MAX_BYTES // types.data_length(kind, text))
    return None if count < 0 else text * count


@builtin("REPLACE", grown, TEXT, TEXT, TEXT, typed=True)
def _replace(kind: SqlType, text: str, old: str, new: str) -> Any:
    if not old:
        return text
    fold = collations.folder(types.collation_of(kind))
    pieces, position = [], 0
    for piece in fold(text).split(fold(old)):
        pieces.append(text[position : position + len(piece)])
        position += len(piece) + len(old)
    return _fit(kind, new.join(pieces))


def _search(scope: Scope, arguments: list[Expr], function: Function) -> Expr:
    program = scope.program
    texts = [as_text(scope, argument) for argument in arguments[:2]]
    kind = types.nvarchar(MAX, operators.resolve_collation(texts, "charindex")[0])
    rest = [program.coerce(argument, BIGINT) for argument in arguments[2:]]
    return program.call(function, [program.constant(kind, ANY), *texts, *rest], _size_type(texts[1]))


def _charindex(kind: SqlType, wanted: str, text: str, start: int = 1) -> int:
    fold = collations.folder(types.collation_of(kind))
    return fold(units(kind, text)).find(fold(units(kind, wanted)), max(start - 1, 0)) + 1 if wanted else 0


def _patindex(kind: SqlType, pattern: str, text: str) -> int:
    collation = types.collation_of(kind)
    expression = predicates.like_pattern(pattern.lstrip("%"), "", collation) + r"\Z"
    compiled, folded = re.compile(expression), collations.folder(collation)(text)
    match = compiled.search(folded) if pattern.startswith("%") else compiled.match(folded)
    return match.start() + 1 if match else 0


special("CHARINDEX", 2, 3)(lambda scope, arguments: _search(scope, arguments, _charindex))
special("PATINDEX", 2)(lambda scope, arguments: _search(scope, arguments, _patindex))


def _recase(change: Function) -> Function:
    def recase(text: str) -> Any:
        return change(text) if text.isascii() else "".join(c if change(c)[1:] else change(c) for c in text)

    return recase


builtin("UPPER", like_first, TEXT)(_recase(str.upper))
builtin("LOWER", like_first, TEXT)(_recase(str.lower))
builtin("LTRIM", like_first, TEXT)(lambda text: text.lstrip(" "))
builtin("RTRIM", like_first, TEXT)(lambda text: text.rstrip(" "))
builtin("TRIM", like_first, TEXT, since=14)(lambda text: text.strip(" "))
builtin("REVERSE", like_first, TEXT, typed=True)(lambda kind, text: units(kind, text)[::-1])
builtin("SPACE", types.varchar(8000), INT)(lambda count: None if count < 0 else " " * min(count, 8000))


@builtin("CHAR", SqlType("char", 1), INT, typed=True)
def _char(kind: SqlType, code: int) -> str | None:
    return types.collation_of(kind).decode(bytes([code])) if code in range(256) else None


@special("NCHAR", 1)
def _nchar(scope: Scope, arguments: list[Expr]) -> Expr:
    whole = _whole_characters(scope.database.collation)
    kind = scope.text_type("nvarchar", 2) if whole else scope.text_type("nchar", 1)
    code = scope.program.coerce(arguments[0], INT)
    return scope.program.call(_any_character if whole else _code_unit, [code], kind, total=False)


def _any_character(code: int) -> str | None:
    return chr(code) if code in range(0x110000) else None


def _code_unit(code: int) -> str | None:
    return chr(code) if code in range(0x10000) else None


def _first_code(scope: Scope, argument: Expr, *, wide: bool) -> Expr:
    text = as_text(scope, argument)

    def code(value: str) -> int | None:
        if not value:
            return None
        return (
            ord(units(text.type, value[0])[0]) if wide else types.collation_of(text.type).encode(value[0])[0]
        )

    return scope.program.call(code, [text], INT, total=False)


special("ASCII", 1)(lambda scope, arguments: _first_code(scope, arguments[0], wide=False))
special("UNICODE", 1)(lambda scope, arguments: _first_code(scope, arguments[0], wide=True))


def _joined(scope: Scope, arguments: list[Expr], *, separated: bool) -> Expr:
    texts = [as_text(scope, argument) for argument in arguments]
    collation, firmness = operators.resolve_collation(texts, "concat")
    lengths = [text.type.length or MAX for text in texts]
    length = MAX if MAX in lengths else sum(lengths) + separated * lengths[0] * len(texts)
    wide = any(text.type.name in types.WIDE for text in texts)
    kind = varying(SqlType("nvarchar" if wide else "varchar", collation=collation), length)
    cut = convert.converter(kind if kind.length == length else kind._replace(length=MAX), kind)

    def join(*values: str | None) -> Any:
        between = (values[0] or "") if separated else ""
        return cut(between.join([value for value in values[separated:] if value is not None]))

    codes = [scope.program.coerce(text, kind._replace(length=MAX)).code for text in texts]
    return Expr(scope.program.invoke(join, *codes), kind, nullable=False, firmness=firmness)


special("CONCAT", 2, 254)(lambda scope, arguments: _joined(scope, arguments, separated=False))
special("CONCAT_WS", 3, 254, since=14)(lambda scope, arguments: _joined(scope, arguments, separated=True))


@builtin("QUOTENAME", types.nvarchar(258), TEXT, TEXT, optional=1)
def _quotename(text: str, quote: str = "[") -> str | None:
    pair = next((p for p in ("[]", "''", '""', "()", "<>", "{}", "``") if quote[:1] in p), None)
    return None if not pair or text[MAX_NAME:] else pair[0] + text.replace(pair[1], pair[1] * 2) + pair[1]


@builtin("TRANSLATE", grown, TEXT, TEXT, TEXT, since=14)
def _translate(text: str, old: str, new: str) -> str:
    if len(old) != len(new):
        message = (
            "The second and third arguments of the TRANSLATE built-in function must contain an equal "
            "number of characters."
        )
        raise SqlError(9828, message)
    return text.translate(str.maketrans(old[::-1], new[::-1]))


@builtin("PARSENAME", types.SYSNAME, TEXT, INT)
def _parsename(text: str, piece: int) -> str | None:
    parts = split_name(text) or ()
    return parts[-piece] or None if 0 < piece <= len(parts) else None


@builtin("STR", types.varchar(8000), types.FLOAT, INT, INT, optional=2)
def _str(number: float, length: int = 10, decimals: int = 0) -> str:
    text = f"{number:{length}.{decimals}f}"
    return "*" * length if text[length:] else text


@builtin(".WRITE", like_first, ANY, ANY, BIGINT, BIGINT, nulls=True)
def splice(value: Any, inserted: Any, offset: int | None, count: int | None) -> Any:
    """Replace part of a large value, as .WRITE and UPDATETEXT do."""
    if value is None:
        raise SqlError(5302, "Mutator 'write()' cannot be called on a null value.")
    offset = len(value) if offset is None else offset
    if offset > len(value):
        raise SqlError(582, "Offset is greater than the length of the column to be updated in write.")
    rest = value[offset + count :] if count is not None else value[:0]
    return value[:offset] + (inserted or value[:0]) + rest


def _string_split(scope: Scope, arguments: list[Expr]) -> tuple[str, list[tuple[str, SqlType]]]:
    if scope.program.session.profile.major < 13 or len(arguments) != 2:
        raise errors.invalid_object(("STRING_SPLIT",))
    text, separator = (as_text(scope, argument) for argument in arguments)
    split = scope.program.call(
        lambda value, by: [(piece,) for piece in value.split(by)], [text, separator], ANY
    )
    return f"({split.code} or ())", [("value", varying(text.type))]


TABLE_FUNCTIONS["STRING_SPLIT"] = _string_split
