"""A framework on NVIDIA's real libraries with no device, where it gets as far as its start-up failure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.jobs import Site, supervised

# The cause that each libcuda in an environment has to give.
DRIVERS = {
    "stub-driver": "targets/x86_64-linux/lib/stubs/libcuda.so",
    "no-device": "cuda-compat/libcuda.so.1",
}


@dataclass(frozen=True)
class DoomedJob:
    site: Site
    command: Sequence[str]
    cause: str
    variables: Mapping[str, str]

    def first_incident(self, complaint: str, *, is_probe: bool = False) -> Any:
        """The job ends with its own complaint, with and without the shim, and is told why it failed."""
        plain = self.site.run(self.command, **self.variables)
        watched = self.site.run(supervised(self.command), **self.variables)
        assert plain.status != 0
        assert watched.result == plain.result
        assert complaint in plain.stderr
        assert complaint in watched.stderr
        # A framework that would go on without a GPU only asks for one, and is told without being blamed.
        verdict = self.cause if is_probe else f"{self.cause}, confirmed"
        assert f"[driver: {verdict}]" in watched.stderr
        incidents = self.site.incidents()
        assert {(incident["class"], incident["cause"]) for incident in incidents} == {("driver", self.cause)}
        return incidents[0]


def install_driver(environment: Path, cause: str, site: Site) -> Path:
    """A folder whose libcuda.so.1 gives that cause."""
    folder = site.folder / "driver"
    folder.mkdir()
    (folder / "libcuda.so.1").symlink_to(environment / DRIVERS[cause])
    return folder
