"""Names with control characters reach no output raw, and what is printed still acts on the real object."""

import re
import shlex
import textwrap
import unicodedata

import pytest

from harness.scripts import run_script
from labkit.clients import backtick, bracket

pytestmark = pytest.mark.target

ODD = "a\x1b[2J\x7f\x9b\u202e\u200f'`]\\\nGO\n:b"


def harmless(done):
    assert not [c for c in done.output if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")], done.output
    assert not re.search(r"(?m)^\s*:b", done.output), done.output
    return done.stdout


def printed_fix(text, heading):
    return textwrap.dedent(re.findall(rf"{heading}:\n((?:    .*\n)+)", text)[-1])


@pytest.mark.pipeline(tracking=False, snapshot=False, login=False)
def test_setup_and_teardown(pipeline):
    def tracked():
        return pipeline.source.column("SELECT OBJECT_NAME(object_id) FROM sys.change_tracking_tables")

    def as_admin(*arguments):
        return harmless(pipeline.ctsync(*arguments, env=pipeline.admin_env))

    pipeline.source.execute(f"CREATE TABLE dbo.{bracket(ODD)} (id int PRIMARY KEY)")
    pipeline.configure(include=["dbo.*"])
    assert "is left out" in as_admin("setup", "--sqlproj")
    run_script(pipeline.source, as_admin("setup"), pipeline.source_account.password)
    assert tracked() == [ODD]
    run_script(pipeline.source, as_admin("teardown"))
    assert tracked() == []
    as_admin("setup", "--apply")
    assert tracked() == [ODD]
    as_admin("teardown", "--apply")


def test_printed_fixes(pipeline):
    table, column = f"dbo.{bracket(ODD)}", bracket(ODD)
    log, metrics = pipeline.folder / "events.log", pipeline.folder / "ctsync.prom"
    pipeline.create_table(table, f"id int PRIMARY KEY, {column} int", "(1, 2)", grant=False, target="t")
    pipeline.configure(log_file=log, metrics_file=metrics)
    run_script(pipeline.source, printed_fix(harmless(pipeline.ctsync("check", expect=1)), "SQL Server"))

    pipeline.target.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.target.execute("INSERT INTO t VALUES (1)")
    harmless(pipeline.run_once(expect=1))
    for statement in printed_fix(harmless(pipeline.ctsync("check", expect=1)), "MySQL").split(";\n")[:-1]:
        pipeline.target.execute(statement)

    command = printed_fix(harmless(pipeline.ctsync("check", expect=1)), "command")
    harmless(pipeline.ctsync(*shlex.split(command)[1:], with_file=False))
    harmless(pipeline.run_once())
    assert pipeline.target.column(f"SELECT {backtick(ODD)} FROM t") == [2]

    status = pipeline.ctsync("status", "--json", expect=1)
    harmless(status)
    assert status.json["entities"][0]["name"] == table
    harmless(pipeline.ctsync("status", expect=1))
    for file in log, metrics:
        assert "a\\" in file.read_text()
        assert file.read_text().replace("\n", "").isprintable()
