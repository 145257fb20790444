"""Drives a program through tmux, on a server of its own."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from .waiting import wait_until

SETTINGS = """\
set -g status off
set -g escape-time 0
set -g prefix None
set -g default-terminal tmux-256color
"""
# The shell stands in for a login shell: it outlives the program and notes how it left the terminal.
LAUNCHER = """\
trap : INT QUIT
stty -g > {folder}/before
sh -c 'echo $$ > "$0"; exec "$@"' {folder}/pid {command}
status=$?
stty -g > {folder}/after
printf '\\033]2;ended %s\\033\\\\' $status
exec sleep 3600
"""


class Terminal:
    def __init__(self, sandbox, command, size=(80, 24), env=None):
        self._folder = folder = Path(tempfile.mkdtemp(prefix="terminal-", dir=sandbox.folder))
        self._env = sandbox.environment({"TERM": None} | (env or {}))
        if "TERM" in self._env:
            command = ["env", f"TERM={self._env['TERM']}", *command]
        (folder / "tmux.conf").write_text(SETTINGS)
        (folder / "launch").write_text(LAUNCHER.format(folder=folder, command=shlex.join(map(str, command))))
        (folder / "raw").touch()
        self._tmux(
            *("-f", folder / "tmux.conf", "new-session", "-d", "-x", size[0], "-y", size[1]),
            *("-c", self._env["HOME"], "sh", folder / "launch", ";", "pipe-pane", f"cat >> {folder}/raw"),
        )

    def press(self, *keys):
        """Keys by their tmux names: Enter, Escape, Tab, BTab, Up, NPage, F1, C-c, Space, q."""
        self._tmux("send-keys", "--", *("\\;" if key == ";" else key for key in keys))

    def type(self, text):
        self._put(text)

    def paste(self, text):
        """As a terminal pastes: in brackets if the program asked for them."""
        self._put(text, "-p")

    def resize(self, columns, lines):
        self._tmux("resize-window", "-x", columns, "-y", lines)

    def screen(self, styled=False):
        """What is shown; with `styled`, including the escape sequences for colour and emphasis."""
        return self._tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def lines(self):
        return self.screen().splitlines()

    def line_with(self, text):
        return next((line for line in self.lines() if text in line), "")

    def wait_for(self, *wanted, timeout=None):
        """Waits until one screen shows every text or compiled pattern, and returns it."""
        __tracebackhide__ = True
        return self._wait(lambda screen: all(_shows(screen, each) for each in wanted), wanted, timeout)

    def wait_gone(self, unwanted, timeout=None):
        __tracebackhide__ = True
        return self._wait(lambda screen: not _shows(screen, unwanted), f"the end of {unwanted!r}", timeout)

    def wait_exit(self, timeout=None):
        """Returns the exit status, once all the output is on the screen."""
        __tracebackhide__ = True
        wait_until(lambda: self.returncode is not None, lambda: f"an exit, on\n{self.screen()}", timeout)
        return self.returncode

    def assert_restored(self):
        """The program has ended and left the terminal as it found it."""
        self.wait_exit()
        assert (self._folder / "after").read_text() == (self._folder / "before").read_text()
        modes = self._property("alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}")
        assert modes == "alternate=0 cursor=1 mouse=0"

    def hang_up(self):
        """As when an SSH connection drops."""
        self._tmux("kill-server")

    def send_signal(self, number):
        os.kill(self.pid, number)

    @property
    def pid(self):
        record = self._folder / "pid"
        return int(wait_until(lambda: record.exists() and record.read_text(), "the program to start"))

    @property
    def returncode(self):
        """None while the program runs; 128 plus the number if a signal ended it."""
        ended = re.fullmatch(r"ended (\d+)", self._property("#{pane_title}"))
        return int(ended[1]) if ended else None

    @property
    def cursor(self):
        """Column and line, from 0."""
        return tuple(map(int, self._property("#{cursor_x} #{cursor_y}").split()))

    @property
    def raw(self):
        """Every byte that was written to the terminal."""
        return (self._folder / "raw").read_bytes()

    def _wait(self, accepts, what, timeout):
        __tracebackhide__ = True

        def look():
            ended = self.returncode
            screen = self.screen()
            if accepts(screen):
                return screen
            if ended is not None:
                raise RuntimeError(f"The program ended with status {ended} before {what}, on\n{screen}")
            return None

        return wait_until(look, lambda: f"{what}, on\n{self.screen()}", timeout)

    def _put(self, text, *options):
        self._tmux("load-buffer", "-", ";", "paste-buffer", "-d", *options, stdin=text)

    def _property(self, template):
        return self._tmux("display-message", "-p", template).rstrip("\n")

    def _tmux(self, *arguments, stdin=""):
        command = ["tmux", "-u", "-S", self._folder / "socket", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, env=self._env, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise RuntimeError(f"tmux {arguments[0]} failed: {done.stderr}")
        return done.stdout


def _shows(screen, wanted):
    return wanted.search(screen) if isinstance(wanted, re.Pattern) else wanted in screen
