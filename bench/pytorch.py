"""The CPU time that the shim adds to a launch-bound step of real PyTorch, on the simulated device.

Timings drift, so a plain process and preloaded ones take turns on one core. Processes also differ by
where their memory happens to lie, so there are several such groups, and the figure is their median.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from frameworks.job import isolation
from harness.jobs import Site, preloaded, simulated
from harness.paths import ROOT

ENVIRONMENT = "pytorch"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
MODES = {"by default (target: under 9%)": {}, "with --no-python": {"CUTRIAGE_PYTHON": "0"}}
GROUPS = 9
TURNS = 40
STEP = Path(__file__).with_name("torch_step.py")


class Stepper:
    def __init__(self, command: list[str], site: Site, variables: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            simulated(command, SIM_FLAGS),
            cwd=site.folder,
            env={**site.environment, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def take_turn(self) -> int:
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write("\n")
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit("the PyTorch step failed")
        return int(answer)


def time_group(environment: Path) -> list[int]:
    """Nanoseconds for a step without the shim, and then with it in each mode."""
    command = [str(environment / "bin" / "python"), str(STEP)]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        site = Site(Path(folder))
        variables = isolation(environment, site)
        steppers = [Stepper(command, site, variables)]
        steppers += [Stepper(preloaded(command), site, {**variables, **mode}) for mode in MODES.values()]
        for stepper in steppers:
            running.enter_context(stepper.process)
        turns = [[stepper.take_turn() for stepper in steppers] for _ in range(TURNS)]
        if len(list(site.logs.glob("*/thread-0"))) != len(MODES):
            sys.exit("the PyTorch step was not recorded")
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    found = subprocess.check_output([ROOT / "scripts" / "framework-env", ENVIRONMENT], text=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    groups = [time_group(Path(found.strip())) for _ in range(GROUPS)]
    step = statistics.median(group[0] for group in groups)
    print(f"A launch-bound step of PyTorch on the simulated device takes {step / 1000:.0f} us of CPU time")
    for column, name in enumerate(MODES, 1):
        added = sorted(100 * (group[column] - group[0]) / group[0] for group in groups)
        spread = f"{added[0]:.1f} to {added[-1]:.1f}% in {GROUPS} groups"
        print(f"  added {name}: {statistics.median(added):.1f}% ({spread})")


if __name__ == "__main__":
    main()
