"""`import cutriage` and `python -m cutriage`."""

import json
import re
import shutil
import sys

import pytest

from harness.jobs import preloaded, simulated
from harness.paths import BUILD, CUTRIAGE, ROOT, SHIM
from harness.screen import passages

FAULT = "--fault wild:ILLEGAL_ADDRESS"
FAILURES = {
    "tiny.multiply(); tiny.multiply(3)": "bad-argument",
    "tiny.multiply(); tiny.exhaust()": "out-of-memory",
    "tiny.multiply(); tiny.launch('wild')": "earlier-memory-fault",
}


def python(code):
    return [sys.executable, "-c", code]


def run(site, code, **variables):
    return site.run(simulated(python(code), FAULT), **variables)


def causes(site, *paths):
    return [incident["cause"] for incident in site.incidents(*paths)]


def headlines(outcome):
    return [passage[0] for passage in passages(outcome.stderr)]


@pytest.mark.parametrize("code", FAILURES)
def test_it_gives_the_log_and_the_verdict_of_the_preload(site, code):
    imported = run(site, f"import cutriage, tiny; {code}")
    reference = site.run(
        simulated(preloaded(python(f"import tiny; {code}")), FAULT), CUTRIAGE_DIR="reference"
    )
    assert imported.result == reference.result == (1, "")
    assert headlines(imported) == headlines(reference)
    assert len(headlines(imported)) == 1
    assert causes(site) == causes(site, "reference") == [FAILURES[code]]
    ours, theirs = (
        [(call["api"], call["status"], call.get("spec")) for call in site.log(logs)]
        for logs in (site.logs, "reference")
    )
    assert ours == theirs


def test_a_job_without_gpu_calls_leaves_nothing(site):
    outcome = site.run(python("import cutriage"))
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "", "")
    assert not site.logs.exists()


def test_a_library_that_is_missing_is_named_at_a_failed_exit(site):
    outcome = site.run(python("import cutriage, ctypes; ctypes.CDLL('libcudnn.so.3')"))
    assert outcome.status == 1
    assert [incident["call"]["api"] for incident in site.incidents()] == ["dlopen"]
    assert len(headlines(outcome)) == 1


AGAIN = "[sys.modules.pop(name) for name in list(sys.modules) if 'cutriage' in name]; import cutriage"


@pytest.mark.parametrize("start", [list, preloaded], ids=["alone", "preloaded"])
def test_another_import_changes_nothing(site, start):
    code = f"import cutriage, os, sys, tiny; {AGAIN}; tiny.multiply(); print(os.environ['LD_PRELOAD'])"
    assert site.run(simulated(start(python(code)))).result == (0, f"{SHIM.resolve()}\n")
    assert len(site.calls("cublasSgemm_v2")) == 1


def test_under_the_preload_it_may_come_late(site):
    outcome = site.run(simulated(preloaded(python("import tiny; tiny.multiply(); import cutriage"))))
    assert (outcome.status, outcome.stderr) == (0, "")


def test_after_the_framework_it_is_refused(site):
    outcome = run(site, "import tiny, cutriage")
    assert outcome.status == 1
    assert re.search(
        r"ImportError: cutriage was imported too late.* libcud\S+ is already loaded", outcome.stderr
    )
    assert "`import cutriage` before all other imports" in outcome.stderr


def test_a_refusal_is_repeated_and_leaves_the_job_as_it_was(site):
    code = """import os, tiny
for _ in range(2):
    try:
        import cutriage
    except ImportError:
        print("refused")
tiny.multiply()
print(os.environ.get("LD_PRELOAD"))"""
    assert run(site, code).result == (0, "refused\nrefused\nNone\n")
    assert not site.logs.exists()


WORKERS = {
    "subprocess": "subprocess.run([sys.executable, '-c', 'import tiny; tiny.multiply(3)'])",
    "fork": "os.wait() if os.fork() else __import__('tiny').multiply(3)",
}


@pytest.mark.parametrize("kind", WORKERS)
def test_workers_are_watched(site, kind):
    outcome = run(site, f"import cutriage, os, subprocess, sys; {WORKERS[kind]}")
    assert causes(site) == ["bad-argument"]
    assert len(headlines(outcome)) == 1


def test_workers_keep_other_preloads_and_lose_a_wrong_path_to_ours(site):
    code = "import cutriage, os; print(os.environ['LD_PRELOAD'])"
    outcome = site.run(python(code), LD_PRELOAD="/nowhere/libcutriage.so libm.so.6")
    assert outcome.stdout == f"{SHIM.resolve()}:libm.so.6\n"


def test_workers_are_watched_from_a_folder_with_a_space(site):
    packages = shutil.copytree(site.folder / "packages", site.folder / "my packages")
    code = f"import cutriage, subprocess, sys; print(cutriage.__file__); {WORKERS['subprocess']}"
    outcome = run(site, code, PYTHONPATH=f"{packages}:{site.environment['PYTHONPATH']}")
    assert outcome.stdout.startswith(str(packages))
    assert "bad-argument" in outcome.stderr


def test_report_is_of_this_process_alone(site):
    run(site, "import cutriage, tiny; tiny.exhaust()")
    code = """import cutriage, json, os, tiny
before = cutriage.report()
try:
    tiny.multiply(3)
except RuntimeError:
    print(json.dumps([os.getpid(), before, cutriage.report()]))"""
    pid, before, after = json.loads(run(site, code).stdout)
    assert before["incidents"] == []
    assert [incident["cause"] for incident in after["incidents"]] == ["bad-argument"]
    assert [process["pid"] for process in after["processes"]] == [pid]
    assert after.keys() == site.report().keys()


def test_report_says_when_the_log_is_gone(site):
    code = "import cutriage, shutil; cutriage.report(); shutil.rmtree('cutriage-logs'); cutriage.report()"
    assert "RuntimeError: cutriage has no log folder" in site.run(python(code)).stderr


def test_the_module_is_the_command(site):
    module = [sys.executable, "-m", "cutriage"]
    assert site.run([*module, "--version"]) == site.cutriage("--version")
    assert site.run([*module, "nonsense"]) == site.cutriage("nonsense")
    job = ["run", "--", "sh", "-c", "echo $LD_PRELOAD $ASAN_OPTIONS; grep SigIgn /proc/self/status; exit 7"]
    assert site.run([*module, *job]).result == site.cutriage(*job).result


@pytest.mark.skipif(BUILD.resolve() != (ROOT / "build").resolve(), reason="a checkout's package uses build/")
def test_it_works_from_a_checkout(site):
    outcome = site.run([sys.executable, "-m", "cutriage", "--library"], PYTHONPATH=str(ROOT / "python"))
    assert outcome.stdout == f"{SHIM.resolve()}\n"


def test_a_package_without_its_files_says_so(site):
    (site.folder / "packages/bin" / CUTRIAGE.name).unlink()
    assert "ImportError: cutriage's command and libcutriage.so" in site.run(python("import cutriage")).stderr


LOOK_UP_WHILE_LISTING = """import ctypes, threading, cutriage
libc = ctypes.CDLL("libc.so.6")
listing, looked_up = threading.Event(), threading.Event()
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
def wait(info, size, context):
    listing.set()
    return looked_up.wait()
threading.Thread(target=libc.dl_iterate_phdr, args=(wait, None)).start()
listing.wait()
print(libc["abs"](-7))
looked_up.set()"""


def test_a_look_up_does_not_wait_for_a_thread_that_lists_the_libraries(site):
    assert site.run(python(LOOK_UP_WHILE_LISTING)).result == (0, "7\n")
