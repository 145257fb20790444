"""The source tree keeps to docs/architecture.md, and the docs to the source tree."""

import re
from collections import Counter, defaultdict

import mutants
from harness import TOP

SOURCES = [path for folder in ("src", "ui") for path in sorted((TOP / folder).rglob("*.[ch]"))]
FINDINGS_TABLE = TOP / "src/common/finding_kinds.h"
FINDINGS = dict(re.findall(r'^KIND\((\w+), "(.+?)"', FINDINGS_TABLE.read_text(), re.M))
CONFINED = {
    "sybdb.h": "src/db/tds",
    "sybfront.h": "src/db/tds",
    "mysql.h": "src/db/mysql",
    "gnutls/gnutls.h": "src/db/tds",
    "gnutls/x509.h": "src/db/tds",
    "libconfig.h": "src/config",
    "curses.h": "ui",
    "histedit.h": "ui",
}


def includes_of(path):
    return re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.M)


def test_each_library_stays_in_its_folder():
    assert not [
        f"{path.relative_to(TOP)} includes {header}"
        for path in SOURCES
        for header in includes_of(path)
        if not path.is_relative_to(TOP / CONFINED.get(header, ""))
    ]


def test_no_folder_has_more_than_twenty_modules():
    modules = Counter(module.parent for module in {path.with_suffix("") for path in SOURCES})
    assert max(modules.values()) <= 20, modules.most_common(1)


def modules_in_circles():
    includes = defaultdict(set)
    for path in SOURCES:
        module = str(path.relative_to(TOP).with_suffix("")).removeprefix("src/")
        includes[module] |= set(re.findall(r'^#include "(.+)\.h"', path.read_text(), re.M)) - {module}

    def reachable(module):
        found, pending = set(), [module]
        while pending:
            new = includes.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    return {module for module in includes if module in reachable(module)}


def test_no_further_modules_include_each_other_in_a_circle():
    assert modules_in_circles() == set((TOP / "tests/e2e/circular_modules.txt").read_text().split())


def test_every_finding_is_made_somewhere_and_no_code_reads_an_id():
    code = "".join(path.read_text() for path in SOURCES)
    assert not [name for name in FINDINGS if not re.search(rf"\bFINDING_{name}\b", code)]
    elsewhere = "".join(path.read_text() for path in SOURCES if path != FINDINGS_TABLE)
    assert not re.findall(r"\b\w*(?:str|match)\w*(?<!printf)(?<!strdup)\([^;()]*->id\b", elsewhere)


def test_every_finding_has_one_troubleshooting_entry():
    in_code = set(FINDINGS.values())
    first_cells = re.findall(r"^\| (`.+?) \|", (TOP / "docs/troubleshooting.md").read_text(), re.M)
    entries = [name for cell in first_cells for name in re.findall(r"`(.+?)`", cell)]
    assert not in_code - set(entries), "these ids need an entry in docs/troubleshooting.md"
    assert not set(entries) - in_code, "these entries have no id in the code"
    assert not {name for name in entries if entries.count(name) > 1}, "these ids have several entries"


def test_every_mutant_fits_the_code():
    assert not {each.name: reason for each in mutants.load() if (reason := mutants.stale_reason(each))}
