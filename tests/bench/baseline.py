"""The same work without ctsync: freebcp for reading, and ready files or statements for writing."""

import itertools
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from labkit.clients import Target

from .measure import BenchmarkError, Sample, finish, sampling
from .rig import BASELINE_DATABASE, TARGET_DATABASE, Rig
from .tables import Table

ROWS_PER_STATEMENT = 5000
STATEMENTS_PER_COMMIT = 10


class Baseline:
    """Its table has the definition of ctsync's, so ctsync runs first."""

    def __init__(self, rig: Rig, table: Table) -> None:
        self._rig, self._table = rig, table
        self._own = f"{BASELINE_DATABASE}.{table.name}"
        self._replica = f"{TARGET_DATABASE}.{table.name}"
        self.file = rig.folder / f"{table.name}.tsv"

    def export(self, sample: Sample, where: str = "1 = 1") -> None:
        account, table = self._rig.source_account, self._table
        query = f"SELECT * FROM dbo.{table.name} WHERE {where} ORDER BY id"
        settings = self._rig.folder / "freetds.conf"
        settings.write_text(
            f"[source]\nhost = {account.host}\nport = {account.port}\n"
            "tds version = 7.4\nclient charset = UTF-8\n"
        )
        options = ["-S", "source", "-D", table.database, "-U", account.user, "-P", "-", "-T", "2147483647"]
        child = subprocess.Popen(
            ["freebcp", query, "queryout", str(self.file), "-c", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"FREETDSCONF": str(settings)},
        )
        assert child.stdin
        with child.stdin:
            child.stdin.write(f"{account.password}\n".encode())
        if status := finish(child, "freebcp", sample):
            raise BenchmarkError(f"freebcp ended with status {status}.")

    def empty(self) -> None:
        self._rig.target.execute(f"DROP TABLE IF EXISTS {self._own}")
        self._rig.target.execute(f"CREATE TABLE {self._own} LIKE {self._replica}")

    def export_and_load(self) -> Sample:
        self.empty()
        with sampling(self._rig.servers) as sample:
            self.export(sample)
            self._send(self.loads([self.file]))
        return sample

    def split(self, parts: int) -> list[Path]:
        """The exported file as that many key ranges."""
        files = [self.file.with_suffix(f".{part}") for part in range(parts)]
        with self.file.open("rb") as lines:
            for file in files:
                with file.open("wb") as out:
                    out.writelines(itertools.islice(lines, -(-self._table.rows // parts)))
        return files

    def loads(self, files: Sequence[Path]) -> list[list[bytes]]:
        return [
            [f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE {self._own} CHARACTER SET utf8mb4".encode()]
            for file in files
        ]

    def inserts(self, files: Sequence[Path], upsert: bool = False) -> list[list[bytes]]:
        """For the orders table, whose values need no escaping."""
        tail = ""
        if upsert:
            mariadb = self._rig.target.is_mariadb
            assignments = (
                f"{name} = VALUES({name})" if mariadb else f"{name} = new.{name}"
                for name in self._columns()[1:]
            )
            tail = f"{'' if mariadb else ' AS new'} ON DUPLICATE KEY UPDATE {', '.join(assignments)}"
        return [
            [f"INSERT INTO {self._own} VALUES {values}{tail}".encode() for values in _value_lists(file)]
            for file in files
        ]

    def write(self, scripts: Sequence[Sequence[bytes]], into_empty: bool = True) -> Sample:
        """Runs each script on a connection of its own, all at once."""
        if into_empty:
            self.empty()
        with sampling(self._rig.servers) as sample:
            self._send(scripts)
        return sample

    def assert_equal(self) -> None:
        fields = ", ".join(f"QUOTE({name})" for name in self._columns())
        own, replica = (
            self._rig.target.query(f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', {fields}))) FROM {table}")[0]
            for table in (self._own, self._replica)
        )
        if own != replica or own[0] != self._table.rows:
            raise BenchmarkError(f"Rows and checksum are {replica} for ctsync, and {own} without it.")

    def _columns(self) -> list[str]:
        return self._rig.target.column(f"SHOW COLUMNS FROM {self._replica}")

    def _send(self, scripts: Sequence[Sequence[bytes]]) -> None:
        with ThreadPoolExecutor(len(scripts)) as pool:
            list(pool.map(self._run_script, scripts))

    def _run_script(self, statements: Iterable[bytes]) -> None:
        with Target(
            self._rig.target_account, autocommit=False, local_infile=True, read_timeout=None
        ) as target:
            for number, statement in enumerate(statements, 1):
                target.connection.query(statement)
                if number % STATEMENTS_PER_COMMIT == 0:
                    target.connection.commit()
            target.connection.commit()


def _value_lists(file: Path) -> Iterator[str]:
    with file.open() as lines:
        while batch := list(itertools.islice(lines, ROWS_PER_STATEMENT)):
            yield ",".join("({},'{}','{}',{},'{}')".format(*line.rstrip("\n").split("\t")) for line in batch)
