"""The benchmark's results, each held against its goal."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def goal(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:g}, {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"<= {self.at_most:g}, {'met' if self.value <= self.at_most else 'MISSED'}"
        return ""


def table(figures: Sequence[Figure]) -> str:
    """In Markdown."""
    lines = [("Figure", "Measured", "Goal")]
    for figure in figures:
        digits = 0 if figure.value >= 100 or isinstance(figure.value, int) else 2
        lines.append((figure.what, f"{figure.value:,.{digits}f} {figure.unit}", figure.goal))
    widths = [max(len(line[column]) for line in lines) for column in range(3)]
    rows = [[cell.ljust(width) for cell, width in zip(line, widths, strict=True)] for line in lines]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
