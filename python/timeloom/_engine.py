"""The child process that does the work, and conversations with it.

Go cannot be a library here, because its runtime hangs after the fork() that PyTorch's loader makes. Each Python
process starts a child of its own when it first needs one.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import functools
import importlib.metadata
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _callers, _dataloader, errors
from ._arena import Arena, new_arena
from ._channel import Bytes, Channel
from ._report import ProgressLine, note
from ._wire import Decoder, Held

_EXCEPTIONS: dict[str, type[Exception]] = {
    "type": TypeError,
    "key": KeyError,
    "invalid": errors.ValidationError,
    "state": errors.StateError,
    "not_found": errors.NotFoundError,
    "exists": errors.ExistsError,
    "format": errors.FormatError,
    "version": errors.FormatVersionError,
    "file": errors.FileError,
    "registry": errors.RegistryError,
}
_MOST_IDLE_CHANNELS = 32
_EXIT_SECONDS = 15


def find_command() -> str:
    """Return the path of the `timeloom` command that was installed with this package, or of TIMELOOM_BINARY."""
    if override := os.environ.get("TIMELOOM_BINARY"):
        return override
    candidates = [Path(__file__).parent.parent / "bin" / "timeloom"]  # pip install --target
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        files = importlib.metadata.files("timeloom") or []
        candidates += [Path(file.locate()) for file in files if file.name == "timeloom"]
    for candidate in [*candidates, Path(sysconfig.get_path("scripts")) / "timeloom"]:
        if candidate.is_file():
            return str(candidate)
    raise errors.EngineError("the timeloom command is absent; install the package with pip, or set TIMELOOM_BINARY")


def command_environment() -> dict[str, str]:
    """Return the variables with which the command has this very Python and package read the formats that need them."""
    return {
        "TIMELOOM_PYTHON": sys.executable,
        "TIMELOOM_PACKAGE_FOLDER": str(Path(__file__).parent.parent),
        **os.environ,
    }


class Link:
    """A pool of connections to an engine. By itself, it leads from a worker to the engine of the worker's parent."""

    arena: Arena | None = None

    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.is_usable = True
        self.released: collections.deque[int] = collections.deque(maxlen=0)  # the objects are the parent's
        self.lent: Link | None = None  # what a forked worker has in this one's place
        self._idle: collections.deque[Channel] = collections.deque()

    def take_channel(self) -> Channel:
        try:
            return self._idle.pop()
        except IndexError:
            return Channel(self.control)

    def return_channel(self, channel: Channel) -> None:
        if len(self._idle) < _MOST_IDLE_CHANNELS:
            self._idle.append(channel)
        else:
            channel.close()

    def call(self, operation: str, arguments: object, attachments: Sequence[Bytes] = ()) -> tuple[Any, Decoder]:
        """Run an operation that has no items. Return its result, and a decoder for the values in that."""
        with Conversation(self) as conversation:
            conversation.request(operation, arguments, attachments)
            return conversation.receive()[1], Decoder(conversation.attachments)

    def explain_loss(self, cause: OSError) -> errors.EngineError:
        self.is_usable = False
        return errors.EngineError(f"the timeloom process of this worker's parent closed a connection ({cause})")

    def abandon(self) -> None:
        self.is_usable = False
        self.control.close()
        while self._idle:
            self._idle.pop().close()


class Engine(Link):
    """One child process."""

    def __init__(self) -> None:
        control, far_control = socket.socketpair()
        control.settimeout(None)
        super().__init__(control)
        self.released = collections.deque()
        self._following = threading.Lock()
        self._directory, self._environment = os.getcwd(), dict(os.environ)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        command = [find_command(), "bridge", "--parent", str(os.getpid())]
        self.arena = new_arena()
        files = [self.arena.file] if self.arena else []
        try:
            # In a session of its own, the child is not hit by the Ctrl-C that interrupts a call.
            self.process = subprocess.Popen(
                command,
                stdin=far_control.fileno(),
                stdout=self._stderr,
                stderr=self._stderr,
                env=command_environment(),
                start_new_session=True,
                pass_fds=files,
            )
        except OSError as error:
            self.abandon()
            raise errors.EngineError(f"cannot start {command[0]}: {error.strerror}") from error
        finally:
            far_control.close()
            for file in files:
                os.close(file)

    def follow(self) -> Engine:
        """Give the child this process's working directory and environment, if they have changed."""
        with self._following:
            directory, environment = os.getcwd(), dict(os.environ)
            if (directory, environment) != (self._directory, self._environment):
                names = {name for name, _ in environment.items() ^ self._environment.items()}
                self.call("follow", {"directory": directory, "environment": {n: environment.get(n) for n in names}})
                self._directory, self._environment = directory, environment
        return self

    def explain_loss(self, cause: OSError) -> errors.EngineError:
        """Say why a connection broke. If the child has died, the next call starts another."""
        if not self.is_usable and self._stderr.closed:
            return errors.EngineError("this belongs to the process that was forked; start it again in this one")
        try:
            status = self.process.wait(timeout=2)
            self.is_usable = False
            what = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        except subprocess.TimeoutExpired:
            what = f"closed a connection ({cause})"
        output = os.pread(self._stderr.fileno(), 8000, 0).decode(errors="replace").strip()
        return errors.EngineError(f"the timeloom process {what}" + (f"; it wrote:\n{output}" if output else ""))

    def abandon(self) -> None:
        super().abandon()
        self._stderr.close()


