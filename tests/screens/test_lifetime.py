"""How the screen and the pipeline begin and end, together and apart."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from harness.pipeline import program
from harness.terminal import Terminal
from screens.driving import add_tables, command, open_dashboard, row, stop


def assert_replicating(pipeline):
    pipeline.source.execute("UPDATE dbo.orders SET v = CONCAT(v, N'+')")
    pipeline.wait_equal()


def test_replication_outlives_the_terminal(pipeline):
    add_tables(pipeline, "dbo.orders")
    terminal = open_dashboard(pipeline)
    pid = pipeline.status()["pid"]
    terminal.hang_up()
    pipeline.wait_until(lambda: pipeline.sandbox.pids() == [pid], "only the pipeline to remain")
    assert_replicating(pipeline)

    first, second = open_dashboard(pipeline), open_dashboard(pipeline)
    first.wait_for("full copy")
    first.press("h")
    second.wait_for(row("dbo.orders", "Hold"))
    command(second, "start orders")
    first.wait_for(row("dbo.orders", "Active"))
    first.send_signal(signal.SIGTERM)
    first.assert_restored()
    assert pipeline.status()["pid"] == pid

    pipeline.ctsync("stop")
    second.wait_for("The pipeline has stopped", "Not running")
    second.press("Tab", "Enter")
    second.wait_for("Replicating")
    second.press("q", "Enter")
    assert second.wait_exit() == 0
    second.assert_restored()
    assert "Replication keeps running." in second.screen()
    assert_replicating(pipeline)

    pid = pipeline.status()["pid"]
    os.kill(pid, signal.SIGTERM)
    pipeline.wait_until(lambda: pid not in pipeline.sandbox.pids(), "the pipeline to end")


@pytest.mark.parametrize(("victim", "number", "status"), [("job", "SIGINT", 0), ("child", "SIGKILL", 137)])
def test_the_terminal_is_restored(pipeline, victim, number, status):
    add_tables(pipeline, "dbo.orders")
    terminal = open_dashboard(pipeline)
    os.kill(terminal.pid if victim == "job" else pipeline.status()["pid"], signal.Signals[number])
    assert terminal.wait_exit() == status
    terminal.assert_restored()
    pipeline.wait_until(lambda: not pipeline.status()["running"], "the pipeline to end")


def test_control_z_leaves_replication_running(pipeline):
    add_tables(pipeline, "dbo.orders")
    terminal = Terminal(pipeline.sandbox, ["bash", "--norc", "-i"])
    terminal.type(shlex.join(map(str, [program(), "-c", pipeline.file])) + "\r")
    terminal.wait_for(row("dbo.orders", "Active"))
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert_replicating(pipeline)
    terminal.type("fg\r")
    terminal.wait_for("3 updated")
    command(terminal, "quit stop")
    terminal.wait_gone("Entities")


def test_read_only(pipeline):
    add_tables(pipeline, "dbo.orders")
    pipeline.run_once()
    terminal = open_dashboard(pipeline, "--read-only")
    terminal.wait_for("READ-ONLY", "Not running")
    terminal.press("S")
    terminal.wait_for("This screen is read-only.")
    assert not pipeline.status()["running"]

    run = pipeline.run()
    assert "Hold" not in terminal.wait_for("Replicating", "Both connected")
    for line in ("hold", "suspend", "stop", "quit stop", "repair", "resync orders 1", "entities"):
        terminal.press("j")
        terminal.wait_gone("read-only")
        command(terminal, line)
        terminal.wait_for("This screen is read-only.")
    terminal.press("V")
    terminal.wait_for(row("dbo.orders", "equal"))
    terminal.press("q", "q")
    assert terminal.wait_exit() == 0
    assert_replicating(pipeline)
    run.stop()


def test_saved_pipelines_are_listed_and_passwords_asked_for(pipeline):
    add_tables(pipeline, "dbo.orders")
    pipeline.configure(source={"password_env": None})
    folder = Path(pipeline.env["XDG_CONFIG_HOME"], "ctsync")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "good.conf").write_text(pipeline.file.read_text())
    (folder / "typo.conf").write_text("nmae = 1;\n")
    terminal = pipeline.terminal(with_file=False)
    terminal.wait_for(row(">! typo.conf", "The file has an error"), row(pipeline.name, "Not running"), "nmae")

    terminal.press("j", "Enter")
    terminal.wait_for("Passwords")
    terminal.type("wrong\r")
    terminal.wait_for("Press !")
    command(terminal, "stop")
    terminal.wait_for("Press S")
    terminal.press("S")
    terminal.wait_for("Passwords")
    terminal.type(pipeline.source_account.password + "\r")
    terminal.wait_for(row("dbo.orders", "Active"))
    stop(terminal)
    assert pipeline.source_account.password.encode() not in terminal.raw


def test_refusals_before_the_screen(pipeline):
    add_tables(pipeline, "dbo.orders")
    assert "needs a terminal" in pipeline.ctsync(expect=2).stderr
    terminal = pipeline.terminal(env={"TERM": "dumb"})
    assert terminal.wait_exit() == 2
    assert "Set TERM" in terminal.screen()


def test_the_screen_stands_for_its_own_file(pipeline):
    add_tables(pipeline, "dbo.first")
    terminal = open_dashboard(pipeline)
    add_tables(pipeline, "dbo.second")
    terminal.wait_for("Needs a reload", "Press !")
    pipeline.ctsync("reload")
    terminal.wait_for("Replicating", row("dbo.second", "Active"))

    file = pipeline.folder / "other.conf"
    file.write_text(pipeline.file.read_text().replace("dbo.second", "dbo.third"))
    other = pipeline.terminal("-c", file, with_file=False)
    other.wait_for("Another file runs")
    command(other, "quit stop")
    other.wait_for("The pipeline was not stopped", "other.conf")
    other.press("Escape")
    other.wait_gone("was not stopped")
    command(other, "reload")
    other.wait_for("was not loaded")
    stop(terminal)
