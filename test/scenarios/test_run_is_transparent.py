"""To whoever starts it and to the job, `run` is as nearly as possible not there."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness.jobs import program, simulated, supervised

FAILING_JOB = "steps start bad-gemm=4 exit=3"


@contextmanager
def as_a_shell_would(site, script):
    """In a group of its own within our session: the kernel lets no terminal signal stop an orphaned group."""
    command = ["env", "--default-signal", *supervised(["sh", "-c", f"echo $$; {script}"], "--quiet")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, cwd=site.folder, env=site.environment, preexec_fn=os.setpgrp, **pipes
    ) as run:
        try:
            yield run, int(run.stdout.readline())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def stop_signal_of(run, wait_until):
    wait_until(lambda: is_stopped(run.pid))
    return os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1])


@pytest.mark.parametrize("continued", ["group", "run", "job"])
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP], ids=lambda s: s.name)
def test_run_stops_and_goes_on_with_the_job(site, wait_until, number, continued):
    script = f"for i in 1 2; do kill -{number.value} $$; echo on; read line; done; exit 7"
    with as_a_shell_would(site, script) as (run, job):
        for _ in range(2):
            assert stop_signal_of(run, wait_until) == number
            os.kill({"group": -run.pid, "run": run.pid, "job": job}[continued], signal.SIGCONT)
            assert run.stdout.readline() == b"on\n"
            wait_until(lambda: not is_stopped(run.pid))
            os.write(run.stdin.fileno(), b"\n")
        assert run.wait(60) == 7


def test_a_job_that_is_killed_while_stopped_ends_run(site, wait_until):
    with as_a_shell_would(site, "kill -STOP $$") as (run, job):
        stop_signal_of(run, wait_until)
        os.kill(job, signal.SIGKILL)
        assert run.wait(60) == -signal.SIGKILL


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_stop_that_is_sent_to_run_stops_the_job(site, wait_until, send):
    with as_a_shell_would(site, "read line; exit 7") as (run, job):
        send(run.pid, signal.SIGTSTP)
        assert stop_signal_of(run, wait_until) == signal.SIGTSTP
        assert is_stopped(job)
        send(run.pid, signal.SIGCONT)
        run.stdin.close()
        assert run.wait(60) == 7


def test_run_does_not_stop_for_a_job_that_ignores_the_signal(site):
    with as_a_shell_would(site, "trap '' TSTP; kill -TSTP 0; sleep 0.3; exit 7") as (run, _):
        assert run.wait(60) == 7


def test_an_interrupt_from_the_terminal_reaches_a_job_with_a_group_of_its_own(site):
    script = "import os, signal; os.setpgid(0, 0); print('ready', flush=True); signal.pause()"
    ours, theirs = pty.openpty()
    job = ["env", "--default-signal", *supervised([sys.executable, "-c", script], "--quiet")]
    with subprocess.Popen(
        ["setsid", "--ctty", *job], cwd=site.folder, stdin=theirs, stdout=subprocess.PIPE
    ) as run:
        try:
            assert run.stdout.readline() == b"ready\n"
            os.write(ours, b"\x03")
            assert run.wait(60) == -signal.SIGINT
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)


def test_as_a_containers_first_process_run_reaps_orphans(site):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*container, "true"], check=False).returncode:
        pytest.skip("this machine allows no process namespaces")
    script = """
        orphans=$(for i in 1 2 3 4 5; do (sleep 0.1 & echo $!); done)
        for orphan in $orphans; do
            for i in $(seq 200); do [ -e /proc/$orphan ] && sleep 0.05; done
            [ -e /proc/$orphan ] && exit 1
        done
        exit 7
    """
    assert site.run([*container, *supervised(["sh", "-c", script])]).status == 7


@pytest.mark.parametrize(
    "inner",
    [[], ["--dir", "inner"], ["--dir", "./cutriage-logs/."], ["--dir", "inner", "--", *supervised([])[:-1]]],
    ids=["same folder", "other folder", "other name", "three deep"],
)
def test_an_outer_run_agrees_with_an_inner_one(site, inner):
    outcome = site.run(simulated(supervised(supervised(program(FAILING_JOB), "--quiet", *inner))))
    assert outcome.status == 3
    headlines = [line for line in outcome.stderr.splitlines() if line.startswith("cutriage: ")]
    assert ["bad-argument" in line for line in headlines] == [True, False]
    assert "exited with status 3" in headlines[1]
    assert "no CUDA call was seen" not in outcome.stderr
    assert [path for path in site.files() if path.name.startswith(".inner-runs")] == []


def test_an_inner_run_speaks_only_of_its_own_job(site):
    second = supervised(program("steps start gemm exit=4"))
    script = '"$0" start bad-gemm=4 2>/dev/null; "$@" 2>second'
    assert site.run(simulated(supervised(["sh", "-c", script, *program("steps"), *second]))).status == 4
    assert "bad-argument" not in (site.folder / "second").read_text()


def test_a_job_built_with_address_sanitizer_starts(site):
    (site.folder / "job.c").write_text("int main(void) { return 7; }")
    assert site.run(["cc", "-fsanitize=address", "job.c", "-o", "job"]).status == 0
    assert site.run(supervised(["./job"]), ASAN_OPTIONS="detect_leaks=0").status == 7


# As gcc 16's AddressSanitizer does, it looks up a name before its own string functions work.
EARLY_LOOK_UP = """
#include <dlfcn.h>
static int has_started;
static void start(void) { has_started = dlsym(RTLD_DEFAULT, "getpid") != 0; }
__attribute__((section(".preinit_array"), used)) static void (*first)(void) = start;
unsigned long strlen(const char *text) {
    unsigned long length = 0;
    if (!has_started) __builtin_trap();
    while (text[length]) length++;
    return length;
}
int main(void) { return 7; }
"""


def test_a_look_up_before_the_jobs_own_string_functions_work(site):
    (site.folder / "job.c").write_text(EARLY_LOOK_UP)
    assert site.run(["cc", "-D_GNU_SOURCE", "-rdynamic", "job.c", "-o", "job", "-ldl"]).status == 0
    assert site.run(supervised(["./job"])).status == 7


LEAKLESS_DRIVER = """
int cuMemAlloc_v2(unsigned long *address, unsigned long size) { *address = 1 << 20; return 0; }
int cuModuleGetFunction(unsigned long *kernel, void *module, const char *name) { *kernel = 8; return 0; }
"""
LEAKLESS_JOB = """
#include <pthread.h>
int cuMemAlloc_v2(unsigned long *, unsigned long), cuModuleGetFunction(unsigned long *, void *, const char *);
static void *work(void *unused)
{
    unsigned long made;
    cuMemAlloc_v2(&made, 64);
    cuModuleGetFunction(&made, 0, "kernel");
    return 0;
}
int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0);
}
"""


def test_a_job_that_checks_for_leaks_finds_none_of_ours(site):
    (site.folder / "driver.c").write_text(LEAKLESS_DRIVER)
    (site.folder / "job.c").write_text(LEAKLESS_JOB)
    build = (
        "cc -shared -fPIC driver.c -Wl,-soname,libcuda.so.1 -o libcuda.so.1 && "
        "cc -fsanitize=address -pthread job.c libcuda.so.1 -o job"
    )
    assert site.run(["sh", "-c", build]).status == 0
    if site.run(["./job"], LD_LIBRARY_PATH=str(site.folder)).status != 0:
        pytest.skip("LeakSanitizer needs ptrace")
    outcome = site.run(supervised(["./job"]), LD_LIBRARY_PATH=str(site.folder))
    assert (outcome.status, outcome.stderr) == (0, "")
    assert site.calls("cuMemAlloc_v2")
