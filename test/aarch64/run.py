"""run.py build|packages PAGE_KIB...: tests the aarch64 build, or its archive and wheel, in the guest.

GUEST_TESTS replaces pytest's arguments.
"""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from pathlib import Path

from aarch64.exchange import CASES, differences, write_log
from aarch64.machine import BUILT, build_simulator, run_pytest
from harness.jobs import Site
from harness.paths import BUILD

# A folder for each machine, which holds a folder for each log.
LOGS = BUILT / "logs"
BUILD_FILES = ("cutriage", "libcutriage.so", "O0/libcutriage.so", "test", "bench", "sim", "cuda/lib")


def tests_in(file: str, *names: str) -> list[str]:
    return [f"test/{file}::test_{name}" for name in names]


FOR_EACH_PAGE_SIZE = [
    "test/aarch64/test_page_size.py",
    *tests_in("loader/test_missing.py", "a_weak_reference_finds_only_what_is_there"),
    *tests_in("scenarios/test_hosts.py", "the_pages_that_marks_pin_are_kept_from_children"),
    *tests_in("hooks/test_copies.py", "arguments_at_the_very_end_of_a_mapping_are_read"),
]
# The loader suite, and of the other suites what depends most on the processor.
ONCE = [
    "test/aarch64/test_processor.py",
    "test/loader",
    *tests_in(
        "scenarios/test_hosts.py",
        "a_failure_in_a_coroutine",
        "a_damaged_stack_is_followed_as_far_as_it_is_whole",
        "a_thread_that_left_a_call_is_still_watched",
        "the_clean_up_of_a_cancelled_wait_is_watched",
        "a_signal_handlers_calls_during_a_wait_are_recorded",
        "calls_from_signals_that_land_anywhere",
        "a_sandbox_that_allows_no_new_process",
    ),
    *tests_in("hooks/test_copies.py", "the_real_runtime", "unreadable_arguments_leave_the_runtime_to_refuse"),
]


def run_guest(page_kib: int, files: dict[str, Path], tests: list[str], results: Path) -> bool:
    print(f"=== aarch64, emulated, with pages of {page_kib} KiB ===", flush=True)
    return run_pytest(page_kib, files, shlex.split(os.environ.get("GUEST_TESTS", "")) or tests, results)


def host_reads_alike(results: Path) -> bool:
    found = [differences(folder) for folder in sorted(results.glob("*"))]
    for lines in filter(None, found):
        print(*lines[:40], sep="\n")
    print(f"This machine reads {found.count([])} of the guest's {len(found)} logs as the guest did.")
    return not any(found)


def check_build(pages: list[int]) -> bool:
    """Each guest also reads the logs of this machine, and of the guests before it."""
    for case in CASES.values():
        build_simulator(case.sim)
    shutil.rmtree(LOGS, ignore_errors=True)
    write_log(Site(LOGS / "host" / "paddle-conv-full-gpu"), "paddle-conv-full-gpu")
    files = {name: BUILT / name for name in (*BUILD_FILES, LOGS.name)}
    outcomes = []
    for page_kib in pages:
        tests = FOR_EACH_PAGE_SIZE + ONCE if page_kib == pages[0] else FOR_EACH_PAGE_SIZE
        results = LOGS / f"pages-{page_kib}"
        outcomes += [run_guest(page_kib, files, tests, results), host_reads_alike(results)]
    return all(outcomes)


def check_packages(pages: list[int]) -> bool:
    (pip,) = BUILD.glob("venv/lib/python3*/site-packages/pip")
    files = {"sim": BUILT / "sim", "pip": pip, "glibc": BUILT / "sysroot/lib64"}
    files.update({f"dist/{path.name}": path for path in BUILD.glob("dist/*aarch64*")})
    return run_guest(pages[0], files, ["test/aarch64/test_packages.py"], BUILT / "results")


if __name__ == "__main__":
    check = {"build": check_build, "packages": check_packages}[sys.argv[1]]
    sys.exit(0 if check([int(page_kib) for page_kib in sys.argv[2:]]) else 1)
