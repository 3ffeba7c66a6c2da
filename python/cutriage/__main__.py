"""`python -m cutriage` is the `cutriage` command, for where that is not on PATH."""

import os
import signal
import sys

from cutriage import _command, _library

# The command passes its environment and its signals on to a job, so they must be as Python found them.
_library.restore_environment()
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(_command.COMMAND, [_command.COMMAND, *sys.argv[1:]])
