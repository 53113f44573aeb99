"""Runs a function of trainers.py as the ranks of a job, over loopback.

Loading the trainers takes most of the time, so one server loads them, and every rank is its fork.
"""

import importlib
import multiprocessing
import multiprocessing.connection
import os
import sys
from unittest import mock

from ports import free_ports

LOOPBACK = {
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "RES_OPTIONS": "attempts:0",  # or else PyTorch asks a name server about its own address
}
ENVIRONMENT = LOOPBACK | {
    "ACCELERATE_USE_CPU": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "OMP_NUM_THREADS": "1",
}


def launch(name, world_size, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["trainers"])
    (port,) = free_ports(1)
    with mock.patch.dict(os.environ, ENVIRONMENT):
        job = {**os.environ, "MASTER_PORT": str(port)}
        ranks = [context.Process(target=_run, args=(name, job, r, world_size, arguments)) for r in range(world_size)]
        for rank in ranks:
            rank.start()
    try:
        running = {rank.sentinel: rank for rank in ranks}
        while running:
            ended = running.pop(multiprocessing.connection.wait(running)[0])
            ended.join()
            assert ended.exitcode == 0, "a rank failed; see what it printed"
    finally:
        for rank in ranks:
            rank.kill()


def _run(name, environment, rank, world_size, arguments):
    os.environ.update(environment)
    if world_size > 1:
        os.environ.update(dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank)))
        os.environ.update(dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(world_size)))
    multiprocessing.set_start_method("fork", force=True)
    getattr(importlib.import_module("trainers"), name)(*arguments)
