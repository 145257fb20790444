"""Compiles search conditions. NOT is pushed inwards, so unknown is simply falsy."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from sqlsim.contract import MAX, Collation, Row, SqlError
from sqlsim.engine import collations, convert, expressions, operators, types
from sqlsim.engine.codegen import UNKNOWN, Expr, Pred, Program, Scope, is_simple, rows_used, tuple_code
from sqlsim.tsql import ast

_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_PYTHON: dict[str, tuple[str, types.Function]] = {
    "=": ("==", operator.eq),
    "<>": ("!=", operator.ne),
    "<": ("<", operator.lt),
    "<=": ("<=", operator.le),
    ">": (">", operator.gt),
    ">=": (">=", operator.ge),
}


def combine(word: str, parts: list[Pred]) -> Pred:
    """Join conditions by AND or OR."""
    return Pred("(" + f" {word.lower()} ".join(part.code for part in parts) + ")", word, parts=parts)


def condition(scope: Scope, node: ast.Node, *, negated: bool = False) -> Pred:
    """Compile a condition, or its negation."""
    program = scope.program
    match node:
        case ast.Not():
            return condition(scope, node.operand, negated=not negated)
        case ast.Logical():
            word = "AND" if (node.operator == "AND") != negated else "OR"
            return combine(word, [condition(scope, part, negated=negated) for part in node.operands])
        case ast.Compare():
            left, right = expressions.scalar(scope, node.left), expressions.scalar(scope, node.right)
            return compare(program, _OPPOSITE[node.operator] if negated else node.operator, left, right)
        case ast.IsNull():
            operand = expressions.scalar(scope, node.operand)
            if operand.value is not UNKNOWN:
                return Pred(str((operand.value is None) != negated))
            return Pred(f"({operand.code} is {'not ' * negated}None)")
        case ast.In():
            return _membership(scope, node, negated=negated)
        case ast.Like():
            return _like(scope, node, negated=negated)
        case ast.Exists():
            rows, _, correlated = expressions.subquery(scope, node.query)
            code = program.invoke(_exists, rows)
            return Pred(f"({'not ' * negated}{code if correlated else program.once(code)})")
    raise SqlError(
        4145, "An expression of non-boolean type specified in a context where a condition is expected.", 15
    )


def _exists(rows: Iterable[Row]) -> bool:
    return next(iter(rows), None) is not None


def _hoisted(program: Program, expr: Expr) -> Expr:
    """Evaluate a converted variable once instead of for each row."""
    if is_simple(expr.code) or rows_used(expr.code) or program.volatile:
        return expr
    return replace(expr, code=program.once(expr.code))


def compare(program: Program, sign: str, left: Expr, right: Expr) -> Pred:
    """Compile a comparison."""
    left, right = (_hoisted(program, side) for side in operators.comparable(program, [left, right]))
    symbol, function = _PYTHON[sign]
    optional = [side.code for side in (left, right) if side.nullable]
    if "None" in optional:
        return Pred("False")
    if sign == "=" and not optional[1:]:
        code = f"({left.code} == {right.code})"
    elif all(map(is_simple, optional)):
        guards = "".join(f"{side} is not None and " for side in optional)
        code = f"({guards}{left.code} {symbol} {right.code})"
    else:
        code = program.call(function, [left, right], types.BIT).code
    return Pred(code, sign, left.code, right.code)


def _is_in(value: Any, choices: frozenset[Any]) -> bool:
    return value is not None and value in choices


def _is_not_in(value: Any, choices: frozenset[Any]) -> bool:
    return not choices or (value is not None and value not in choices and None not in choices)


def _membership(scope: Scope, node: ast.In, *, negated: bool) -> Pred:
    program = scope.program
    operand = expressions.scalar(scope, node.operand)
    if isinstance(node.choices, ast.Query):
        rows, column, correlated = expressions.single_column(scope, node.choices)
        row = program.new_row()
        operand, choice = operators.comparable(program, [operand, replace(column, code=f"{row}[0]")])
        choices = f"frozenset({choice.code} for {row} in {rows})"
    else:
        listed = [expressions.scalar(scope, choice) for choice in node.choices]
        operand, *listed = operators.comparable(program, [operand, *listed])
        choices = f"frozenset({tuple_code(choice.code for choice in listed)})"
        correlated = bool(rows_used(choices))
        if all(choice.value is not UNKNOWN for choice in listed):
            choices = program.bind(frozenset(choice.value for choice in listed))
    if not correlated and not is_simple(choices):
        choices = program.once(choices)
    code = program.invoke(_is_not_in if negated else _is_in, operand.code, choices)
    return Pred(code) if negated else Pred(code, "IN", operand.code, choices)


def _character_class(members: str, collation: Collation) -> str:
    negated = members.startswith("^")
    members = members[negated:]
    key = collations.sort_key(collation, wide=True)
    listed = set(re.sub(".-.", "", members, flags=re.DOTALL))
    for low, high in re.findall("(.)-(.)", members, flags=re.DOTALL):
        bounds: list[Any] = [key(low), key(high)]
        candidates = {*range(0x250), *range(ord(low), ord(high) + 1)}
        listed.update(chr(code) for code in candidates if bounds[0] <= key(chr(code)) <= bounds[1])
    if not listed:
        return "." if negated else "(?!)"
    return f"[{'^' * negated}{re.escape(''.join(sorted(listed)))}]"


@lru_cache(maxsize=512)
def like_pattern(pattern: str, escape: str, collation: Collation) -> str:
    """Translate a LIKE pattern to a regular expression over folded text."""
    fold = collations.folder(collation)
    escaped = f"{re.escape(escape)}(.)" if escape else "((?!))"

    def translate(match: re.Match[str]) -> str:
        if match[1] is not None:
            return re.escape(fold(match[1]))
        if match[2] is not None:
            return _character_class(fold(match[2]), collation)
        return {"%": ".*", "_": ".", "[": "(?!)"}.get(match[0]) or re.escape(fold(match[0]))

    return "(?s)" + re.sub(
        rf"(?s){escaped}|\[([^\]]*)\]|%+|.", translate, re.sub("%+", "%", pattern) if not escape else pattern
    )


@cache
def _matcher(collation: Collation, wide: bool, negated: bool) -> types.Function:
    fold = collations.folder(collation)

    def matches(text: str, pattern: str, escape: str = "") -> bool:
        # Trailing spaces of the value count only under the Unicode rules.
        expression = like_pattern(pattern, escape, collation) + ("" if wide else " *")
        return bool(re.fullmatch(expression, fold(text))) != negated

    return matches


def _like(scope: Scope, node: ast.Like, *, negated: bool) -> Pred:
    program = scope.program
    operands = [expressions.scalar(scope, part) for part in (node.operand, node.pattern, node.escape) if part]
    collation, _ = operators.resolve_collation(operands, "like")
    wide = any(operand.type.name in types.WIDE for operand in operands)
    kind = types.nvarchar(MAX, collation) if wide else types.varchar(MAX, collation)
    for operand in operands:
        convert.implicit(operand.type, kind)
    texts = [program.coerce(operand, kind) for operand in operands]
    return Pred(program.call(_matcher(collation, wide, negated), texts, types.BIT).code)
