"""Jobs of two ranks on the machine's own NCCL. Each check yields what is wrong, if anything."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from harness.jobs import Site, program, supervised
from harness.process import Outcome
from scenarios.check import CANNOT_RUN, CannotRunError

Faults = Iterator[str]
# NCCL connects the ranks in their first collective, and until then even queuing one waits for the others.
WARM_UP = "init all-reduce=1024 sync"
# As a framework's watchdog does. A rank could not exit while NCCL's kernel still ran.
TIME_OUT = "carry-on watch=3000 abort exit=1"
SECOND = "rank 1 did not make collective 2"


def run_ranks(site: Site, steps: str, options: list[str] | None) -> Outcome:
    """With `options` of None, cutriage is left out."""
    probe = site.run(program("collectives gpus=2 group end"))
    if probe.status == CANNOT_RUN:
        raise CannotRunError(probe.stdout.strip())
    job = program(f"collectives ranks=2 {steps}")
    try:
        return site.run(job if options is None else supervised(job, *options))
    except subprocess.TimeoutExpired as error:
        return Outcome(-1, "", f"it was killed after {error.timeout} s")


def differences(expected: dict[str, Any], found: dict[str, Any], outcome: Outcome) -> Faults:
    wrong = [
        f"{key} is {found.get(key)}, not {value}"
        for key, value in expected.items()
        if found.get(key) != value
    ]
    yield from wrong
    if wrong:
        yield f"the job printed:\n{outcome.stdout}{outcome.stderr}"


def verdict(site: Site) -> dict[str, Any]:
    job = site.report()["jobs"][0]
    return {"summary": job["summary"], **(job["first"] or {})}


def healthy(site: Site) -> Faults:
    steps = (
        f"{WARM_UP} 0:send=1 1:receive=0 sync split=0 broadcast all-reduce=2 print=2 destroy use=0 destroy"
    )
    plain, watched = run_ranks(site, steps, None), run_ranks(site, steps, ["--hang-after", "60"])
    expected = {"status": 0, "output": sorted(plain.stdout.splitlines()), "spoke": False, "all-reduces": 4}
    found = {
        "status": watched.status,
        "output": sorted(watched.stdout.splitlines()),
        "spoke": "cutriage:" in watched.stderr,
        "all-reduces": len(site.calls("ncclAllReduce")),
    }
    yield from differences({**expected, "summary": None}, {**found, **verdict(site)}, watched)


def one_exits(site: Site) -> Faults:
    outcome = run_ranks(site, f"{WARM_UP} 1:exit=7 all-reduce=1024 {TIME_OUT}", [])
    yield from differences({"summary": SECOND, "rank": 1, "cause": "rank-missing"}, verdict(site), outcome)


def one_stalls(site: Site) -> Faults:
    outcome = run_ranks(site, f"{WARM_UP} 1:sleep=3000 all-reduce=1024 sync destroy", ["--hang-after", "1"])
    found = {"status": outcome.status, "named": SECOND in outcome.stderr}
    yield from differences({"status": 0, "named": True}, found, outcome)


def sizes_differ(site: Site) -> Faults:
    outcome = run_ranks(site, f"{WARM_UP} 0:all-reduce=1024 1:all-reduce=512 {TIME_OUT}", [])
    yield from differences(
        {"cause": "collective-mismatch", "confidence": "confirmed"}, verdict(site), outcome
    )


def share_a_gpu(site: Site) -> Faults:
    outcome = run_ranks(site, "device=0 init", [])
    yield from differences({"cause": "bad-argument", "confidence": "confirmed"}, verdict(site), outcome)


RANKS: dict[str, Callable[[Site], Faults]] = {
    "ranks-healthy": healthy,
    "ranks-one-exits": one_exits,
    "ranks-one-stalls": one_stalls,
    "ranks-sizes-differ": sizes_differ,
    "ranks-share-a-gpu": share_a_gpu,
}
