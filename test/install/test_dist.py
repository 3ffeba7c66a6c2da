"""What `make dist` left. `make test-dist` runs these, and says where glibc 2.17 is."""

import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.jobs import simulated
from harness.paths import BUILD, CUTRIAGE, ROOT, TOOLKIT
from install.outside import CAUSE, JOB_ARGUMENTS, SIM_FLAGS

pytestmark = [pytest.mark.slow, pytest.mark.dist]

CPU = platform.machine()
LOADER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[CPU]


def newest(pattern):
    return max((BUILD / "dist").glob(pattern), key=os.path.getmtime)


def unpack(folder):
    subprocess.check_call(["tar", "-xf", newest(f"*-{CPU}.tar.xz"), "-C", folder])
    (tree,) = folder.glob(f"cutriage-*-linux-{CPU}")
    return tree


def test_the_archive_works_wherever_it_is_unpacked(outside):
    outside.require_diagnosis(unpack(outside.folder))


def test_the_wheel_works(outside):
    wheel = shutil.copy(newest(f"*-manylinux_2_17_{CPU}.manylinux2014_{CPU}.whl"), outside.folder)
    outside.as_user(*outside.make_environment(), "install", "--no-index", wheel)
    outside.require_diagnosis(outside.folder / "venv")
    outside.require_import(outside.folder / "venv/bin/python")


@pytest.fixture(scope="module")
def old_build():
    """The simulated device and the job, built for glibc 2.17. Returns their folder and library path."""
    folder, compiler = BUILD / "portable" / "test", os.environ["PORTABLE_CC"]
    sim = ["make", "-s", f"-j{os.cpu_count()}", "-C", ROOT / "test/sim", f"OUT={folder}", f"CC={compiler}"]
    subprocess.check_call(sim, env={"PATH": os.environ["PATH"]})
    libraries = [*folder.glob("cud*-*"), folder / "driver"]
    job = [
        *("-D_GNU_SOURCE", "-I.", f"-isystem{TOOLKIT}/include", "test/scenarios/programs/gemm.c"),
        *("test/scenarios/common/job.c", "test/scenarios/common/options.c"),
        *(f"-L{library}" for library in libraries),
        *("-lcublas", "-lcudart", "-pthread", "-ldl", "-Wl,--allow-shlib-undefined"),
    ]
    for name, arguments in {
        "gemm": job,
        "gemm.so": ["-shared", "-fPIC", *job],
        "late_threads": ["-D_GNU_SOURCE", "test/install/late_threads.c", "-ldl"],
    }.items():
        subprocess.check_call([*shlex.split(compiler), *arguments, "-o", folder / name], cwd=ROOT)
    return folder, ":".join(map(str, libraries))


@pytest.mark.parametrize("job", ["gemm", "late_threads gemm.so"])
def test_it_runs_on_glibc_2_17(outside, old_build, job):
    """A private mount replaces the loader, so the helper that the shim starts gets the old one too."""
    folder, libraries = old_build
    glibc = Path(os.environ["SYSROOT"], "lib64")
    script = f'mount --bind "$1" {LOADER} && export LD_LIBRARY_PATH="$2" && shift 2 && exec "$@"'
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    old = [*unshare, "sh", "-c", script, "sh", str(glibc / "ld-2.17.so"), f"{glibc}:{libraries}"]
    assert "version 2.17" in outside.run([*old, str(glibc / "libc.so.6")]).stdout
    assert outside.run([*old, str(CUTRIAGE), "--version"]).status != 0

    cutriage = str(unpack(outside.folder) / "bin/cutriage")
    command = [*(str(folder / name) for name in job.split()), *JOB_ARGUMENTS]
    plain = outside.run(simulated([*old, *command], SIM_FLAGS))
    watched = outside.run(simulated([*old, cutriage, "run", "--", *command], SIM_FLAGS))
    assert watched.result == plain.result, watched.stderr
    assert CAUSE in watched.stderr
    assert outside.run([*old, cutriage, "bundle", "-o", "bundle.tar.gz"]).status == 0
    outside.require_verdict(outside.run([*old, cutriage, "report", "--json", "bundle.tar.gz"]))


def replace_library(tree, source):
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-Wl,--no-as-needed", "-lm"]
    subprocess.run([*command, "-o", tree / "lib/libcutriage.so"], input=source, text=True, check=True)


BREACHES = {
    "needs GLIBC_2.": lambda tree: shutil.copy(CUTRIAGE, tree / "bin"),
    "libcutriage.so needs libm.so.6": lambda tree: replace_library(tree, ""),
    "exports stray, which is no hook": lambda tree: replace_library(tree, "int stray;"),
    "the limit is 5242880": lambda tree: (tree / "ballast").write_bytes(os.urandom(5 << 20)),
    "notice is missing": lambda tree: (tree / "share/doc/cutriage/third-party-notices").unlink(),
}


@pytest.mark.parametrize("complaint", BREACHES)
def test_the_check_refuses(site, complaint):
    tree = unpack(site.folder)
    BREACHES[complaint](tree)
    subprocess.check_call(["tar", "-czf", "changed.tar.gz", tree.name], cwd=site.folder)
    outcome = site.run([str(ROOT / "scripts/package/check-portable"), "changed.tar.gz"])
    assert outcome.status == 1
    assert complaint in outcome.stderr
