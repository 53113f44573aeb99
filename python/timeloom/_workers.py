"""Processes that run a stream's Python stages."""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import multiprocessing.util
import pickle
import signal
import socket
import sys
from typing import Any

from ._channel import Channel
from ._stages import Runner
from .errors import EngineError


class Workers:
    """Each worker has its own connection to the reader's engine, and ends when the stream or the engine does."""

    def __init__(self, control: socket.socket, remote: int, runner: Runner, count: int, method: str | None) -> None:
        method = method or ("fork" if sys.platform == "linux" else "spawn")
        context: Any = multiprocessing.get_context(method)
        payload = runner if method == "fork" else _pickled(runner)
        self._processes: list[multiprocessing.Process] = []
        # At exit multiprocessing sends SIGTERM and waits, and workers ignore that signal.
        self.stop = multiprocessing.util.Finalize(self, _stop, (self._processes,), exitpriority=0)
        with control.dup() as lent:  # a fork closes the engine's own
            for _ in range(count):
                process = context.Process(target=_serve, args=(lent, remote, payload), daemon=True)
                process.start()
                self._processes.append(process)

    def sentinels(self) -> list[int]:
        return [process.sentinel for process in self._processes]

    def explain_loss(self) -> EngineError:
        for process in self._processes:
            process.join(0.05)
        statuses = [process.exitcode for process in self._processes if process.exitcode is not None]
        return EngineError(f"a worker process ended unexpectedly, with status {', '.join(map(str, statuses))}")


def _stop(processes: list[multiprocessing.Process]) -> None:
    for process in processes:
        process.kill()
    for process in processes:
        process.join()
        process.close()


def _pickled(runner: Runner) -> bytes:
    """Pickle with cloudpickle if it is installed, which also takes lambdas."""
    try:
        return bytes(importlib.import_module("cloudpickle").dumps(runner))
    except ImportError:
        return pickle.dumps(runner)


def _serve(control: socket.socket, remote: int, payload: Runner | bytes) -> None:
    # Ctrl-C and a scheduler's signals are for the reader, which may want to finish its step.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    runner: Runner = pickle.loads(payload) if isinstance(payload, bytes) else payload
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its thread pool does not survive a fork
    with contextlib.suppress(ConnectionError):
        with control:
            channel = Channel(control)
        channel.send({"operation": "work", "arguments": {"remote": remote}})
        while True:
            # After the stream's end this waits to be stopped, since the reader takes a worker's exit for a failure.
            message, attachments = channel.receive()
            if "error" in message:
                raise EngineError(message["error"]["message"])
            if "item" in message:
                channel.send(*runner.answer(message["item"]["tasks"], attachments))
