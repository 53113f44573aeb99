"""Run a command on some cores and write what it used to a file: launch.py REPORT CORES COMMAND...

A process inherits its parent's peak memory, so commands are started from here, where there is almost none.
"""

import json
import os
import sys
import time


def main() -> int:
    report, cores, *command = sys.argv[1:]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(cores) :])
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:
        json.dump({"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "peak": peak}, file)
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
