"""Makes the fuzzers' first inputs out of what the scenarios really leave on the simulated device."""

from __future__ import annotations

import gzip
import hashlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.jobs import Site, preloaded, program, simulated
from harness.paths import ROOT
from postmortem.import_samples import MESSAGES, SAMPLES
from scenarios.table import SCENARIOS

SEPARATOR = b"<file>"  # as in fuzz_log.c
SIZE_LIMIT = 32 << 10
SPEC = re.compile(r"""[`"]((?:gemm|conv|copy|launch|other) \w+=[^`"\n]*)""")


def log_seed(incident: Path) -> bytes:
    """An incident's own copy of the log is compact, so it stands for the process's."""
    facts = [incident.with_name(number) / "facts" for number in ("1", "2")]
    files = [*facts, *(incident / name for name in ("process", "thread-0", "thread-1"))]
    return SEPARATOR.join(path.read_bytes() if path.exists() else b"" for path in files)


def of_job(site: Site) -> Iterator[tuple[str, bytes]]:
    for facts in site.logs.glob("*/[12]/facts"):
        yield "log", log_seed(facts.parent)
    for call in site.log("--failed"):
        yield "spec", call["spec"].encode()
    site.read("bundle", "-o", "bundle.tar.gz")
    bundle = (site.folder / "bundle.tar.gz").read_bytes()
    yield "bundle", bundle
    yield "bundle", gzip.decompress(bundle)


def of_scenarios() -> Iterator[tuple[str, bytes]]:
    """One scenario for each cause and entry point."""
    rows = {(row.incidents[0].cause, row.incidents[0].api): row for row in SCENARIOS if row.incidents}
    for row in rows.values():
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder))
            outcome = site.run(simulated(preloaded(program(row.command)), row.sim), CUTRIAGE_TIMEOUT="2")
            yield "import", (outcome.stdout + outcome.stderr).encode(errors="surrogateescape")
            if site.logs.exists():
                yield from of_job(site)


def of_sources() -> Iterator[tuple[str, bytes]]:
    for path in (ROOT / "docs" / "reproducing.md", ROOT / "test" / "unit" / "test_spec.c"):
        for spec in SPEC.findall(path.read_text()):
            yield "spec", spec.encode()
    for sample in SAMPLES.values():
        yield "import", sample.text.encode(errors="surrogateescape")
        yield "import", sample.text.encode("utf-16", errors="replace")
    for text, _, _ in MESSAGES:
        yield "import", text.encode()


def write_seeds(folder: Path) -> None:
    """Into a folder for each fuzzer."""
    for fuzzer, seed in (*of_sources(), *of_scenarios()):
        if len(seed) <= SIZE_LIMIT:
            (folder / fuzzer).mkdir(parents=True, exist_ok=True)
            (folder / fuzzer / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
