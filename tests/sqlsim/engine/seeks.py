"""Turns conditions on a primary key into ranges of its tree.

At run time a condition is a union of boxes. A box bounds each key column by a
half-open interval; the column INEXACT marks a box that needs the condition rechecked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from sqlsim.contract import Row
from sqlsim.engine.codegen import Pred, Program, rows_used
from sqlsim.engine.tree import EVERYTHING, HIGHEST, Interval, Key, Tree

Box = dict[int, Interval]
INEXACT = -1
_MAX_BOXES = 20_000
_MIRRORED = {"=": "=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_UNKNOWN: list[Box] = [{INEXACT: EVERYTHING}]


def _bounded(column: int, sign: str, value: Any) -> list[Box]:
    if sign == "IN":
        return [{column: ((choice,), (choice, HIGHEST))} for choice in value if choice is not None]
    if value is None:
        return []
    before, after = (value,), (value, HIGHEST)
    low = after if sign == ">" else before if sign in ("=", ">=") else ()
    high = before if sign == "<" else after if sign in ("=", "<=") else (HIGHEST,)
    return [{column: (low, high)}]


def _either(*unions: list[Box]) -> list[Box]:
    return [box for union in unions for box in union]


def _overlap(first: Box, second: Box) -> Box | None:
    box = first | second
    for column in first.keys() & second.keys():
        low, high = max(first[column][0], second[column][0]), min(first[column][1], second[column][1])
        if low >= high:
            return None
        box[column] = low, high
    return box


def _both(boxes: list[Box], *unions: list[Box]) -> list[Box]:
    for union in unions:
        others = _UNKNOWN if len(boxes) * len(union) > _MAX_BOXES and boxes[1:] and union[1:] else union
        boxes = [box for a in boxes for b in others if (box := _overlap(a, b)) is not None]
    return boxes


_COMBINERS: dict[str, Callable[..., list[Box]]] = {"AND": _both, "OR": _either}


def intervals(boxes: list[Box]) -> tuple[list[Interval], bool]:
    """Return ordered, disjoint key intervals, and whether they hold only matching rows."""
    spans, exact = [], True
    for box in boxes:
        prefix: Key = ()
        while len(prefix) in box and box[len(prefix)][1] == (*box[len(prefix)][0], HIGHEST):
            prefix += box[len(prefix)][0]
        low, high = box.get(len(prefix), EVERYTHING)
        exact = exact and all(0 <= column <= len(prefix) for column in box)
        spans.append((prefix + low, prefix + high))
    merged: list[Interval] = []
    for low, high in sorted(spans, key=itemgetter(0)):
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged, exact


def seek(tree: Tree, boxes: list[Box], test: Callable[[Row], Any], reverse: bool) -> Iterator[Row]:
    """Yield the rows that pass the condition which the boxes came from."""
    spans, exact = intervals(boxes)
    rows = tree.scan(spans, reverse)
    return rows if exact else filter(test, rows)


def sides(pred: Pred, own: set[int]) -> tuple[str, str, str] | None:
    """Read a comparison as: code on the own rows, operator, code free of them."""
    if pred.operator in _MIRRORED or pred.operator == "IN":
        left, right = (bool(rows_used(side) & own) for side in (pred.left, pred.right))
        if left and not right:
            return pred.left, pred.operator, pred.right
        if right and not left and pred.operator != "IN":
            return pred.right, _MIRRORED[pred.operator], pred.left
    return None


class KeyMatcher:
    """Matches conditions against the key columns of one source."""

    def __init__(self, program: Program, keys: Sequence[str], own: set[int]) -> None:
        self._program = program
        self._keys = list(keys)
        self._own = own

    def touches(self, pred: Pred, keys: Sequence[str] | None = None) -> bool:
        """Tell whether a condition bounds one of the key's columns anywhere."""
        if pred.parts:
            return any(self.touches(part, keys) for part in pred.parts)
        found = sides(pred, self._own)
        return found is not None and found[0] in (keys or self._keys)

    def leads(self, preds: Iterable[Pred]) -> list[Pred]:
        """Return the conditions that bound the first column of the key."""
        return [pred for pred in preds if self._keys and self.touches(pred, self._keys[:1])]

    def boxes(self, pred: Pred) -> str:
        """Return the code of a condition's boxes."""
        program = self._program
        if pred.parts:
            return program.invoke(_COMBINERS[pred.operator], *map(self.boxes, pred.parts))
        found = sides(pred, self._own)
        if found and found[0] in self._keys:
            return program.invoke(_bounded, str(self._keys.index(found[0])), program.bind(found[1]), found[2])
        if not rows_used(pred.code) & self._own:
            return f"([{{}}] if {pred.code} else [])"
        return program.bind(_UNKNOWN)
