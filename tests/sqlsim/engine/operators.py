"""Arithmetic, concatenation, and the rules that bring operands to one type."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

from sqlsim.contract import MAX, Collation, SqlError, SqlType
from sqlsim.engine import convert, temporal, types
from sqlsim.engine.codegen import EXPLICIT, Expr, Program
from sqlsim.engine.errors import overflow
from sqlsim.engine.types import BINARIES, DECIMALS, EXACT, FLOATS, INTEGERS, NUMBERS, TEXTS, WIDE, Function

_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "modulo"}
_BITWISE: dict[str, Function] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_KEPT_SCALE = 6


def resolve_collation(operands: Sequence[Expr], operation: str) -> tuple[Collation, int]:
    """Apply collation precedence to the strings among some operands."""
    texts = [expr for expr in operands if expr.type.name in TEXTS]
    if not texts:
        return types.collation_of(operands[0].type), 0
    firmness = max(expr.firmness for expr in texts)
    first, *rivals = dict.fromkeys(types.collation_of(e.type) for e in texts if e.firmness == firmness)
    if rivals and firmness:
        message = (
            f'Cannot resolve the collation conflict between "{rivals[0].name}" and "{first.name}" in the '
            f"{operation} operation."
        )
        raise SqlError(468, message, state=9)
    return first, firmness


def unify(program: Program, operands: Sequence[Expr], operation: str) -> list[Expr]:
    """Convert the branches of a CASE, or the like, to their common type."""
    typed = [expr for expr in operands if not expr.untyped]
    if not typed:
        return list(operands)
    kind, firmness = types.common_type(expr.type for expr in typed), 0
    if kind.name in TEXTS:
        collation, firmness = resolve_collation(typed, operation)
        kind = kind._replace(collation=collation)
    unified = [program.coerce(expr, kind) for expr in operands]
    return [replace(expr, firmness=firmness) for expr in unified] if firmness else unified


def comparable(program: Program, operands: Sequence[Expr]) -> list[Expr]:
    """Return forms of the operands that Python compares as SQL Server does."""
    typed = [expr for expr in operands if not expr.untyped] or operands
    kinds = {expr.type for expr in typed}
    if all(kind.name in NUMBERS and kind.name not in FLOATS for kind in kinds):
        return list(operands)
    for kind in kinds:
        types.sort_key(kind)
    kind = types.common_type(kinds)
    if kind.name in TEXTS:
        collation, _ = resolve_collation(typed, "equal to")
        kind = SqlType("nvarchar" if kind.name in WIDE else "varchar", MAX, collation=collation)
    elif kind.name in BINARIES:
        kind = types.VARBINARY_MAX
    elif kind.name in types.SCALED_TIMES:
        kind = kind._replace(scale=7)
    return [program.keyed(program.coerce(expr, kind)) for expr in operands]


def _divide_by_zero() -> SqlError:
    return SqlError(8134, "Divide by zero error encountered.")


def _quotient(left: int, right: int) -> int:
    if not right:
        raise _divide_by_zero()
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def _remainder(left: int, right: int) -> int:
    return left % right if left >= 0 and right > 0 else left - right * _quotient(left, right)


@cache
def _integer_operation(sign: str, name: str) -> Function:
    if sign == "%":
        return _remainder
    low, high = types.INTEGER_RANGES[name]
    operations: dict[str, Function] = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": _quotient,
    }
    operation = operations[sign]

    def checked(left: int, right: int) -> Any:
        if low <= (result := operation(left, right)) <= high:
            return result
        raise overflow("expression", name)

    return checked


@cache
def _fraction_operation(sign: str, kind: SqlType) -> Function:
    fit = convert.fit_number(kind)
    places = kind.scale if kind.name in DECIMALS else 4
    operations: dict[str, Function] = {
        "+": EXACT.add,
        "-": EXACT.subtract,
        "*": EXACT.multiply,
        "/": lambda left, right: convert.truncate_decimal(EXACT.divide(left, right), places),
        "%": EXACT.remainder,
    }
    if kind.name in FLOATS:
        operations = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    operation, divides = operations[sign], sign in "/%"

    def checked(left: Any, right: Any) -> Any:
        if divides and not right:
            raise _divide_by_zero()
        return fit(operation(left, right))

    return checked


def _digits(expr: Expr) -> tuple[int, int]:
    if type(expr.value) is int:
        return len(str(abs(expr.value))), 0
    return types.dimensions(expr.type)[1:]


def _decimal_type(sign: str, name: str, left: Expr, right: Expr) -> SqlType:
    (p1, s1), (p2, s2) = _digits(left), _digits(right)
    if sign in "+-":
        kind = types.fit_decimal(name, max(p1 - s1, p2 - s2), max(s1, s2))
        return kind._replace(precision=min(kind.precision + 1, types.MAX_PRECISION))
    if sign == "%":
        return types.fit_decimal(name, min(p1 - s1, p2 - s2), max(s1, s2))
    scale = s1 + s2 if sign == "*" else max(_KEPT_SCALE, s1 + p2 + 1)
    whole = p1 + p2 + 1 - scale if sign == "*" else p1 - s1 + s2
    return types.fit_decimal(name, min(whole, types.MAX_PRECISION - min(scale, _KEPT_SCALE)), scale)


@cache
def _joiner(kind: SqlType) -> Function:
    cut = convert.converter(kind._replace(length=MAX), kind)
    return lambda left, right: cut(left + right)


def _concatenate(program: Program, left: Expr, right: Expr, top: SqlType) -> Expr:
    name = "varbinary" if top.name in BINARIES else "nvarchar" if top.name in WIDE else "varchar"
    collation, firmness = resolve_collation([left, right], "add")
    open_ended = SqlType(name, MAX, collation=collation if name in TEXTS else None)
    lengths = [8 if e.type.name == "timestamp" else e.type.length for e in (left, right)]
    length = MAX if MAX in lengths else min(sum(lengths), types.longest(name))
    kind = open_ended._replace(length=length)
    join: Function = operator.add
    if length not in (MAX, sum(lengths)):
        join = _joiner(kind)
    result = program.call(join, [program.coerce(expr, open_ended) for expr in (left, right)], kind)
    result.firmness = firmness
    return result


def _invalid(kind: SqlType, name: str) -> SqlError:
    return SqlError(8117, f"Operand data type {kind.name} is invalid for {name} operator.")


def binary(program: Program, sign: str, left: Expr, right: Expr) -> Expr:
    """Compile a binary operator."""
    if left.untyped or right.untyped:
        left, right = (program.coerce(e, right.type if left.untyped else left.type) for e in (left, right))
    top = types.higher(left.type, right.type)
    if sign in _BITWISE:
        if top.name not in INTEGERS:
            raise _invalid(top, f"'{sign}'")
        return program.call(_BITWISE[sign], [program.coerce(e, top) for e in (left, right)], top)
    if sign == "+" and (top.name in types.SIZED or top.name == "timestamp"):
        return _concatenate(program, left, right, top)
    if sign in "+-" and top.name in ("datetime", "smalldatetime"):
        operands = [program.coerce(expr, types.DATETIME) for expr in (left, right)]
        total = program.call(operator.add if sign == "+" else operator.sub, operands, types.DATETIME)
        check = convert.compose(temporal.to_local("datetime"), temporal.from_local(top, "datetime"))
        return program.converted(total, check, top)
    if top.name not in NUMBERS or top.name == "bit" or (sign == "%" and top.name in FLOATS):
        raise _invalid(top, _NAMES[sign])
    left, right = (
        expr if expr.type.name in NUMBERS and top.name not in FLOATS else program.coerce(expr, top)
        for expr in (left, right)
    )
    if top.name in INTEGERS:
        return program.call(_integer_operation(sign, top.name), [left, right], top)
    kind = _decimal_type(sign, top.name, left, right) if top.name in DECIMALS else top
    return program.call(_fraction_operation(sign, kind), [left, right], kind)


@cache
def _negation(kind: SqlType) -> Function:
    fit = convert.fit_number(kind)
    return lambda value: fit(value.copy_negate() if isinstance(value, Decimal) else -value)


def unary(program: Program, sign: str, operand: Expr) -> Expr:
    """Compile a unary operator."""
    kind = operand.type
    if sign == "+":
        return operand
    if sign == "~" and kind.name in INTEGERS:
        ones = program.constant({"bit": 1, "tinyint": 255}.get(kind.name, -1), kind)
        return program.call(operator.xor, [operand, ones], kind)
    if sign == "~" or kind.name not in NUMBERS or kind.name == "bit":
        raise _invalid(kind, "minus" if sign == "-" else "'~'")
    kind = types.SMALLINT if kind.name == "tinyint" else kind
    return program.call(_negation(kind), [operand], kind)


def collate(program: Program, operand: Expr, collation: Collation) -> Expr:
    """Compile COLLATE."""
    if operand.type.name not in TEXTS:
        raise SqlError(447, f"Expression type {operand.type.name} is invalid for COLLATE clause.")
    return replace(program.coerce(operand, operand.type._replace(collation=collation)), firmness=EXPLICIT)
