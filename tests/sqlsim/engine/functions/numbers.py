"""Mathematical functions."""

import math
import random
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from sqlsim.contract import Row, SqlError, SqlType, unsupported
from sqlsim.engine import convert, errors, operators, types
from sqlsim.engine.codegen import Expr, Scope
from sqlsim.engine.functions.registry import ANY, TABLE_FUNCTIONS, TEXT, builtin, special
from sqlsim.engine.types import EXACT, FLOAT, INT, Function

_SERIES_SINCE = 16
_MOST_PLACES = 50


def _same_family(name: str, function: Function, *more: SqlType, optional: int = 0) -> None:
    """Declare a function whose result has the type of its first argument."""

    def compiler(scope: Scope, arguments: list[Expr]) -> Expr:
        program, kind = scope.program, arguments[0].type
        if kind.name in ("tinyint", "smallint"):
            kind = INT
        elif kind.name not in types.NUMBERS - {"bit", "real"}:
            kind = FLOAT
        given = [program.coerce(e, t) for e, t in zip(arguments, (kind, *more), strict=False)]
        if kind.name in types.DECIMALS and name != "ABS":
            whole = name in ("FLOOR", "CEILING")
            kind = kind._replace(precision=types.MAX_PRECISION, scale=0 if whole else kind.scale)
        fit = convert.fit_number(kind)
        return program.call(lambda *values: fit(function(*values)), given, kind)

    special(name, 1 + len(more) - optional, 1 + len(more))(compiler)


def _round(value: Any, places: int, truncate: int = 0) -> Decimal:
    places = max(-_MOST_PLACES, min(places, _MOST_PLACES))
    if isinstance(value, float) and abs(value) >= 10**_MOST_PLACES:
        return Decimal(value)
    if truncate:
        return convert.truncate_decimal(Decimal(value), places)
    return EXACT.quantize(Decimal(value), Decimal(1).scaleb(-places))


def _real_valued(function: Function) -> Function:
    def checked(*values: float) -> Any:
        try:
            return function(*values)
        except (ValueError, ZeroDivisionError):
            raise SqlError(3623, "An invalid floating point operation occurred.") from None
        except OverflowError:
            raise errors.overflow("expression", "float") from None

    return checked


def _power(base: Any, exponent: float) -> Any:
    if exponent.is_integer() and 0 <= exponent < 1000 and not isinstance(base, float):
        return EXACT.power(base, int(exponent)) if exponent else 1
    return _real_valued(math.pow)(base, exponent)


_same_family("ABS", lambda value: value.copy_abs() if isinstance(value, Decimal) else abs(value))
_same_family("SIGN", lambda value: (value > 0) - (value < 0))
_same_family("FLOOR", math.floor)
_same_family("CEILING", math.ceil)
_same_family("ROUND", _round, INT, INT, optional=1)
_same_family("POWER", _power, FLOAT)
for _name in ("SQRT", "EXP", "LOG10", "SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN"):
    builtin(_name, FLOAT, FLOAT)(_real_valued(getattr(math, _name.lower())))
builtin("LOG", FLOAT, FLOAT, FLOAT, optional=1)(_real_valued(math.log))
builtin("SQUARE", FLOAT, FLOAT)(lambda value: value * value)
builtin("PI", FLOAT)(lambda: math.pi)
builtin("RAND", FLOAT, INT, optional=1, volatile=True)(
    lambda run, seed=None: run.memo.setdefault(("rand", seed), random.Random(seed).random())
)


@builtin("FORMAT", types.nvarchar(4000), types.BIGINT, TEXT)
def _format(number: int, layout: str) -> str:
    if not (match := re.fullmatch(r"[dD](\d*)|(0+)", layout)):
        raise unsupported("FORMAT other than integers with leading zeros")
    return "-" * (number < 0) + str(abs(number)).zfill(len(match[2]) if match[2] else int(match[1] or 0))


def _series(start: int, stop: int, step: int | None = None) -> Iterable[Row]:
    if step == 0:
        raise SqlError(4199, "Argument value 0 is invalid for argument 3 of generate_series function.")
    step = step or (1 if start <= stop else -1)
    return zip(range(start, stop + (1 if step > 0 else -1), step), strict=False)


def _generate_series(scope: Scope, arguments: list[Expr]) -> tuple[str, list[tuple[str, SqlType]]]:
    program = scope.program
    if program.session.profile.major < _SERIES_SINCE or len(arguments) not in (2, 3):
        raise errors.invalid_object(("GENERATE_SERIES",))
    arguments = operators.unify(program, arguments, "generate_series")
    if arguments[0].type.name not in types.INTEGER_RANGES:
        raise unsupported("GENERATE_SERIES over anything but integers")
    # Not folded to a constant, since an iterator can be read only once.
    rows = program.call(_series, [Expr(e.code, e.type, e.nullable) for e in arguments], ANY)
    return f"({rows.code} or ())", [("value", arguments[0].type)]


TABLE_FUNCTIONS["GENERATE_SERIES"] = _generate_series
