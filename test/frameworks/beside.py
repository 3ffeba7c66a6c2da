"""Puts what cutriage prints for a failure beside what the framework prints by itself."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from frameworks.job import CLIENTS, Job
from harness.screen import layout_faults, passages, unwrapped


@dataclass(frozen=True)
class Pair:
    theirs: str
    ours: str
    last_lines: str

    def check_adds(self, facts: Iterable[str], in_last_lines: Iterable[str] = ()) -> None:
        """Each fact is in our text, and not in the framework's."""
        for text, wanted in ((self.ours, facts), (self.last_lines, in_last_lines)):
            for fact in wanted:
                assert fact in text, text
                assert fact not in self.theirs, self.theirs


def compare(job: Job, flags: str) -> Pair:
    plain, watched = job.run(flags, shim=False).outcome, job.run(flags, shim=True).outcome
    assert watched.status != 0
    assert watched.result == plain.result
    assert list(layout_faults(watched.stderr)) == []
    ours = ["\n".join(passage) for passage in passages(unwrapped(watched.stderr))]
    return Pair(plain.stderr, "\n".join(ours), ours[-1])


def line_of(client: str, mark: str) -> int:
    """The number of the client's line that ends with `# mark`."""
    lines = (CLIENTS / client).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"  # {mark}"))
    return number
