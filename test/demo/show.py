"""Shows what cutriage prints for the five founding cases, on the simulated device: show.py FOLDER."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from harness.jobs import Site, preloaded, simulated
from harness.paths import CUTRIAGE
from scenarios.table import FOUNDING

JOBS = Path(__file__).with_name("jobs.py")
NOTICE = """\
The device in this demo is SIMULATED: no GPU is used. Small programs re-create five failures that
people reported, and stand-in libraries play the GPU. cutriage itself is the real one."""


def main(folder: Path) -> int:
    print(NOTICE)
    cases = [row for row in FOUNDING if row.story]
    undiagnosed = []
    for number, case in enumerate(cases, 1):
        print(f"\n=== {number} of {len(cases)}, {case.name} ===\n{case.story}.")
        print("$ sim-run", *case.sim.split(), "-- python3 jobs.py", case.name, flush=True)
        shutil.rmtree(folder / case.name, ignore_errors=True)
        site = Site(folder / case.name)
        outcome = site.run(simulated(preloaded([sys.executable, str(JOBS), case.name]), case.sim))
        print(outcome.stdout + outcome.stderr, end="")
        if case.incidents[0].cause not in outcome.stderr:
            undiagnosed.append(case.name)

    again = [os.path.relpath(CUTRIAGE), "report", os.path.relpath(site.logs)]
    print(f"\nAll of that ran on the simulated device. To read the last log again:\n  {shlex.join(again)}")
    if undiagnosed:
        print("These did not get their expected verdict:", *undiagnosed, file=sys.stderr)
    return 1 if undiagnosed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
