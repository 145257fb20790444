"""Dynamic data masking: what a login without UNMASK gets in place of a value."""

import random
import re
from typing import Any

from sqlsim.contract import MAX, SqlType
from sqlsim.engine import convert, types
from sqlsim.engine.codegen import Expr, Program

_PARTIAL = re.compile(r'partial\(\s*(\d+)\s*,\s*"(.*)"\s*,\s*(\d+)\s*\)', re.IGNORECASE)
_RANDOM = re.compile(r"random\(\s*(-?\d+)\s*,\s*(-?\d+)\s*\)", re.IGNORECASE)


def _fake_text(mask: str, text: str) -> str:
    if mask.lower() == "email()":
        return text[:1] + "XXX@XXXX.com"
    if partial := _PARTIAL.fullmatch(mask):
        head, tail = int(partial[1]), int(partial[3])
        return partial[2] if len(text) <= head + tail else text[:head] + partial[2] + text[len(text) - tail :]
    return "xxxx"


def _fake(mask: str, kind: SqlType, value: Any) -> Any:
    if kind.name in types.TEXTS:
        return convert.converter(types.nvarchar(MAX), kind)(_fake_text(mask, value))
    if kind.name in types.NUMBERS or kind == types.VARIANT:
        bounds = _RANDOM.fullmatch(mask)
        return convert.converter(types.BIGINT, kind)(
            random.randint(int(bounds[1]), int(bounds[2])) if bounds else 0
        )
    texts = {"xml": "<masked/>", "json": '{"masked":true}', "hierarchyid": "/", "geometry": "POINT EMPTY"}
    if kind.name in types.TEMPORALS or kind.name in texts or kind.name == "geography":
        text = "" if kind.name in types.TEMPORALS else texts.get(kind.name, texts["geometry"])
        return convert.converter(types.NVARCHAR_MAX, kind)(text)
    return convert.converter(types.VARBINARY_MAX, kind)(b"\0" if kind == types.GUID else b"0")


def masked(program: Program, expr: Expr) -> Expr:
    """Return what leaves the query for an expression that may be masked."""
    if not expr.mask:
        return expr
    mask, kind = expr.mask, expr.type
    return program.call(lambda value: _fake(mask, kind, value), [expr], kind)
