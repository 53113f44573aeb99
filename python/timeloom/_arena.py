"""Shared memory in which Go decodes large batches. internal/bridge/arena.go describes the protocol."""

from __future__ import annotations

import ctypes
import mmap
import os
import threading
import weakref

import numpy as np

from ._channel import Bytes, memory_file

ARENA_BYTES = 512 << 20

_MAP_FIXED = 0x10
_BYTE = np.dtype(np.uint8)
_arenas: weakref.WeakSet[Arena] = weakref.WeakSet()
_forking = threading.RLock()


class _Hold(weakref.ref[Bytes]):
    __slots__ = ("size", "start")
    start: int
    size: int


class Arena:
    """Hands out blocks as arrays. Go leaves a block alone until its array, and so every view of that, is collected."""

    def __init__(self, file: int) -> None:
        os.ftruncate(file, ARENA_BYTES)
        self.file = file  # its number in the child process
        self._map = mmap.mmap(file, ARENA_BYTES)
        self._held: dict[int, _Hold] = {}  # by start
        self._copies: dict[int, bytes] = {}
        with _forking:
            _arenas.add(self)

    def take(self, loans: dict[str, int]) -> dict[int, Bytes]:
        """Return the blocks that a message lends, by their starts."""
        blocks = {}
        with _forking:
            for text, size in loans.items():
                start = int(text)
                blocks[start] = block = np.ndarray(size, _BYTE, self._map, start)
                hold = _Hold(block, self._free)
                hold.start, hold.size = start, size
                self._held[start], self._map[start] = hold, 1
        return blocks

    def _free(self, hold: _Hold) -> None:
        del self._held[hold.start]
        self._map[hold.start] = 0

    def copy_held(self) -> None:
        self._copies = {start: self._map[start : start + hold.size] for start, hold in self._held.copy().items()}

    def drop_copies(self) -> None:
        self._copies = {}

    def make_private(self) -> None:
        """Put ordinary memory at the same addresses, holding what the arrays held at the fork."""
        for start, copy in self._copies.items():
            _map_privately(ctypes.addressof(ctypes.c_char.from_buffer(self._map, start)), len(copy))
            self._map[start : start + len(copy)] = copy


def _map_privately(address: int, size: int) -> None:
    remap = ctypes.CDLL(None).mmap
    remap.restype = ctypes.c_void_p
    remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
    if remap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0) != address:
        os.write(2, b"timeloom: no memory for a fork's copy of the batches\n")
        os._exit(1)  # an exception in a fork's hook is ignored, and this process would spoil its parent's batches


def new_arena() -> Arena | None:
    """Return an arena, whose file the caller closes, unless the system or a limit on this process forbids one."""
    if (file := memory_file(b"timeloom-batches")) is None:
        return None
    try:
        return Arena(file)
    except OSError:
        os.close(file)
        return None


# A fork must get its own copy of each batch, as it does of any other array.


def _before_fork() -> None:
    _forking.acquire()
    for arena in _arenas:
        arena.copy_held()


def _in_parent() -> None:
    for arena in _arenas:
        arena.drop_copies()
    _forking.release()


def _in_child() -> None:
    for arena in _arenas:
        arena.make_private()
        arena.drop_copies()
    _arenas.clear()
    _forking.release()


os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
