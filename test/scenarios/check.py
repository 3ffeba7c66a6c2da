"""Runs a scenario and lists how the outcome differs from its row."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.jobs import Site, program, simulated, supervised
from harness.process import Outcome
from harness.screen import layout_faults
from scenarios.model import Incident, Scenario

BAD_INPUT = 2
CANNOT_RUN = 77
REPORT_HEIGHT = 36
SYNC_WARNING = re.compile(r"cutriage: .*\(--sync\)\. This can hide a race.*\n")


class CannotRunError(Exception):
    """The program lacks something on this machine, and said what."""


def incident_faults(expected: Incident, found: Any) -> Iterator[str]:
    comparisons: list[tuple[str, object, object]] = [
        ("verdict", expected.verdict, f"{found['class']}/{found['cause']}"),
        ("role", expected.role, found["role"]),
        ("reference", expected.reference, found["reference"]["outcome"]),
        ("reference data", expected.data, found["reference"].get("data")),
        *((key, value, found["call"].get(key)) for key, value in expected.call.items()),
    ]
    for what, wanted, got in comparisons:
        if wanted is not None and got != wanted:
            yield f"{what} is {got}, not {wanted}"
    if found["confidence"] not in expected.confidence:
        yield f"confidence is {found['confidence']}, not {' or '.join(expected.confidence)}"
    suspects = [call.get("kernel") or call["api"] for call in found["suspects"]]
    for name in expected.suspects:
        if not any(name in suspect for suspect in suspects):
            yield f"{name} is not among the suspects {suspects}"
    running = [stream["running"].get("kernel") for stream in found["streams"] if stream["running"]]
    if expected.running and not (
        expected.running in running and expected.running in suspects[: len(running)]
    ):
        yield f"{expected.running} is not both running {running} and a leading suspect {suspects}"
    if expected.cause != "unknown" and not (found["evidence"] and found["advice"]):
        yield "the verdict lacks evidence or advice"


def report_faults(expected: Sequence[Incident], found: Sequence[Any]) -> Iterator[str]:
    waiting = list(expected)
    causes = {incident.cause for incident in expected}
    for position, incident in enumerate(found):
        api = incident["call"]["api"]
        # Newer toolkits launch through __cudaLaunchKernel.
        if waiting and waiting[0].api in (api, api.lstrip("_")):
            yield from (f"{api}: {fault}" for fault in incident_faults(waiting.pop(0), incident))
        elif position == 0 or incident["cause"] not in causes:
            yield f"{api}: an unexpected incident, {incident['cause']}"
    yield from (f"{incident.api}: no incident" for incident in waiting)


def output_faults(scenario: Scenario, plain: Outcome, watched: Outcome) -> Iterator[str]:
    if scenario.hides_failure:
        if plain.status == 0 or watched.status != 0:
            yield f"the statuses are {plain.status} alone and {watched.status} with {scenario.options}"
        return
    watched = replace(watched, stderr=SYNC_WARNING.sub("", watched.stderr, count=1))
    if watched.result != plain.result:
        yield f"the job's status and output changed from {plain.result} to {watched.result}"
    if scenario.incidents:
        if scenario.incidents[0].cause not in watched.stderr:
            yield f"{scenario.incidents[0].cause} was not printed"
    elif plain.status != 0:
        yield f"the job fails without cutriage: {plain.stdout}{plain.stderr}"
    # A framework's own messages carry the time.
    elif "cutriage:" in watched.stderr if scenario.is_framework else watched.stderr != plain.stderr:
        yield "cutriage spoke about a healthy job"


def matching(log: Sequence[Any], keys: Mapping[str, object]) -> list[Any]:
    return [call for call in log if call["status"] == 0 and all(call.get(key) == keys[key] for key in keys)]


def log_faults(scenario: Scenario, site: Site) -> Iterator[str]:
    log = site.log() if scenario.logged else []
    for keys in scenario.logged:
        count = len(matching(log, keys))
        if count == 0 or (count > 1 and not scenario.is_framework):
            yield f"{keys} was logged {count} times"
    incidents = site.incidents("--all") if scenario.recovered else []
    for api in scenario.recovered:
        if not any(
            found["call"]["api"] == api and found["quiet"] and found["recovered"] for found in incidents
        ):
            yield f"{api}: no quiet failure that was recovered"


def verify_faults(scenario: Scenario, processes: Sequence[Any]) -> Iterator[str]:
    counts = [process["verify"] for process in processes if process["verify"]]
    agreed = sum(count["agreed"] + count["sample_agreed"] for count in counts)
    if agreed < scenario.verified or ("--verify" in scenario.options and not counts):
        yield f"{agreed} calls were verified, not {scenario.verified}: {counts}"


def offer_faults(site: Site, printed: str) -> Iterator[str]:
    """--emit-c refuses the same calls as a replay, and takes no time."""
    for offer in set(re.findall(r"cutriage (replay\b.*)", printed)):
        words = [word for word in shlex.split(offer.replace("`", " ")) if word != "--shrink"]
        outcome = site.cutriage(*words, "--emit-c")
        if outcome.status == BAD_INPUT:
            yield f"the report offers `cutriage {offer}`, which says: {outcome.stderr}"


def check(scenario: Scenario, site: Site, *, simulate: bool) -> list[str]:
    """Empty if the scenario passes."""
    job = program(scenario.command)
    plain, watched = (
        site.run(simulated(command, scenario.sim) if simulate else command)
        for command in (job, supervised(job, *scenario.options))
    )
    if plain.status == CANNOT_RUN:
        raise CannotRunError(plain.stdout.strip())
    faults = list(output_faults(scenario, plain, watched))
    try:
        report = site.report()
    except (AssertionError, ValueError) as error:
        faults.append(f"there is no report: {error}")
    else:
        faults += report_faults(scenario.incidents, report["incidents"])
        faults += offer_faults(site, watched.stderr)
        faults += layout_faults(watched.stderr)
        faults += layout_faults(site.read("report"), REPORT_HEIGHT)
        faults += log_faults(scenario, site)
        faults += verify_faults(scenario, report["processes"])
        if not any(process["calls"] for process in report["processes"]):
            faults.append("no call was recorded")
    return [*faults, f"the job printed:\n{watched.stdout}{watched.stderr}"] if faults else []
