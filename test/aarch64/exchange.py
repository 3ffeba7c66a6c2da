"""Logs pass from machine to machine, each with what its writer made of it. The others must make the same."""

from __future__ import annotations

import difflib
import shutil
import subprocess
import sys
from pathlib import Path

from demo.show import JOBS
from harness.jobs import Site, preloaded, simulated
from harness.paths import CUTRIAGE
from harness.process import Outcome
from scenarios.table import FOUNDING

CASES = {case.name: case for case in FOUNDING if case.story}
# By the file that holds the writer's output.
READINGS = {"report.json": ["report", "--json"], "log.json": ["log", "--json"]}


def read(folder: Path, arguments: list[str]) -> str:
    return subprocess.check_output([CUTRIAGE, *arguments], cwd=folder, text=True)


def write_log(site: Site, case: str) -> Outcome:
    outcome = site.run(simulated(preloaded([sys.executable, str(JOBS), case]), CASES[case].sim))
    for name, arguments in READINGS.items():
        (site.folder / name).write_text(read(site.folder, arguments))
    shutil.rmtree(site.temporary)
    return outcome


def differences(folder: Path) -> list[str]:
    lines: list[str] = []
    for name, arguments in READINGS.items():
        there, here = (folder / name).read_text(), read(folder, arguments)
        lines += difflib.unified_diff(there.splitlines(), here.splitlines(), str(folder / name), "here")
    return lines
