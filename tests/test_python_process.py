"""The child process: its death, its parent's, and Ctrl-C."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import timeloom as tl
from timeloom import _engine
from waiting import eventually


def has_ended(pid):
    try:
        os.kill(pid, 0)
        status = Path(f"/proc/{pid}/status")  # an orphan that nobody collects stays as a zombie
        return sys.platform == "linux" and "zombie" in status.read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True


def test_killing_the_child_raises_and_the_loop_can_go_on():
    iterator = iter(tl.DataLoader(range(100_000), batch_size=10))
    seen = [next(iterator)[0]]
    child = _engine.current().process
    child.send_signal(signal.SIGABRT)  # Go then writes its stacks
    child.wait()
    with pytest.raises(tl.EngineError, match=r"(?s)process ended with status 2.*SIGABRT"):
        for batch in iterator:
            seen.append(batch[0])
    seen += [batch[0] for batch in itertools.islice(iterator, 3)]
    assert seen == list(range(0, 10 * len(seen), 10))


def test_a_command_that_cannot_start_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("TIMELOOM_BINARY", str(tmp_path / "absent"))
    with pytest.raises(tl.EngineError, match="absent"):
        _engine.Engine()


def test_ctrl_c_interrupts_a_blocked_read_and_loses_nothing(tmp_path):
    def blocked_once(n):
        if not (tmp_path / "seen").exists():
            (tmp_path / "seen").touch()
            time.sleep(600)
        return n

    def interrupt():
        eventually((tmp_path / "seen").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    iterator = iter(tl.DataLoader(range(3), [tl.Map(blocked_once)], worker_count=1))
    iterator.start_prefetch()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, interrupt).start()
        next(iterator)
    signal.signal(signal.SIGINT, previous)
    assert list(iterator) == [0, 1, 2]


PARENT = """
import multiprocessing, os, time
import timeloom as tl
from timeloom import _engine

writer = tl.create("dataset")
writer.add_record(tl.Record.of(tl.Signal("x", [1.0])))
iterator = iter(tl.DataLoader(range(9), worker_count=1))
next(iterator)
with _engine.scratch_directory():
    lingering = os.fork()
    if lingering:
        print(lingering, _engine.current().process.pid, multiprocessing.active_children()[0].pid, flush=True)
    time.sleep(600)
"""


def test_killing_the_parent_leaves_no_child_and_no_file(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    ) as parent:
        lingering, child, worker = map(int, parent.stdout.readline().split())
        try:
            assert len(list(tmp_path.iterdir())) >= 2
            parent.kill()
            assert eventually(lambda: has_ended(child) and has_ended(worker))
            assert list(tmp_path.iterdir()) == []
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(lingering, signal.SIGKILL)


SIGNALLED = """
import multiprocessing, os, signal, sys
import timeloom as tl
from timeloom import _engine

signal.signal(signal.SIGTERM, lambda *_: print("asked to stop"))
loader = tl.DataLoader(range(100_000), [tl.Map(abs)], batch_size=10, worker_count=1, start_method="spawn")
iterator = iter(loader)
next(iterator)
for process in [_engine.current().process.pid, multiprocessing.active_children()[0].pid, os.getpid()]:
    os.kill(process, signal.SIGTERM)
for _ in range(2000):
    next(iterator)
print(loader.state_dict()["rows"])
"""


def test_after_sigterm_to_every_process_the_program_can_go_on_and_save():
    done = subprocess.run([sys.executable, "-c", SIGNALLED], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "asked to stop\n20010\n"), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it counts in /proc")
def test_abandoned_loops_leave_no_files_open():
    def open_files():
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in (os.getpid(), _engine.current().process.pid))

    loader = tl.DataLoader(range(1000), [tl.Filter(bool)], batch_size=2, num_epochs=None)
    before = open_files()
    for _ in range(100):
        next(iter(loader))
    assert eventually(lambda: open_files() <= before)
