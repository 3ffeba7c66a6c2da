"""Finds and runs the `cutriage` command that was installed with this package."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

# The subcommand that serves this package. cli/commands/front_end.c has its terms.
FRONT_END = "front-end-1"

# The command and the library, from the folder that holds this package.
_LAYOUTS = [
    ("bin/cutriage", "lib/libcutriage.so"),  # pip install --target
    ("../build/cutriage", "../build/libcutriage.so"),  # a checkout
    ("../../../bin/cutriage", "../../../lib/libcutriage.so"),  # PREFIX/lib/python3.N/site-packages
]


def _find_files() -> tuple[str, str]:
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for layout in _LAYOUTS:
        command, library = (os.path.normpath(os.path.join(packages, place)) for place in layout)
        if os.path.isfile(command) and os.path.isfile(library):
            return command, library
    raise ImportError(
        f"cutriage's command and libcutriage.so are not installed with the package in {packages}. "
        "Run `make` in a checkout, or else install cutriage again with pip."
    )


COMMAND, LIBRARY = _find_files()


def output(*arguments: str, variables: Mapping[str, str] | None = None) -> bytes:
    """Raises RuntimeError if it fails. It runs without the job's preloads, as the library's helper does."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    environment.update(variables or {})
    try:
        finished = subprocess.run(
            [COMMAND, *arguments], env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise RuntimeError(f"cutriage: cannot run {COMMAND}: {error.strerror}") from None
    # A job that ignores SIGCHLD gets no exit statuses, so no output counts as a failure too.
    if finished.returncode != 0 or not finished.stdout:
        complaint = finished.stderr.decode(errors="replace").strip()
        raise RuntimeError(complaint or f"cutriage: {COMMAND} ended with status {finished.returncode}")
    return finished.stdout
