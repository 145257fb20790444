"""tests/lab as its users call it."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from labkit.clients import Source, Target, account_from
from labkit.workload import Workload

LAB = Path(__file__).resolve().parent.parent / "lab"

pytestmark = [pytest.mark.simulator, pytest.mark.own_target]


def lab_command(*arguments, env=None):
    return subprocess.run([LAB, *arguments], env=os.environ | (env or {}), capture_output=True, text=True)


def read_env(folder):
    return dict(line.split("=", 1) for line in (folder / "env").read_text().splitlines())


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / ("a long name " * 12).strip()
    yield path
    assert lab_command("down", path).returncode == 0


def test_up_and_down(folder):
    assert lab_command("up", folder).stderr == ""
    env = read_env(folder)
    admins = [account_from(env, side) for side in ("SOURCE", "TARGET")]
    with Source(admins[0], "demo") as source:
        assert source.value("SELECT COUNT(*) FROM dbo.orders") == 20_000
        assert source.value("SELECT CHANGE_TRACKING_CURRENT_VERSION()") is None
        workload = Workload(source, seed=1)
        for _ in range(100):
            workload.step()
        assert source.value("SELECT MAX(id) FROM dbo.orders") > 20_000
    with Target(admins[1], "demo", ssl_ca=env["LAB_CA_FILE"], ssl_verify_cert=True) as target:
        assert target.query("SHOW TABLES") == []
        assert target.query("SHOW STATUS LIKE 'Ssl_cipher'")[0][1]
    last = json.loads((folder / "source.log").read_text().splitlines()[-1])
    assert (last["user"], last["sql"]) == ("sa", "SELECT MAX(id) FROM dbo.orders")
    assert "already up" in lab_command("up", folder).stderr

    assert lab_command("down", folder).returncode == 0
    for admin in admins:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((admin.host, admin.port))


def test_a_failed_start_leaves_nothing(folder):
    done = lab_command("up", folder, env={"LAB_MYSQLD": "/bin/false"})
    assert (done.returncode, "could not create" in done.stderr) == (1, True)
    assert not [*folder.glob("*.pid"), *folder.glob("env"), *folder.glob("state.json")]


def test_half_named_server(folder):
    assert (
        "also set TARGET_HOST, TARGET_ADMIN_USER"
        in lab_command("up", folder, env={"TARGET_PORT": "1"}).stderr
    )


def test_given_servers_keep_what_the_lab_did_not_make(lab, folder):
    with lab.source() as source, lab.target() as target:

        def demos():
            return source.value("SELECT DB_ID('demo')") is not None, bool(
                target.query("SHOW DATABASES LIKE 'demo'")
            )

        source.execute("CREATE DATABASE demo")
        assert "already exists" in lab_command("up", folder, env=lab.env).stderr
        assert demos() == (True, False)
        source.drop_database("demo")

        assert lab_command("up", folder, env=lab.env).returncode == 0
        assert (demos(), read_env(folder)["SOURCE_SIMULATED"]) == ((True, True), "0")
        assert lab_command("down", folder).returncode == 0
        assert demos() == (False, False)