class Conversation:
    """A request and all that follows it. Leaving it before its end cancels the work."""

    def __init__(self, engine: Link, held: Held | None = None) -> None:
        self.engine = engine
        self.attachments: list[Bytes] = []
        self._held = held
        self._progress = ProgressLine()
        self._is_finished = False
        try:
            self.channel = engine.take_channel()
        except ConnectionError as cause:
            raise engine.explain_loss(cause) from None

    def __enter__(self) -> Conversation:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.clear()
        if self._is_finished:
            self.engine.return_channel(self.channel)
        else:
            self.channel.close()

    def request(self, operation: str, arguments: object, attachments: Sequence[Bytes] = ()) -> None:
        released = []
        with contextlib.suppress(IndexError):
            while self.engine.released:
                released.append(self.engine.released.pop())
        try:
            self.send({"operation": operation, "arguments": arguments, "release": released}, attachments)
        except (TypeError, ValueError):  # from JSON, so nothing was sent
            self.engine.released.extend(released)
            raise

    def send(self, document: object, attachments: Sequence[Bytes] = ()) -> None:
        try:
            self.channel.send(document, attachments)
        except OSError as cause:
            raise self._lost(cause) from None

    def receive(self) -> tuple[bool, Any]:
        """Return (True, an item that needs a reply) or (False, the result), or raise the operation's error."""
        while True:
            try:
                message, self.attachments = self.channel.receive()
            except OSError as cause:
                raise self._lost(cause) from None
            if "item" in message:
                return True, message["item"]
            if "progress" in message:
                self._progress.draw(*message["progress"])
                continue
            self._progress.clear()
            if "note" in message:
                note(message["note"])
                continue
            self._is_finished = True
            if "result" in message:
                return False, message["result"]
            failure = message["error"]
            if "raised" in failure:
                raise Decoder(self.attachments, self._held).value(failure["raised"])
            raise _EXCEPTIONS.get(failure["kind"], errors.TimeloomError)(failure["message"])

    def _lost(self, cause: OSError) -> OSError | errors.EngineError:
        # A signal handler may raise an OSError of its own, such as TimeoutError, in the middle of a wait.
        is_ours = isinstance(cause, ConnectionError) or not self.engine.is_usable
        return self.engine.explain_loss(cause) if is_ours else cause


_current: Engine | None = None
_starting = threading.Lock()


def current() -> Engine:
    """Return this process's engine, starting it if need be."""
    global _current
    with _starting:
        if _current is None or not _current.is_usable:
            _current = Engine()
        return _current


def run(operation: str, **arguments: Any) -> Any:
    """Run an operation that names its files itself and has a plain result."""
    return current().follow().call(operation, arguments)[0]


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """Borrow a temporary directory from the child, which removes it even if this process is killed."""
    with Conversation(current().follow()) as conversation:
        conversation.request("scratch", {})
        yield Path(conversation.receive()[1])
        conversation.send({})
        conversation.receive()


class Handle:
    """An object in one engine, which lets go of it after this is collected."""

    def __init__(self, engine: Any, number: int) -> None:
        self.engine: Engine = engine  # or only a Link, if this is borrowed
        self.number = number
        weakref.finalize(self, engine.released.append, number)

    def call(self, method: str, arguments: object, attachments: Sequence[Bytes] = ()) -> tuple[Any, Decoder]:
        return self.engine.call(method, {"object": self.number, "arguments": arguments}, attachments)


class Reopening:
    """A handle that is opened on demand: again after a fork, after unpickling, and after the child's death."""

    def __init__(self, handle: Handle | None = None) -> None:
        self._handle = handle
        self._borrowed: Handle | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if not _dataloader.is_spawning_worker():
            return Reopening, ()
        handle = self.peek()
        return _in_spawned_worker, (
            _dataloader.Inheritance(),
            handle and handle.engine.control,
            handle and handle.number,
        )

    def borrowed(self) -> Handle | None:
        """In a worker, return the parent's handle. Reading through it saves opening the object again."""
        if self._borrowed is None and self._handle and self._handle.engine.lent:
            self._borrowed = Handle(self._handle.engine.lent, self._handle.number)
        return self._borrowed if self._borrowed and self._borrowed.engine.is_usable else None

    def get(self, open_in: Callable[[Engine], Handle]) -> Handle:
        handle = self._handle
        if handle is not None and handle.engine.is_usable:
            return handle
        with _opening:
            if self._handle is handle or self._handle is None:
                self._handle = open_in(current().follow())
            return self._handle

    def peek(self) -> Handle | None:
        """Return the handle if it is open in this process."""
        return self._handle if self._handle and self._handle.engine.is_usable else None


_opening = threading.RLock()
_links: weakref.WeakSet[Link] = weakref.WeakSet()  # to a parent's engine


@functools.cache
def _link_through(control: socket.socket) -> Link:
    _links.add(link := Link(control))
    return link


def _in_spawned_worker(_: object, control: socket.socket | None, number: int) -> Reopening:
    reopening = Reopening()
    if control is not None:
        reopening._borrowed = Handle(_link_through(control), number)
    return reopening


def _after_fork() -> None:
    global _current, _starting, _opening
    for link in _links:
        link.abandon()
    if _current is not None:
        if _current.is_usable and (
            _dataloader.is_starting_worker() or _callers.instance("timeloom._workers", "Workers")
        ):
            _current.lent = _link_through(_current.control.dup())
        _current.abandon()
        _current.process.returncode = 0  # it is not this process's child to wait for
    _current, _starting, _opening = None, threading.Lock(), threading.RLock()


def _stop() -> None:
    if _current is not None:
        with contextlib.suppress(OSError):
            _current.control.shutdown(socket.SHUT_RDWR)  # workers may still hold it open
        _current.abandon()
        with contextlib.suppress(subprocess.TimeoutExpired):
            _current.process.wait(_EXIT_SECONDS)


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_stop)
