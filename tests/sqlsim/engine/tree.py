"""Immutable sorted row storage. A change makes a new tree that shares most pages.

A snapshot is therefore just a reference, and queries need no lock.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, Generic, TypeVar

from sqlsim.contract import Row

T = TypeVar("T")
Key = tuple[Any, ...]
Interval = tuple[Key, Key]
Writes = Mapping[Key, Row | None]
PAGE_ROWS = 1024
_FEW = 32


class _Highest:
    """Sorts after every value, so that (k, HIGHEST) follows all keys starting with k."""

    def __lt__(self, other: object) -> bool:
        return False

    def __le__(self, other: object) -> bool:
        return other is self

    def __gt__(self, other: object) -> bool:
        return other is not self

    def __ge__(self, other: object) -> bool:
        return True


HIGHEST = _Highest()
EVERYTHING: Interval = ((), (HIGHEST,))


class Page:
    """Rows in key order; ``cache`` holds whatever was derived from them."""

    __slots__ = ("cache", "keys", "rows")

    def __init__(self, keys: list[Key], rows: list[Row]) -> None:
        self.keys = keys
        self.rows = rows
        self.cache: dict[Any, Any] = {}

    def changed(self, keys: list[Key], writes: Writes) -> list[Page]:
        """Return the pages that replace this one after writing those keys."""
        if len(keys) > _FEW:
            merged: dict[Key, Any] = dict(zip(self.keys, self.rows, strict=True))
            merged.update((key, writes[key]) for key in keys)
            new_keys = sorted(key for key, row in merged.items() if row is not None)
            new_rows = [merged[key] for key in new_keys]
        else:
            new_keys, new_rows = self.keys.copy(), self.rows.copy()
            for key in keys:
                start = bisect_left(new_keys, key)
                stop = start + (new_keys[start : start + 1] == [key])
                row = writes[key]
                new_keys[start:stop] = [] if row is None else [key]
                new_rows[start:stop] = [] if row is None else [row]
        size = PAGE_ROWS if len(new_keys) > 2 * PAGE_ROWS else 2 * PAGE_ROWS
        return [Page(new_keys[i : i + size], new_rows[i : i + size]) for i in range(0, len(new_keys), size)]


class Tree:
    """A two-level tree of pages."""

    def __init__(self, pages: Sequence[Page] = (), firsts: Sequence[Key] = (), count: int = 0) -> None:
        self.pages = pages
        self.firsts = firsts
        self.count = count

    def __deepcopy__(self, memo: object) -> Tree:
        return self

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(page.rows for page in self.pages)

    def items(self) -> Iterator[tuple[Key, Row]]:
        """Yield keys with their rows."""
        return chain.from_iterable(zip(page.keys, page.rows, strict=True) for page in self.pages)

    def get(self, key: Key) -> Row | None:
        """Return the row with that key."""
        number = bisect_right(self.firsts, key)
        if not number:
            return None
        page = self.pages[number - 1]
        index = bisect_right(page.keys, key) - 1
        return page.rows[index] if page.keys[index] == key else None

    def find(self, key: Key) -> tuple[Row, ...]:
        """Return the row with that key as a result of one row, or none."""
        row = None if None in key else self.get(key)
        return () if row is None else (row,)

    def slices(self, intervals: Iterable[Interval]) -> Iterator[tuple[Page, int, int]]:
        """Yield the parts of pages inside ordered half-open intervals."""
        for low, high in intervals:
            first = max(bisect_right(self.firsts, low) - 1, 0)
            for number in range(first, bisect_left(self.firsts, high)):
                page = self.pages[number]
                start, stop = bisect_left(page.keys, low), bisect_left(page.keys, high)
                if start < stop:
                    yield page, start, stop

    def scan(self, intervals: Sequence[Interval] = (EVERYTHING,), reverse: bool = False) -> Iterator[Row]:
        """Yield the rows inside the intervals."""
        if reverse:
            parts = reversed(list(self.slices(intervals)))
            return chain.from_iterable(reversed(page.rows[a:b]) for page, a, b in parts)
        return chain.from_iterable(page.rows[a:b] for page, a, b in self.slices(intervals))

    def apply(self, writes: Writes) -> Tree:
        """Return a tree with these rows stored, or removed where they are None."""
        keys = sorted(writes)
        pages = list(self.pages) or [Page([], [])] * bool(keys)
        firsts, count = list(self.firsts), self.count
        stop = len(keys)
        while stop:
            number = max(bisect_right(self.firsts, keys[stop - 1]) - 1, 0)
            start = bisect_left(keys, self.firsts[number], 0, stop) if number else 0
            fresh = pages[number].changed(keys[start:stop], writes)
            count += sum(len(page.keys) for page in fresh) - len(pages[number].keys)
            pages[number : number + 1] = fresh
            firsts[number : number + 1] = [page.keys[0] for page in fresh]
            stop = start
        return Tree(pages, firsts, count)


class Versioned(Generic[T]):
    """A value with as much of its history as open snapshots need."""

    def __init__(self, value: T) -> None:
        self.latest = value
        self._history: list[tuple[int, T]] = [(0, value)]

    def __deepcopy__(self, memo: object) -> Versioned[T]:
        return Versioned(self.latest)

    def at(self, snapshot: int | None) -> T:
        """Return the value as of a commit number, or the latest for None."""
        if snapshot is None:
            return self.latest
        history = self._history
        return history[max(bisect_right(history, snapshot, key=lambda entry: entry[0]) - 1, 0)][1]

    def set(self, value: T, commit: int, snapshots: Sequence[int]) -> None:
        """Record the value of a commit, keeping older ones only for these snapshots."""
        history = [*self._history, (commit, value)]
        self._history = [
            entry
            for entry, following in pairwise(history)
            if any(entry[0] <= snapshot < following[0] for snapshot in snapshots)
        ] + history[-1:]
        self.latest = value
