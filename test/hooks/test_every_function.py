"""Each function of the simulated libraries that returns a status fails in a job of its own, and ends it."""

import platform
import subprocess

import pytest

from abi.rows import ALL_ROWS
from harness.jobs import preloaded, simulated
from harness.paths import BUILD

CLIENT = BUILD / "test" / "hooks" / "each_function"
EXITED_WITH_1 = 1 << 8
# With a status that says only that something went wrong.
LIBRARIES = {
    "DRIVER": ("libcuda.so.1", 999),
    "CUDART": ("libcudart.so.13", 999),
    "CUBLAS": ("libcublas.so.13", 14),
    "CUBLASLT": ("libcublasLt.so.13", 14),
    "CUDNN": ("libcudnn.so.9", 4000),
}
# What returns no status, returns another call's, or is asked for names that may not exist.
NO_FAILURE_OF_THEIR_OWN = {"BOOKKEEPING", "OBSERVER", "LOOKUP"}


def exported_names(site, soname):
    folders = site.run(simulated(["printenv", "LD_LIBRARY_PATH"])).stdout.strip().split(":")
    path = next(path for folder in folders if (path := site.folder / folder / soname).exists())
    listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_function_that_ended_the_job_is_in_the_report(site, library):
    soname, status = LIBRARIES[library]
    rows = [row for row in ALL_ROWS if row.library == library and row.cpu == platform.machine()]
    hooked = {row.name for row in rows if row.function_class not in NO_FAILURE_OF_THEIR_OWN}
    names = sorted(hooked & exported_names(site, soname))
    assert len(names) > 10

    job = preloaded([str(CLIENT), soname, str(status), *names])
    outcome = site.run(simulated(job), CUTRIAGE_RECORD_ONLY="1", CUTRIAGE_KEEP="1T")
    children = [line.split() for line in outcome.stdout.splitlines()]
    assert [(name, int(ending)) for name, _, ending in children] == [(name, EXITED_WITH_1) for name in names]

    reported = {incident["call"]["api"] for incident in site.incidents() if not incident["recovered"]}
    assert set(names) - reported == set()
    assert outcome.stderr.count("cutriage:") >= len(names)
