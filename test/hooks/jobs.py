"""The C clients of this folder, and the facts that their failures leave."""

from __future__ import annotations

import re

from harness.jobs import Site, preloaded, simulated
from harness.paths import BUILD, ROOT, TOOLKIT

OPERANDS = re.findall(r"^    OPERAND_(\w+),", (ROOT / "record/call/call.h").read_text(), re.M)
# No driver is asked, and no GPU is found even on a machine that has one.
NO_DEVICE = {"LD_LIBRARY_PATH": str(TOOLKIT / "lib"), "CUDA_VISIBLE_DEVICES": "", "CUTRIAGE_RECORD_ONLY": "1"}


def client(name: str, *cases: str) -> list[str]:
    return [str(BUILD / "test" / "hooks" / name), *cases]


def run_real(site: Site, name: str, *cases: str) -> list[str]:
    """Runs on NVIDIA's libraries, where the shim must change nothing. Returns the printed lines."""
    plain = site.run(client(name, *cases), **NO_DEVICE)
    watched = site.run(preloaded(client(name, *cases)), **NO_DEVICE)
    assert plain.status == 0, plain.stderr
    assert watched.result == plain.result
    return watched.stdout.splitlines()


def heap_growth(site: Site, name: str, case: str) -> int:
    """Bytes, over many rounds of a case that come after as many others."""
    return int(site.run(preloaded(client(name, f"churn+unused+{case}")), **NO_DEVICE).stdout)


def run_simulated(site: Site, flags: str, name: str, *arguments: str) -> list[str]:
    outcome = site.run(simulated(preloaded(client(name, *arguments)), flags))
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout.splitlines()


def specs(site: Site, api: str) -> list[str]:
    return [call["spec"] for call in site.calls(api)]


def facts(site: Site) -> dict[str, str]:
    """Those of the only incident."""
    (path,) = site.logs.glob("*/[0-9]*/facts")
    return {name: value for name, _, value in (line.partition(" ") for line in path.read_text().splitlines())}


def addresses(site: Site) -> dict[str, int]:
    saved = facts(site)
    names = {name: f"operand.address[{i}]" if i else "operand.address" for i, name in enumerate(OPERANDS)}
    return {name: int(saved[fact]) for name, fact in names.items() if fact in saved}


def passed(*names: str) -> dict[str, int]:
    """The pointers that a client gives for these operands when it has no device."""
    return {name: 0x10000 * (OPERANDS.index(name) + 1) for name in names}
