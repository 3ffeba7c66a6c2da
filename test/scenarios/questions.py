"""What only a real GPU can settle. No answer is right or wrong: each says what the simulator should do."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.jobs import Site, program, supervised
from scenarios.check import CANNOT_RUN
from scenarios.libraries import without_our_libraries

Answer = Iterator[str]
CORE_DUMP_FLAGS = "skip_global_memory,skip_nonrelocated_elf_images"


def verdict_of(site: Site, command: list[str], logs: str) -> str:
    outcome = site.run(supervised(command), CUTRIAGE_DIR=logs)
    lines = [line for line in outcome.stderr.splitlines() if line.startswith("cutriage:")]
    return f"exit status {outcome.status}; " + (lines[0] if lines else "cutriage printed nothing")


def first_calls(site: Site) -> Answer:
    """With a static runtime, does cutriage print when a new thread makes its first call?"""
    for call in ("sync", "stream", "event", "launch"):
        yield f"{call}: " + verdict_of(site, program(f"ask-static first={call}"), call)


def holders_in(logs: Path) -> str:
    for facts in sorted(logs.glob("*/*/facts")):
        pid = facts.parent.parent.name.split("-")[-2]
        lines = [line for line in facts.read_text().splitlines() if line.startswith(("holder", "nvml.late"))]
        return f"our pid is {pid}, and NVML gave: {'; '.join(lines) or 'nothing'}"
    return "there was no incident"


def holders(site: Site) -> Answer:
    """When a job has run out of memory and exits, is its pid among NVML's holders?"""
    yield "beside a neighbour: " + verdict_of(
        site, program("allocate percent=10 full=neighbour"), "neighbour"
    )
    yield holders_in(site.folder / "neighbour")
    without_our_libraries(site)
    yield "PyTorch: " + verdict_of(site, program("framework torch too-large"), "torch")
    yield holders_in(site.folder / "torch")


def after_a_fault(site: Site) -> Answer:
    """After a fault, what is in the driver's log, and what do our queries return on a second thread?"""
    yield from site.run(program("ask after=fault")).stdout.splitlines()


def routine_failures(site: Site) -> Answer:
    """Which failures are routine? These jobs are healthy, and end with status 1."""
    without_our_libraries(site)
    for job in ("torch", "torch attention", "torch compiled", "jax"):
        command = supervised(program(f"framework {job} exit-1"))
        outcome = site.run(command, CUTRIAGE_DIR=job)
        if outcome.status == CANNOT_RUN:
            yield f"{job}: {outcome.stdout.strip()}"
            continue
        failed = Counter(f"{call['api']} {call['status_name']}" for call in site.log(job) if call["status"])
        shown = [incident["cause"] for incident in site.incidents(job)]
        ending = "ran to its end" if outcome.stdout.endswith("done\n") else "STOPPED EARLY"
        yield f"{job} {ending}; verdicts: {shown or 'none'}; failed calls: {dict(failed) or 'none'}"


def small_operands(site: Site) -> Answer:
    """Does a GEMM fault on an operand of 1 KiB that is short, freed, or from malloc?"""
    for kind in ("short", "freed", "host"):
        yield f"{kind}: " + site.run(program(f"ask operand={kind}")).stdout.strip()


def marks(site: Site) -> Answer:
    """Do marks arrive after a fork? What do they and cuFuncGetParamInfo cost, and is it safe in a capture?"""
    for experiment in ("after=fork", "cost=marks"):
        yield from site.run(program(f"ask {experiment}")).stdout.splitlines()


def fault_distance(site: Site) -> Answer:
    """How many logged calls after its launch does a kernel's fault surface in a PyTorch step?"""
    without_our_libraries(site)
    outcome = site.run(supervised(program("framework torch bad-index")))
    if outcome.status == CANNOT_RUN:
        yield outcome.stdout.strip()
        return
    calls = site.log()
    failed = next((place for place, call in enumerate(calls) if call["status"] == 710), None)
    lookups = [place for place, call in enumerate(calls[:failed]) if is_lookup(call.get("kernel") or "")]
    if failed is None or not lookups:
        yield f"no assertion after a look-up was logged, and the job ended with {outcome.status}"
    else:
        yield f"{failed - lookups[-1]} calls later, in {calls[failed]['api']}"


def is_lookup(kernel: str) -> bool:
    return "gather" in kernel or "indexSelect" in kernel


def describe_dump(path: Path) -> str:
    with path.open("rb") as file:
        header = file.read(64).ljust(64, b"\0")
    (machine,), (sections,) = struct.unpack_from("<H", header, 18), struct.unpack_from("<H", header, 60)
    return f"{path.stat().st_size} bytes, beginning {header[:4]!r}, machine {machine:#x}, {sections} sections"


def core_dumps(site: Site) -> Answer:
    """What does a core dump look like, and what do skip_abort and log_only do to the job?"""
    for flag in ("", "skip_abort", "log_only"):
        dump = site.folder / f"dump-{flag}"
        outcome = site.run(
            program("steps start fault sync"),
            CUDA_ENABLE_COREDUMP_ON_EXCEPTION="1",
            CUDA_COREDUMP_FILE=str(dump),
            CUDA_COREDUMP_GENERATION_FLAGS=f"{CORE_DUMP_FLAGS},{flag}".rstrip(","),
        )
        written = describe_dump(dump) if dump.exists() else "no dump"
        yield f"{flag or 'default'}: exit status {outcome.status}; {written}; it printed {outcome.stdout!r}"


def dump_reader(site: Site) -> Answer:
    """Does cutriage find the kernel, its line and its launch in a real dump?"""
    site.run(supervised(program("steps start clip=9 fault sync"), "--coredump"))
    for incident in site.incidents()[:1]:
        yield f"{incident['cause']}; the dump says {incident['core_dump']}"
        yield f"suspects: {[call.get('kernel', call['api']) for call in incident['suspects']]}"


QUESTIONS: dict[str, Callable[[Site], Answer]] = {
    "question-first-calls": first_calls,
    "question-holders": holders,
    "question-after-a-fault": after_a_fault,
    "question-routine-failures": routine_failures,
    "question-small-operands": small_operands,
    "question-marks": marks,
    "question-fault-distance": fault_distance,
    "question-core-dumps": core_dumps,
    "question-dump-reader": dump_reader,
}
