"""Where the built files are. The Makefile passes BUILD; a bare pytest gets the default."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
CUTRIAGE = BUILD / "cutriage"
SHIM = BUILD / "libcutriage.so"
TOOLKIT = BUILD / "cuda"
MORE_LIBRARIES = BUILD / "more-libraries"
PROGRAMS = BUILD / "test" / "scenarios"
SIM_RUN = ROOT / "scripts" / "sim-run"
