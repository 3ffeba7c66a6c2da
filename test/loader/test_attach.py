"""What is particular to a library that dlopen opens. Loader.run repeats the other scenarios that way."""

import subprocess

import pytest

from harness.paths import ROOT, SHIM
from loader.compare import BUILT, CUBLAS_11, DRIVER, MOCKS, copy, gemm

SEARCH_PATH = f"{BUILT / 'O2'}:{MOCKS}"


def test_an_object_that_never_calls_gmon_start(loader):
    symbols = subprocess.check_output(["nm", "-D", loader.clients / "plugin-bare.so"], text=True)
    assert "__gmon_start__" not in symbols
    loader.run("host", f"open {CUBLAS_11}", "open plugin-bare.so", f"in plugin-bare.so gemm {CUBLAS_11} 5")
    assert loader.logged() == [gemm(5)]


def run_host(site, *steps):
    return site.run([str(BUILT / "O2" / "host"), *steps], LD_LIBRARY_PATH=SEARCH_PATH)


def test_an_object_that_was_loaded_and_sealed_before(site):
    steps = [f"open {SHIM}", f"in plugin-bare.so open {DRIVER}", f"in plugin-bare.so copy {DRIVER} 5"]
    assert run_host(site, "open plugin-bare.so", *steps).status == 0
    assert [(call["api"], call["library"], call["bytes"]) for call in site.log()] == [copy(5)]


def test_closing_an_earlier_object_hides_no_later_one(site):
    steps = ["open plugin-bare.so", f"open {SHIM}", "close-only plugin-bare.so", "open wrangler.so"]
    outcome = run_host(site, *steps, "in wrangler.so load")
    assert "cuInit was null" in outcome.stdout


@pytest.mark.parametrize("route", ["in plugin-11.so gemm linked 5", f"gemm {CUBLAS_11} 5"])
def test_after_a_vendors_library_it_stays_out_of_the_way(site, route):
    later = [route, "open plugin-12.so", "in plugin-12.so gemm linked 6"]
    plain = run_host(site, "open plugin-11.so", *later)
    late = run_host(site, "open plugin-11.so", f"open {SHIM}", *later)
    assert late.result == plain.result
    assert not site.logs.exists()


@pytest.mark.parametrize("flags", ["-Wl,-z,now,-z,relro", "-Wl,-z,lazy", "-fno-pic -no-pie"])
def test_while_other_threads_load_libraries(site, flags):
    source, program = ROOT / "test/loader/attach_among_threads.c", site.folder / "program"
    subprocess.check_call(["cc", "-D_GNU_SOURCE", *flags.split(), source, "-o", program, "-ldl", "-pthread"])
    outcome = site.run([str(program), str(SHIM), "plugin-bare.so"], LD_LIBRARY_PATH=SEARCH_PATH)
    assert (outcome.status, outcome.stderr) == (0, "")
    assert "dlsym is in libcutriage.so" in outcome.stdout
    assert "as many writable pages as before" in outcome.stdout
