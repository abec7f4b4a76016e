"""`python -m itemflow`, for where pip's folder of programs is not on the path."""

import signal
import subprocess
import sys

from . import binary

# Ctrl-C reaches the program too, which says what became of the run.
signal.signal(signal.SIGINT, lambda *_: None)
sys.exit(subprocess.call([binary(), *sys.argv[1:]]))
