"""Fixtures for the simulator's own tests.

With SOURCE_* set they lead to a real SQL Server, which then checks what these tests expect of the simulator.
"""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from harness.labs import running_lab, unique
from labkit.clients import Source
from simulator.scripted import Scripted


@pytest.fixture(scope="session")
def source_lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("source-lab"), target=False) as running:
        yield running


@pytest.fixture
def database(source_lab):
    """The name of a new, empty database."""
    name = unique("sim")
    with source_lab.source() as master:
        master.execute(f"CREATE DATABASE {name}")
    yield name
    with source_lab.source() as master:
        master.drop_database(name)


@pytest.fixture
def connect(source_lab, database):
    """Opens connections, by default the administrator's to the test's database."""
    with ExitStack() as opened:

        def open_one(user=None, password=None, database=database, **options):
            admin = source_lab.source_admin
            account = replace(admin, user=user, password=password) if user else admin
            return opened.enter_context(Source(account, database, **options))

        yield open_one


@pytest.fixture
def db(connect):
    return connect()


@pytest.fixture
def scripted(tmp_path):
    server = Scripted(tmp_path)
    yield server
    server.shut_down()
