"""The T-SQL scripts that ctsync writes for an administrator."""

import re


def run_script(source, script, password=None):
    """Runs it as sqlcmd would, or without a password as SSMS would outside SQLCMD mode."""
    assert set(re.findall(r"\$\((\w*)", script)) <= {"CTSYNC_PASSWORD"}
    if password is not None:
        script = script.replace("$(CTSYNC_PASSWORD)", password.replace("'", "''"))
    for batch in re.split(r"(?m)^GO$", script):
        if statements(batch):
            source.execute(batch)


def statements(script):
    return "\n".join(line for line in script.splitlines() if line and not line.startswith("--"))
