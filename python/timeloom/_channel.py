"""One connection to the child process. internal/bridge/channel.go describes the protocol."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import socket
import struct
import tempfile
import weakref
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._json import to_json

Bytes = NDArray[np.uint8]

_RECEIPT_SECONDS = 30  # A child that is out of open files gets none of ours, and sends no receipt.

RING_SLOTS = 4
SLOT_BYTES = 1 << 20

_HEADER = struct.Struct("<II")
_open_channels: weakref.WeakSet[Channel] = weakref.WeakSet()


# Conda's builds of Python lack os.memfd_create, although the C library has it.
_memfd_create = getattr(ctypes.CDLL(None), "memfd_create", None)
_CLOSE_ON_EXEC = 1


def memory_file(label: bytes) -> int | None:
    """Open memory that has no path, so that nothing is left behind and /dev/shm's limit does not apply, if possible."""
    file = -1 if _memfd_create is None else int(_memfd_create(label, _CLOSE_ON_EXEC))
    return None if file < 0 else file


def _shared_file() -> int:
    if (memory := memory_file(b"timeloom-ring")) is not None:
        return memory
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class WatchedProcessEnded(Exception):
    """One of the processes that `Channel.wait` was watching has ended."""


class Channel:
    """A socket and a ring of shared memory, for one thread at a time. Closing it cancels the work at its far end."""

    def __init__(self, control: socket.socket) -> None:
        self._socket, far_socket = socket.socketpair()
        self._lifeline, far_lifeline = socket.socketpair()
        self._socket.settimeout(None)
        self._received = bytearray()
        _open_channels.add(self)
        shared = _shared_file()
        try:
            os.ftruncate(shared, RING_SLOTS * SLOT_BYTES)
            self._slots = list(np.frombuffer(mmap.mmap(shared, 0), np.uint8).reshape(RING_SLOTS, SLOT_BYTES))
            socket.send_fds(control, [b"\0"], [far_socket.fileno(), shared, far_lifeline.fileno()])
            # macOS can drop a socket that is closed on its way, so wait for the child's receipt, or its end.
            wait([self._lifeline, control], _RECEIPT_SECONDS)
        finally:
            os.close(shared)
            far_socket.close()
            far_lifeline.close()

    def close(self) -> None:
        self._socket.close()
        self._lifeline.close()
        self._slots = []

    def send(self, document: object, attachments: Sequence[Bytes] = ()) -> None:
        text = to_json(document).encode()
        lengths = [len(data) for data in attachments]
        frame = _HEADER.pack(len(text), len(lengths)) + struct.pack(f"<{len(lengths)}Q", *lengths) + text
        piece = used = 0
        for data in attachments:
            while len(data):
                if used == 0 and piece >= RING_SLOTS:
                    self._read(1)
                count = min(len(data), SLOT_BYTES - used)
                self._slots[piece % RING_SLOTS][used : used + count] = data[:count]
                data, used = data[count:], used + count
                if used == SLOT_BYTES:
                    self._socket.sendall(frame + b"\0")
                    frame, piece, used = b"", piece + 1, 0
        if frame or used:
            self._socket.sendall(frame + b"\0" if used else frame)

    def receive(self) -> tuple[dict[str, Any], list[Bytes]]:
        """Return a document and its attachments, each copied out of the ring into memory of its own."""
        size, count = _HEADER.unpack(self._read(_HEADER.size))
        lengths = struct.unpack(f"<{count}Q", self._read(8 * count))
        document = json.loads(self._read(size))
        pieces = -(-sum(lengths) // SLOT_BYTES)
        attachments = []
        piece, used, slot = 0, SLOT_BYTES, self._slots[0]
        for length in lengths:
            if length < SLOT_BYTES - used:
                attachments.append(slot[used : used + length].copy())
                used += length
                continue
            data, filled = np.empty(length, np.uint8), 0
            while filled < length:
                if used == SLOT_BYTES:
                    self._read(1)
                    piece, used, slot = piece + 1, 0, self._slots[piece % RING_SLOTS]
                count = min(length - filled, SLOT_BYTES - used)
                data[filled : filled + count] = slot[used : used + count]
                filled, used = filled + count, used + count
                if used == SLOT_BYTES and piece + RING_SLOTS <= pieces:
                    self._socket.sendall(b"\0")
            attachments.append(data)
        return document, attachments

    def wait(self, sentinels: Sequence[int]) -> None:
        """Wait for a message, unless a process ends first."""
        if not self._received and self._socket not in wait([self._socket, *sentinels]):
            raise WatchedProcessEnded

    def _read(self, count: int) -> bytearray:
        while len(self._received) < count:
            data = self._socket.recv(1 << 16)
            if not data:
                raise ConnectionResetError("the connection was closed")
            self._received += data
        data_read = self._received[:count]
        del self._received[:count]
        return data_read


def _close_inherited() -> None:
    for channel in list(_open_channels):
        channel.close()


os.register_at_fork(after_in_child=_close_inherited)
