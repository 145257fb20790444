"""A JSON line for each piece of T-SQL that a client sends."""

import json
import re
import threading
import time
from pathlib import Path

MASK = "********"
# Comments and quoted names are matched only so that an apostrophe in them starts no string.
_LEXEME = re.compile(
    r"""--[^\n]* | /\*.*?\*/ | \[(?:[^]]|]])*+] | "[^"]*"
      | (?P<key>PASSWORD\s*=\s*N?)? '(?P<text>(?:[^']|'')*+)'""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def _mask(found: re.Match[str]) -> str:
    if found["text"] is None:
        return found[0]
    if found["key"]:
        return f"{found['key']}'{MASK}'"
    return "'" + mask_passwords(found["text"].replace("''", "'")).replace("'", "''") + "'"


def mask_passwords(sql: str) -> str:
    """Also masks inside dynamic SQL. The result parses whenever the input does."""
    return _LEXEME.sub(_mask, sql) if "password" in sql.lower() else sql


class StatementLog:
    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._lock = threading.Lock()

    def record(self, sql: str, **context: object) -> None:
        line = json.dumps({**context, "time": round(time.time(), 4), "sql": mask_passwords(sql)}) + "\n"
        with self._lock:
            self._file.write(line.encode())
