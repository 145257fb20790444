"""How the dashboard feels, measured at the far end of a pseudo-terminal."""

import contextlib
import os
import select
import statistics
import subprocess
import termios
import time
from collections.abc import Iterator

from . import tables
from .figures import Figure
from .live import SETTLE_SECONDS
from .measure import BenchmarkError, percentile
from .rig import Pipeline, Rig

STARTS = 7
PATIENCE_SECONDS = 30
TYPING_PAUSE_SECONDS = 0.03
KEYS = 50
RARE_LETTER = "ж"  # nothing else draws it
BACKSPACE = "\x7f"


class Viewer:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal

    def type(self, text: str) -> None:
        os.write(self._terminal, text.encode())

    def read_for(self, seconds: float, until: str | None = None) -> bytes:
        output, deadline = b"", time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not (until and until.encode() in output):
            if select.select([self._terminal], [], [], left)[0]:
                output += os.read(self._terminal, 65536)
        return output

    def wait_for(self, text: str) -> None:
        if text.encode() not in (output := self.read_for(PATIENCE_SECONDS, text)):
            raise BenchmarkError(f"The screen never showed {text}. It ended with {output[-1000:]!r}")


@contextlib.contextmanager
def _viewing(pipeline: Pipeline) -> Iterator[Viewer]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    env = pipeline.env | {"TERM": "xterm-256color"}
    child = subprocess.Popen(
        pipeline.command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    )
    os.close(theirs)
    try:
        yield Viewer(ours)
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def _first_frame(pipeline: Pipeline) -> float:
    began = time.monotonic()
    with _viewing(pipeline) as viewer:
        viewer.wait_for("orders")
        return (time.monotonic() - began) * 1000


def _echo(viewer: Viewer) -> float:
    viewer.read_for(TYPING_PAUSE_SECONDS)
    began = time.monotonic()
    viewer.type(RARE_LETTER)
    viewer.wait_for(RARE_LETTER)
    took = (time.monotonic() - began) * 1000
    viewer.type(BACKSPACE)
    return took


def _echoes_during_copy(pipeline: Pipeline, copy_seconds: float) -> list[float]:
    pipeline.forget()
    with pipeline.running():
        # Typing ends well before a copy would that nobody watched.
        deadline = time.monotonic() + copy_seconds * 0.8
        time.sleep(copy_seconds * 0.1)
        with _viewing(pipeline) as viewer:
            viewer.wait_for("orders")
            viewer.type(":x")
            echoes = [_echo(viewer), _echo(viewer)]
            while len(echoes) < KEYS and time.monotonic() < deadline:
                echoes.append(_echo(viewer))
    return echoes


def screen(rig: Rig) -> Iterator[Figure]:
    """The first frame, a key during a full-speed copy, and the output to an idle terminal."""
    table = tables.orders(rig)
    pipeline = Pipeline(rig, table.database, [table.name], "faster")
    copy_seconds = pipeline.copy().seconds
    with pipeline.running():
        time.sleep(SETTLE_SECONDS)
        frames = [_first_frame(pipeline) for _ in range(STARTS)]
        with _viewing(pipeline) as viewer:
            viewer.wait_for("orders")
            viewer.read_for(SETTLE_SECONDS)
            idle_bytes = len(viewer.read_for(rig.options.seconds))
    echoes = _echoes_during_copy(pipeline, copy_seconds)
    print(f"  {len(frames)} starts, {len(echoes)} keys")
    yield Figure("First frame", statistics.median(frames), "ms", at_most=50)
    yield Figure("Key during a copy, median", percentile(echoes, 50), "ms", at_most=20)
    yield Figure("Key during a copy, p95", percentile(echoes, 95), "ms", at_most=20)
    yield Figure("Idle terminal", idle_bytes / rig.options.seconds, "bytes/s", at_most=200)
