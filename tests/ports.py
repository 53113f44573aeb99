"""Ports for servers that must be told which one to use."""

import contextlib
import random
import socket

# The system gives ports from 32768 on to any program that asks, perhaps before a server has started on one of them.
CANDIDATES = range(20_000, 32_768)


def free_ports(count):
    free = []
    for port in random.SystemRandom().sample(CANDIDATES, count + 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            free.append(port)
        if len(free) == count:
            return free
    raise OSError(f"found only {len(free)} of {count} free ports")
