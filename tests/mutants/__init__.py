"""The safety guards, each with an edit that disables it and the tests that then have to fail."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Mutant:
    topic: str
    name: str
    file: str
    find: str
    replace: str
    tests: list[str]  # pytest's node ids, or unit programs such as tests/unit/test_config

    @property
    def pattern(self) -> re.Pattern[str]:
        """Matches the text however clang-format has wrapped it."""
        return re.compile(r"\s*".join(map(re.escape, re.findall(r"\w+|\S", self.find))))


def load() -> list[Mutant]:
    return [
        Mutant(path.stem, **entry)
        for path in sorted(Path(__file__).parent.glob("*.toml"))
        for entry in tomllib.loads(path.read_text())["mutant"]
    ]


def is_unit_program(test: str) -> bool:
    return test.startswith("tests/unit/")


def stale_reason(mutant: Mutant) -> str | None:
    """Why it no longer fits the code or the tests."""
    source = TOP / mutant.file
    count = len(mutant.pattern.findall(source.read_text())) if source.exists() else 0
    if count != 1:
        return f"its text occurs {count} times in {mutant.file}"
    for test in mutant.tests:
        file, _, function = test.partition("::")
        path = TOP / (f"{file}.c" if is_unit_program(test) else file)
        if not path.exists() or (function and f"def {function.partition('[')[0]}(" not in path.read_text()):
            return f"there is no test {test}"
    return None if mutant.tests else "it names no test"
