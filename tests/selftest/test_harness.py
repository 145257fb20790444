"""The harness notices what it is there to notice."""

import re
import subprocess

import pytest

from harness import config
from harness.sandbox import Sandbox
from harness.terminal import Terminal
from harness.waiting import wait_until
from labkit.clients import SourceError

# The source's type and value, then the target's type, an equal value and one that is nearly so.
COLUMNS = [
    ("nvarchar(9)", "N'é '", "varchar(9) CHARSET utf8mb4", "'é '", "'é'"),
    ("varchar(9)", "''", "varchar(9)", "''", "NULL"),
    ("char(3)", "'a'", "char(3)", "'a'", "'A'"),
    ("bit", "1", "tinyint", "1", "0"),
    ("real", "16777216", "float", "16777216", "16777218"),
    ("money", "1.0001", "decimal(19,4)", "1.0001", "1"),
    ("time(6)", "'01:02:03.000004'", "time(6)", "'01:02:03.000004'", "'01:02:03'"),
    (
        "datetime",
        "'2031-03-01T01:02:03.007'",
        "datetime(3)",
        "'2031-03-01 01:02:03.007'",
        "'2031-03-01 01:02:03.006'",
    ),
    (
        "datetimeoffset(0)",
        "'2031-03-01 01:30 +05:45'",
        "datetime",
        "'2031-02-28 19:45'",
        "'2031-03-01 01:30'",
    ),
    ("uniqueidentifier", "0x0A", "char(36)", "'0000000A-0000-0000-0000-000000000000'", "UUID()"),
    ("varbinary(2)", "0x0100", "varbinary(2)", "0x0100", "0x01"),
]


@pytest.fixture
def sandbox():
    made = Sandbox()
    yield made
    made.close()


@pytest.mark.parametrize(
    ("type_", "value", "target_type", "equal", "near"), COLUMNS, ids=[c[0] for c in COLUMNS]
)
def test_comparison(pipeline, type_, value, target_type, equal, near):
    pipeline.create_table("sales.[a.b]", f"id int PRIMARY KEY, v {type_}", f"(1, {value})")
    with pytest.raises(AssertionError, match="no matching replica"):
        pipeline.assert_equal("sales.[a.b]")
    pipeline.target.execute(f"CREATE TABLE `sales_a.b` (id int PRIMARY KEY, v {target_type})")
    pipeline.target.execute(f"INSERT INTO `sales_a.b` VALUES (1, {equal})")
    assert pipeline.assert_equal("sales.[a.b]") == 1
    pipeline.target.execute(f"UPDATE `sales_a.b` SET v = {near}")
    with pytest.raises(AssertionError, match="only in the source: 1 rows"):
        pipeline.assert_equal("sales.[a.b]")


def test_the_login_may_only_read(pipeline):
    pipeline.create_table("dbo.t", "id int PRIMARY KEY")
    pipeline.source.execute("INSERT INTO dbo.t VALUES (1)")
    reader = pipeline.connect_source(as_ctsync=True)
    assert reader.column("SELECT id FROM CHANGETABLE(CHANGES dbo.t, 0) AS c") == [1]
    with pytest.raises(SourceError, match="DELETE permission was denied"):
        reader.execute("DELETE FROM dbo.t")


def test_configuration_syntax():
    settings = {"a": 'x\\"\n', "b": {"c": True, "d": None, "e": ["f"]}, "g": [{"h": 2**40}]}
    assert config.render(settings) == (
        'a = "x\\\\\\"\\x0a";\nb = { c = true; e = [ "f" ]; };\ng = ( { h = 1099511627776L; } );\n'
    )


def test_a_sanitizer_report_fails_the_test(tmp_path):
    program = tmp_path / "overflow"
    source = "#include <stdlib.h>\nint main(void) { return ((volatile char *)malloc(1))[1]; }"
    subprocess.run(
        ["cc", "-fsanitize=address", "-xc", "-o", program, "-"], input=source, text=True, check=True
    )
    sandbox = Sandbox()
    sandbox.spawn([program]).wait(expect=None)
    with pytest.raises(AssertionError, match="heap-buffer-overflow"):
        sandbox.close()


def test_detached_processes_are_ended():
    sandbox = Sandbox()
    sandbox.spawn(["setsid", "--fork", "sleep", "600"]).wait()
    wait_until(sandbox.pids)
    sandbox.close()
    assert sandbox.pids() == []


def test_terminal_keys_and_size(sandbox):
    terminal = Terminal(
        sandbox, ["sh", "-c", 'while read -r line; do echo "<$line> $(stty size)"; done; exit 3']
    )
    terminal.type("é -x;")
    terminal.press("BSpace", ";", "Enter")
    terminal.wait_for("<é -x;> 24 80")
    terminal.resize(100, 30)
    terminal.paste("two\n")
    terminal.wait_for(re.compile(r"^<two> 30 100$", re.MULTILINE))
    terminal.press("C-d")
    assert terminal.wait_exit() == 3
    terminal.assert_restored()
    wait_until(lambda: b"<two>" in terminal.raw)


@pytest.mark.parametrize("damage", ["stty -echo", "tput smcup", "tput civis"])
def test_terminal_left_in_disorder(sandbox, damage):
    with pytest.raises(AssertionError):
        Terminal(sandbox, damage.split()).assert_restored()


def test_terminal_interrupt_and_hang_up(sandbox):
    command = ["sh", "-c", "echo ready; exec sleep 600"]
    interrupted, dropped = Terminal(sandbox, command), Terminal(sandbox, command)
    interrupted.wait_for("ready")
    interrupted.press("C-c")
    assert interrupted.wait_exit() == 130
    dropped.wait_for("ready")
    assert dropped.pid in sandbox.pids()
    dropped.hang_up()
    wait_until(lambda: dropped.pid not in sandbox.pids())
