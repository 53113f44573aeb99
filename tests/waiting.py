"""Waiting for what another process does in its own time."""

import time


def eventually(condition, seconds=20):
    """Return the first true result of a function, or its last."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result
