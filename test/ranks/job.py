"""Jobs of several ranks on the simulated device. A test waits for what it expects, never for a time."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.jobs import Site, program, simulated, supervised
from harness.process import Outcome, finish
from harness.screen import HEADLINE, layout_faults, passages, rows, unwrapped

PATIENCE_SECONDS = 60
# Whoever has stood still for this long counts as having waited long, which spares the tests a minute each.
IMPATIENT = ("--hang-after", "0.2")
WARM_UP = "init 5xall-reduce=1024 sync"


class Verdict(NamedTuple):
    summary: str | None
    rank: int | None = None
    cause: str | None = None
    confidence: str | None = None


def verdict_of(job: Any) -> Verdict:
    first = job["first"] or {}
    return Verdict(job["summary"], first.get("rank"), first.get("cause"), first.get("confidence"))


def states_of(job: Any) -> str:
    return " ".join(rank["state"] for rank in job["ranks"])


def notes(job: Any, kind: str) -> dict[str, str]:
    return {note["id"]: note["text"] for note in job[kind]}


def only_job(site: Site, *arguments: str) -> Any:
    (job,) = site.report(*arguments)["jobs"]
    return job


def wait_for(expected: object, look: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while (found := look()) != expected:
        assert time.monotonic() < deadline, f"waited for {expected}, and last saw {found}"
        time.sleep(0.05)


def last_lines(stderr: str) -> str:
    return unwrapped("\n".join(passages(stderr)[-1]))


def overview(report: str, label: str) -> list[str]:
    """Rows from under the line that names the job."""
    return rows(re.sub(r"^(?=job )", HEADLINE, report, flags=re.MULTILINE), label)


def collectives(steps: str, count: int = 3) -> list[str]:
    return program(f"collectives ranks={count} {steps}")


def watched(command: Sequence[str], flags: str = "", options: Sequence[str] = ()) -> list[str]:
    return simulated(supervised(command, *options), f"--gpus 8 {flags}")


def glance(site: Site, *arguments: str) -> tuple[Verdict, str] | None:
    """None while the logs are not all there, or are still being made."""
    try:
        job = only_job(site, *arguments)
    except (AssertionError, ValueError):
        return None
    return verdict_of(job), states_of(job)


@dataclass(frozen=True)
class RunningJob:
    site: Site
    process: subprocess.Popen[bytes]

    def reach(self, verdict: Verdict, states: str) -> Any:
        """Returns the job, as the report then has it."""
        wait_for((verdict, states), lambda: glance(self.site))
        return only_job(self.site)

    def stop(self) -> Outcome:
        """As a scheduler does."""
        os.killpg(self.process.pid, signal.SIGTERM)
        outcome = finish(self.process)
        assert list(layout_faults(outcome.stderr)) == []
        return outcome


@contextmanager
def running(
    site: Site, command: Sequence[str], flags: str = "", options: Sequence[str] = IMPATIENT
) -> Iterator[RunningJob]:
    with site.start(watched(command, flags, options)) as process:
        yield RunningJob(site, process)


def hang(site: Site, command: Sequence[str], verdict: Verdict, states: str, flags: str = "") -> Any:
    """The live job must get this verdict, and keep it once it is stopped. Returns the stopped job."""
    with running(site, command, flags) as job:
        job.reach(verdict, states)
        outcome = job.stop()
    stopped = only_job(site)
    assert verdict_of(stopped) == verdict
    assert last_lines(outcome.stderr).startswith(f"cutriage: {verdict.summary} [")
    assert list(layout_faults(site.read("report"))) == []
    return stopped
