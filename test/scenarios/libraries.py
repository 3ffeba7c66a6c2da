"""Where the scenario programs find NVIDIA's libraries on a GPU machine."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from harness.jobs import Site
from harness.paths import TOOLKIT


def wheel_folders() -> list[str]:
    """Those of this Python's environment. A machine with PyTorch from PyPI often has no other copy."""
    return [
        str(folder) for place in sys.path for folder in sorted(Path(place).resolve().glob("nvidia/*/lib"))
    ]


def search_wheels_last() -> None:
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *wheel_folders()]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def without_our_libraries(site: Site) -> None:
    """A framework brings its own CUDA libraries, which ours would hide."""
    ours = {str(TOOLKIT / "lib"), *wheel_folders()}
    folders = site.environment.get("LD_LIBRARY_PATH", "").split(":")
    site.environment["LD_LIBRARY_PATH"] = ":".join(folder for folder in folders if folder not in ours)
