"""Waiting for something to happen, with a limit that only a fault reaches."""

import os
import time

TIMEOUT = float(os.environ.get("CTSYNC_TEST_TIMEOUT", "60"))


def wait_until(condition, what=None, timeout=None):
    """Returns the first true result. A failed assertion in `condition` means "not yet"."""
    __tracebackhide__ = True
    deadline = time.monotonic() + (timeout or TIMEOUT)
    pause = 0.02
    while True:
        failure = None
        try:
            if result := condition():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            described = what() if callable(what) else what or "a condition"
            raise TimeoutError(f"Gave up waiting for {described}\n{failure or ''}") from failure
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
