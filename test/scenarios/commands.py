"""`replay` and `doctor` on a sound machine. Each check yields what is wrong, if anything."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from harness.jobs import Site, program, supervised
from replay.specs import BACKEND, SOUND

Faults = Iterator[str]
# Whether a GPU has an engine for these, or takes these types and steps, depends on the GPU.
REFUSALS = ("algorithm-unsupported", "type-unsupported", "layout-unsupported", "misaligned")


def answer(site: Site, *arguments: str) -> Any:
    outcome = site.cutriage(arguments[0], "--json", *arguments[1:])
    if outcome.status not in (0, 1):
        raise AssertionError(f"cutriage {arguments[0]} exited with {outcome.status}: {outcome.stderr}")
    return json.loads(outcome.stdout)


def doctor_passes(site: Site) -> Faults:
    checks = answer(site, "doctor")["checks"]
    yield from (f"this check failed: {check}" for check in checks if not check["passed"])
    made = {check["id"] for check in checks if not check.get("skipped")}
    yield from (f"the check {name} was not made" for name in {"gpu", "cublas", "cudnn"} - made)


def sound_calls_replay(site: Site) -> Faults:
    """A wrong result here means that the CPU reference or its bound is wrong about a real GPU."""
    for spec in [*SOUND, *BACKEND]:
        replay = answer(site, "replay", spec)
        if spec in BACKEND and replay["cause"] in REFUSALS:
            continue
        if replay["cause"] or not replay["gpu"] or replay["gpu"]["outcome"] != "worked":
            yield f"{spec}: {replay['cause']}, {replay['gpu']}"


def an_incident_replays(site: Site) -> Faults:
    site.run(supervised(program("gemm m=10 n=30 k=64 lda=9")))
    replay = answer(site, "replay", str(site.logs))
    if (replay["cause"], replay["gpu"]["outcome"]) != ("bad-argument", "failed"):
        yield f"the replay gave {replay['cause']}, {replay['gpu']}"


COMMANDS: dict[str, Callable[[Site], Faults]] = {
    "doctor": doctor_passes,
    "replay-sound-calls": sound_calls_replay,
    "replay-an-incident": an_incident_replays,
}
