"""A server process that outlives its starter and is found again through a file."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .errors import LabError

START_SECONDS = 120
STOP_SECONDS = 30


def _birth(pid: int) -> str | None:
    """The start time of a live process, which tells it from a later one with the same id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields[19]


class Daemon:
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.output = folder / f"{name}.out"
        self._record = folder / f"{name}.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        """None unless the very process that was started still runs."""
        if not self._record.exists():
            return None
        pid, birth = self._record.read_text().split()
        return int(pid) if _birth(int(pid)) == birth else None

    def start(
        self, command: Sequence[str], ready: Callable[[], bool], env: Mapping[str, str] | None = None
    ) -> None:
        with self.output.open("ab") as output:
            self._child = child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )
        self._record.write_text(f"{child.pid} {_birth(child.pid)}\n")
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if child.poll() is not None or time.monotonic() > deadline:
                self.stop(signal.SIGKILL)
                raise LabError(f"The {self.name} server did not start. It said:\n{self.last_words()}")
            time.sleep(0.03)

    def last_words(self) -> str:
        return "\n".join(self.output.read_text(errors="replace").splitlines()[-15:])

    def stop(self, first: signal.Signals = signal.SIGTERM) -> None:
        if (pid := self.pid) is not None:
            with contextlib.suppress(ProcessLookupError), os.fdopen(os.pidfd_open(pid)) as process:
                for number in (first, signal.SIGKILL):
                    os.kill(pid, number)
                    if select.select([process], [], [], STOP_SECONDS)[0]:
                        break
        if self._child:
            self._child.wait()
        self._record.unlink(missing_ok=True)
