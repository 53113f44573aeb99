"""`python -m timeloom` runs the command, for when its directory is not on the PATH."""

import os
import sys

from ._engine import find_command

if __name__ == "__main__":
    os.execv(find_command(), ["timeloom", *sys.argv[1:]])
