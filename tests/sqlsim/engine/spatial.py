"""geometry and geography: well-known text and binary, and the [MS-SSCLRT] form.

Curves and FULLGLOBE are not known. Points are (x, y, z, m); for geography x is
the longitude, although the stored form has the latitude first.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from sqlsim.engine.errors import clr_error

WGS84 = 4326
NAMES = (
    *("", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"),
    "GeometryCollection",
)
POINT, LINE, POLYGON, COLLECTION = 1, 2, 3, 7
_HAS_Z, _HAS_M, _VALID, _ONE_POINT, _ONE_SEGMENT = 1, 2, 4, 8, 16
_MAX_LATITUDE = 90
Point = tuple[float, ...]


@dataclass
class Shape:
    """A shape has figures (runs of points) or, if it is a collection, children."""

    kind: int
    figures: list[list[Point]] = field(default_factory=list)
    children: list[Shape] = field(default_factory=list)

    def points(self) -> Iterator[Point]:
        """Yield every point in order."""
        for figure in self.figures:
            yield from figure
        for child in self.children:
            yield from child.points()

    def has(self, axis: int) -> bool:
        """Tell whether any point has a Z (axis 2) or an M (axis 3)."""
        return any(not math.isnan(point[axis]) for point in self.points())


class _TextReader:
    def __init__(self, text: str) -> None:
        self.tokens = re.findall(r"[(),]|[^\s(),]+", text.upper())[::-1]

    def accept(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def listed(self, item: Any) -> list[Any]:
        if not self.accept("("):
            raise ValueError
        items = [item()]
        while self.accept(","):
            items.append(item())
        if not self.accept(")"):
            raise ValueError
        return items

    def point(self) -> Point:
        numbers = []
        while self.tokens[-1] not in ",)":
            numbers.append(float(self.tokens.pop().replace("NULL", "nan")))
        x, y, *rest = numbers
        return (x, y, *rest, math.nan, math.nan)[:4]

    def tagged(self) -> Shape:
        return self.shape([name.upper() for name in NAMES].index(self.tokens.pop()))

    def shape(self, kind: int) -> Shape:
        if self.accept("EMPTY"):
            return Shape(kind)
        if kind == POINT and self.tokens[-1] != "(":
            return Shape(kind, [[self.point()]])
        if kind < POLYGON:
            return Shape(kind, [self.listed(self.point)])
        if kind == POLYGON:
            return Shape(kind, self.listed(lambda: self.listed(self.point)))
        member = self.tagged if kind == COLLECTION else lambda: self.shape(kind - POLYGON)
        return Shape(kind, children=self.listed(member))


def from_text(text: str, srid: int, *, geodetic: bool) -> bytes:
    """Build a value from well-known text."""
    reader = _TextReader(text)
    try:
        shape = reader.tagged()
    except (ValueError, IndexError):
        shape = None
    if shape is None or reader.tokens:
        name = "geography" if geodetic else "geometry"
        raise clr_error(name, "24114: The well-known text (WKT) input is not valid.")
    return store(shape, srid, geodetic=geodetic)


def _read(stream: BytesIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _read_binary(stream: BytesIO) -> Shape:
    order = "<" if _read(stream, "B")[0] else ">"
    extra, kind = divmod(_read(stream, order + "I")[0], 1000)

    def count() -> range:
        return range(_read(stream, order + "I")[0])

    def point() -> Point:
        present = (True, True, extra & _HAS_Z, extra & _HAS_M)
        return tuple(_read(stream, order + "d")[0] if axis else math.nan for axis in present)

    if kind == POINT:
        return Shape(kind, [[point()]])
    if kind == LINE:
        return Shape(kind, [[point() for _ in count()]])
    if kind == POLYGON:
        return Shape(kind, [[point() for _ in count()] for _ in count()])
    return Shape(kind, children=[_read_binary(stream) for _ in count()])


def from_binary(data: bytes, srid: int, *, geodetic: bool) -> bytes:
    """Build a value from well-known binary."""
    try:
        return store(_read_binary(BytesIO(data)), srid, geodetic=geodetic)
    except struct.error:
        name = "geography" if geodetic else "geometry"
        raise clr_error(name, "24115: The well-known binary (WKB) input is not valid.") from None


def _layout_tables(root: Shape) -> bytes:
    figures: list[bytes] = []
    shapes: list[bytes] = []
    points = 0

    def visit(shape: Shape, parent: int) -> None:
        nonlocal points
        own = len(shapes)
        first = len(figures) if any(shape.points()) else -1
        shapes.append(struct.pack("<iiB", parent, first, shape.kind))
        for index, figure in enumerate(shape.figures):
            role = (0 if index else 2) if shape.kind == POLYGON else 1
            figures.append(struct.pack("<Bi", role, points))
            points += len(figure)
        for child in shape.children:
            visit(child, own)

    visit(root, -1)
    return b"".join(struct.pack("<i", len(table)) + b"".join(table) for table in (figures, shapes))


def store(shape: Shape, srid: int, *, geodetic: bool) -> bytes:
    """Serialise a shape."""
    points = list(shape.points())
    if geodetic and any(abs(point[1]) > _MAX_LATITUDE for point in points):
        raise clr_error("geography", "24201: Latitude values must be between -90 and 90 degrees.")
    flags = _VALID | _HAS_Z * shape.has(2) | _HAS_M * shape.has(3)
    body = b"".join(struct.pack("<2d", *(p[1::-1] if geodetic else p[:2])) for p in points)
    for axis in (2, 3):
        if shape.has(axis):
            body += b"".join(struct.pack("<d", point[axis]) for point in points)
    if shape.kind in (POINT, LINE) and len(points) == shape.kind:
        flags |= _ONE_POINT if shape.kind == POINT else _ONE_SEGMENT
    else:
        body = struct.pack("<i", len(points)) + body + _layout_tables(shape)
    return struct.pack("<iBB", srid, 1, flags) + body


def load(data: bytes, *, geodetic: bool) -> Shape:
    """Invert ``store``."""
    stream = BytesIO(data)
    flags = _read(stream, "<iBB")[2]
    short = POINT if flags & _ONE_POINT else LINE if flags & _ONE_SEGMENT else 0
    count = short or _read(stream, "<i")[0]
    pairs = [_read(stream, "<2d")[:: -1 if geodetic else 1] for _ in range(count)]
    zs, ms = (
        _read(stream, f"<{count}d") if flags & flag else [math.nan] * count for flag in (_HAS_Z, _HAS_M)
    )
    points = [(*pair, z, m) for pair, z, m in zip(pairs, zs, ms, strict=True)]
    if short:
        return Shape(short, [points])
    starts = [_read(stream, "<Bi")[1] for _ in range(_read(stream, "<i")[0])]
    figures = [points[a:b] for a, b in zip(starts, [*starts[1:], count], strict=False)]
    records = [_read(stream, "<iiB") for _ in range(_read(stream, "<i")[0])]
    shapes = [Shape(kind) for _, _, kind in records]
    for shape, (parent, first, kind) in reversed(list(zip(shapes, records, strict=True))):
        if kind <= POLYGON and first >= 0:
            shape.figures, figures = figures[first:], figures[:first]
        if parent >= 0:
            shapes[parent].children.insert(0, shape)
    return shapes[0]


def to_text(shape: Shape, *, zm: bool, tagged: bool = True) -> str:
    """Write well-known text, with or without Z and M."""

    def point(numbers: Point) -> str:
        words = [repr(n).removesuffix(".0").upper() for n in numbers[: 4 if zm else 2]]
        return re.sub("( NAN)+$", "", " ".join(words)).replace("NAN", "NULL")

    parts = [", ".join(map(point, figure)) for figure in shape.figures]
    if shape.kind == POLYGON:
        parts = [f"({part})" for part in parts]
    parts += [to_text(c, zm=zm, tagged=shape.kind == COLLECTION) for c in shape.children]
    body = f"({', '.join(parts)})" if parts else "EMPTY"
    return f"{NAMES[shape.kind].upper()} {body}" if tagged else body


def to_binary(root: Shape, *, zm: bool) -> bytes:
    """Write well-known binary, with or without Z and M."""
    axes = [0, 1, *(axis for axis in (2, 3) if zm and root.has(axis))]
    extra = 1000 * sum(axis - 1 for axis in axes[2:])

    def counted(items: list[bytes]) -> bytes:
        return struct.pack("<I", len(items)) + b"".join(items)

    def write(shape: Shape) -> bytes:
        runs = [
            [struct.pack(f"<{len(axes)}d", *(point[axis] for axis in axes)) for point in figure]
            for figure in shape.figures
        ]
        kind = shape.kind
        if kind == POINT and runs:
            body = runs[0][0]
        elif kind == POINT:
            # The format has no empty point; an empty MultiPoint stands in.
            kind, body = POINT + POLYGON, counted([])
        elif kind == LINE:
            body = counted(runs[0] if runs else [])
        else:
            body = counted([*map(counted, runs), *map(write, shape.children)])
        return struct.pack("<BI", 1, kind + extra) + body

    return write(root)
