"""Steps that the dashboard's tests share."""

import re

COLUMNS = "id int PRIMARY KEY, v nvarchar(20)"
ROWS = "(1, N'one'), (2, N'two'), (3, N'three')"


def add_tables(pipeline, *names):
    for name in names:
        pipeline.create_table(name, COLUMNS, ROWS)


def row(name, *cells):
    """Matches a line that has the name and then these patterns, as whole cells."""
    return re.compile(re.escape(name) + "".join(rf" (?:.* )?{cell}(?= |$)" for cell in cells), re.MULTILINE)


def open_screen(pipeline, *arguments, **options):
    """With the quickest refresh, which shortens every wait."""
    terminal = pipeline.terminal(*arguments, **options)
    terminal.wait_for("Entities")
    terminal.press("+", "+", "Home")
    return terminal


def open_dashboard(pipeline, *arguments, **options):
    """Returns once every entity is Active."""
    terminal = open_screen(pipeline, *arguments, **options)
    terminal.wait_for(*(row(each["table"], "Active") for each in pipeline.settings["entities"]))
    return terminal


def command(terminal, line):
    terminal.type(f":{line}\r")


def back(terminal):
    terminal.press("Escape")
    terminal.wait_for("Entities", "q Quit")


def confirm(terminal, question):
    """Such a dialog opens on Cancel."""
    terminal.wait_for(question, "[>Cancel<]")
    terminal.press("Left", "Enter")


def stop(terminal):
    command(terminal, "quit stop")
    assert terminal.wait_exit() == 0
    terminal.assert_restored()
