"""The columns of the scenario table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# Bounds on a verdict's confidence. Claiming too much fails a scenario, as claiming too little does.
POSSIBLE = ("possible",)
LIKELY = ("likely",)
CONFIRMED = ("confirmed",)
AT_MOST_LIKELY = ("possible", "likely")
AT_LEAST_LIKELY = ("likely", "confirmed")
ANY_CONFIDENCE = ("possible", "likely", "confirmed")

# Why a real GPU cannot run a scenario.
INJECTED = "needs an injected failure"
OTHER_VERSIONS = "needs another driver, toolkit or GPU"


@dataclass(frozen=True)
class Incident:
    """What a report must say about one failure. None is not checked."""

    verdict: str  # class/cause
    confidence: Sequence[str]
    api: str
    call: Mapping[str, object] = field(default_factory=dict)  # other keys of the CALL: shapes, status
    role: str | None = "culprit"
    reference: str | None = None
    data: str | None = None  # what the reference computed on
    suspects: Sequence[str] = ()  # parts of kernel names, or entry points
    running: str | None = None  # a kernel that the marks show as running, and so among the few suspects

    @property
    def cause(self) -> str:
        return self.verdict.split("/")[1]


@dataclass(frozen=True)
class Scenario:
    name: str
    command: str  # a program of programs/ or `steps`, and its arguments
    # In the report's order. Any further incident must share a cause with one of these; with none listed,
    # the job must succeed and cutriage must print nothing.
    incidents: Sequence[Incident] = ()
    sim: str = ""  # flags for sim-run
    not_on_gpu: str | None = None  # the reason, if a real GPU cannot run it
    story: str = ""  # what the user saw, for `make demo`
    # Keys of CALLs that succeed. Each is logged once; in a framework, which autotunes, at least once.
    logged: Sequence[Mapping[str, object]] = ()
    recovered: Sequence[str] = ()  # entry points that refuse quietly, after which the job finds another way
    not_on_sim: str | None = None  # the reason, if the simulated device cannot run it
    options: Sequence[str] = ()  # of `cutriage run`
    verified: int = 0  # at least this many calls must agree with the CPU reference
    hides_failure: bool = False  # the job fails alone, and succeeds with those options

    @property
    def is_framework(self) -> bool:
        return self.command.startswith("framework ")
