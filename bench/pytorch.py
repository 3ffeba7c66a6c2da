"""The CPU time that the shim adds to a launch-bound step of real PyTorch, on the simulated device.

Timings drift, so a plain process and a preloaded one take turns on one core. Two processes also differ by
where their memory happens to lie, so there are several such pairs, and the figure is their median.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from frameworks.job import isolation
from harness.jobs import Site, preloaded, simulated
from harness.paths import ROOT

ENVIRONMENT = "pytorch"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
PAIRS = 9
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


def time_pair(environment: Path) -> tuple[int, int]:
    """Nanoseconds for a step, without the shim and with it."""
    command = [str(environment / "bin" / "python"), str(STEP)]
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        variables = isolation(environment, site)
        plain, watched = Stepper(command, site, variables), Stepper(preloaded(command), site, variables)
        with plain.process, watched.process:
            turns = [(plain.take_turn(), watched.take_turn()) for _ in range(TURNS)]
        if not any(site.logs.glob("*/thread-0")):
            sys.exit("the PyTorch step was not recorded")
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def main() -> None:
    found = subprocess.check_output([ROOT / "scripts" / "framework-env", ENVIRONMENT], text=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pairs = [time_pair(Path(found.strip())) for _ in range(PAIRS)]
    added = sorted(100 * (watched - plain) / plain for plain, watched in pairs)
    step = statistics.median(plain for plain, _ in pairs)
    print(f"A launch-bound step of PyTorch on the simulated device takes {step / 1000:.0f} us of CPU time")
    spread = f"{added[0]:.1f} to {added[-1]:.1f}% in {PAIRS} pairs"
    print(f"  added by the shim: {statistics.median(added):.1f}% ({spread}; target 3%)")


if __name__ == "__main__":
    main()
