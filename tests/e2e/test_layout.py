"""The source tree keeps to docs/architecture.md, and the docs to the source tree."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
SOURCES = [path for folder in ("src", "ui") for path in sorted((TOP / folder).rglob("*.[ch]"))]
LAYERS = ["config", "model", "target", "source", "checks", "engine", "control", "cli", "ui"]
CONFINED = {
    "sybdb.h": "source",
    "sybfront.h": "source",
    "mysql.h": "target",
    "libconfig.h": "config",
    "curses.h": "ui",
    "histedit.h": "ui",
}


def layer_of(path):
    parts = path.relative_to(TOP).parts
    return parts[1] if parts[0] == "src" else parts[0]


def test_includes_point_down():
    faults = []
    for path in SOURCES:
        own = layer_of(path)
        for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.M):
            layer = header.split("/")[0]
            upward = layer in LAYERS and LAYERS.index(layer) > LAYERS.index(own) and header != "ui/ui.h"
            if upward or CONFINED.get(header, own) != own:
                faults.append(f"{path.relative_to(TOP)} includes {header}")
    assert not faults


def test_every_file_with_messages_is_offered_for_translation():
    marked = {str(p.relative_to(TOP)) for p in SOURCES if re.search(r"\b(N?C?_|ngettext)\(", p.read_text())}
    assert marked == set((TOP / "po/POTFILES.in").read_text().split())
