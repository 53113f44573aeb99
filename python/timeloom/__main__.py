"""`python -m timeloom` runs the command, for when its directory is not on the PATH."""

import os
import sys

from ._engine import command_environment, find_command

if __name__ == "__main__":
    os.execve(find_command(), ["timeloom", *sys.argv[1:]], command_environment())
