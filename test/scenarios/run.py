"""Runs the scenario table without pytest, on this machine's GPU or on the simulated device.

On a GPU it also checks `replay`, `doctor` and jobs of two ranks, and answers the questions that only a
GPU can.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from harness.jobs import Site, program
from scenarios.check import CannotRunError, check, matching
from scenarios.commands import COMMANDS
from scenarios.entry_points import BEYOND_MAKE_TEST
from scenarios.libraries import search_wheels_last, without_our_libraries
from scenarios.model import Scenario
from scenarios.questions import QUESTIONS
from scenarios.table import SCENARIOS
from scenarios.two_gpus import RANKS


def find_gpu() -> str:
    with tempfile.TemporaryDirectory() as folder:
        outcome = Site(Path(folder)).run(program("devices"))
    if outcome.status != 0:
        sys.exit(
            f"No usable GPU was found, so nothing was tested: {(outcome.stdout + outcome.stderr).strip()}\n"
            "This needs an NVIDIA GPU, its driver, and the CUDA libraries,\n"
            "on the loader's path or in this Python's packages.\n"
            "'make test' needs no GPU."
        )
    # The simulator borrows real GPUs' names, and its results must not pass for theirs.
    return outcome.stdout.strip() + (", SIMULATED by sim-run" if "SIM_RUN" in os.environ else "")


def routes(scenario: Scenario, site: Site) -> list[str]:
    """The entry point of each logged call for which the row names none."""
    found = ((keys, matching(site.log(), keys)) for keys in scenario.logged if "api" not in keys)
    return [f"{keys} came by {calls[0]['api']}" for keys, calls in found]


def run(scenario: Scenario, *, simulate: bool) -> tuple[str, list[str]]:
    """The result, and lines that explain it."""
    if scenario.not_on_gpu and not simulate:
        return "skipped", [scenario.not_on_gpu]
    if scenario.not_on_sim and (simulate or "SIM_RUN" in os.environ):
        return "skipped", [scenario.not_on_sim]
    site = Site(Path(tempfile.mkdtemp(prefix=f"cutriage-{scenario.name}-")))
    if scenario.is_framework:
        without_our_libraries(site)
    try:
        faults = check(scenario, site, simulate=simulate)
        if faults:
            return "failed", [*faults, f"its logs are kept in {site.folder}"]
        result = "passed", routes(scenario, site)
    except CannotRunError as error:
        result = "skipped", [str(error)]
    shutil.rmtree(site.folder)
    return result


def lines_of(experiment: Callable[[Site], Iterator[str]]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return list(experiment(Site(Path(folder))))


def show(heading: str, lines: list[str]) -> None:
    print(heading, *(textwrap.indent(line, " " * 8) for line in lines), sep="\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["gpu", "sim"])
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME", help="a scenario, or a glob")
    arguments = parser.parse_args()
    simulate = arguments.device == "sim"

    def is_chosen(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in arguments.names)

    chosen = [row for row in [*SCENARIOS, *BEYOND_MAKE_TEST] if is_chosen(row.name)]
    commands = {
        name: each for name, each in {**COMMANDS, **RANKS}.items() if is_chosen(name) and not simulate
    }
    questions = [name for name in QUESTIONS if is_chosen(name) and not simulate]
    if not (chosen or commands or questions):
        parser.error("no scenario has such a name")

    search_wheels_last()
    print("Device:", "simulated" if simulate else find_gpu())
    results, skipped = [], []
    for row in chosen:
        result, lines = run(row, simulate=simulate)
        results.append(result)
        if result == "skipped":
            skipped.append(f"skipped {row.name}: {lines[0]}")
        else:
            show(f"{'FAILED' if result == 'failed' else result:8}{row.name}", lines)
    for name, command in commands.items():
        try:
            faults = lines_of(command)
        except CannotRunError as error:
            results.append("skipped")
            skipped.append(f"skipped {name}: {error}")
            continue
        results.append("failed" if faults else "passed")
        show(f"{'FAILED' if faults else 'passed':8}{name}", faults)
    for name in questions:
        show(f"{'asked':8}{name}: {QUESTIONS[name].__doc__}", lines_of(QUESTIONS[name]))
    totals = ", ".join(f"{results.count(result)} {result}" for result in ("passed", "failed", "skipped"))
    print(*skipped, totals, sep="\n")
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
