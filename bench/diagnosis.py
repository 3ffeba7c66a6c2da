"""How long the job waits while the batch of 147456 is diagnosed, and how large the helper grows."""

from __future__ import annotations

import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.jobs import Site, preloaded, program, simulated
from harness.paths import CUTRIAGE, SHIM
from harness.process import finish
from scenarios.table import SCENARIOS

ROUNDS = 5
TARGET_SECONDS = 3
TARGET_MIB = 512
CROWD = 500
CROWD_TARGET_MIB = 16
(SCENARIO,) = (row for row in SCENARIOS if row.name == "tf-batched")


def seconds(site: Site, command: Sequence[str]) -> float:
    began = time.perf_counter()
    site.run(simulated(command, SCENARIO.sim))
    return time.perf_counter() - began


def peak_mib_of(executable: Path) -> float:
    """The high-water mark of whichever process runs that file now, or 0."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "exe").samefile(executable):
                peak = re.search(r"VmHWM:\s*(\d+) kB", (process / "status").read_text())
                return int(peak[1]) / 1024 if peak else 0
    return 0


def helper_mib(site: Site, command: Sequence[str], helper: Path) -> float:
    """The helper is nobody's child to wait for, so it is watched, in a run that is not timed."""
    peak = 0.0
    with site.start(simulated(command, SCENARIO.sim)) as process:
        while process.poll() is None:
            peak = max(peak, peak_mib_of(helper))
        finish(process)
    return peak


def print_crowded_incident() -> None:
    print(
        f"An incident beside {CROWD} threads with full rings (target {CROWD_TARGET_MIB} MiB, and the timeout)"
    )
    job = simulated(preloaded(program(f"crowd threads={CROWD} calls=4200 story=lda timed=yes")))
    for timeout in ("10", "0.05"):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder))
            held = float(site.run(job, CUTRIAGE_TIMEOUT=timeout).stdout.splitlines()[-1])
            mib = sum(path.stat().st_size for path in site.logs.glob("*/1/*")) / 2**20
        print(f"  with a timeout of {timeout:>4} s it holds the job {held:.0f} ms, and takes {mib:.1f} MiB")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        # A private copy tells this helper from any other on the machine.
        shim, helper = (Path(shutil.copy(path, folder)) for path in (SHIM, CUTRIAGE))
        job = program(SCENARIO.command)
        mib = helper_mib(site, preloaded(job, shim), helper)
        added = [seconds(site, preloaded(job, shim)) - seconds(site, job) for _ in range(ROUNDS)]
        verdicts = [(incident["cause"], incident["reference"]["outcome"]) for incident in site.incidents()]

    if verdicts != [("batch-limit", "ok")] * (ROUNDS + 1) or not mib:
        sys.exit(f"The batch was not diagnosed, so there is nothing to measure: {verdicts}")
    print(f"Diagnosing `{SCENARIO.command}` on the simulated device")
    print(
        f"added to the job   {statistics.median(added):.2f} s (median of {ROUNDS}, worst {max(added):.2f} s;"
        f" target {TARGET_SECONDS} s)"
    )
    print(f"helper's peak RSS  {mib:.0f} MiB (target {TARGET_MIB} MiB)")
    print()
    print_crowded_incident()
    return 0


if __name__ == "__main__":
    sys.exit(main())
