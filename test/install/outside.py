"""A folder far from the checkout, in which an ordinary user installs cutriage and runs a failing job."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pip

from harness.jobs import Site, program, simulated
from harness.paths import BUILD, ROOT
from harness.process import Outcome, finish

NOBODY = 65534
# This verdict needs all the parts: the driver's answers, the helper, and OpenBLAS on the job's operands.
JOB_ARGUMENTS = ["m=10", "n=30", "k=64"]
SIM_FLAGS = "--fail cublasSgemm_v2:13"
CAUSE = "library-failure"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# pip may compile everything, on one busy core.
BUILD_PATIENCE_SECONDS = 1200


def make(*arguments: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    command = ["make", "--silent", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=inherited, text=True)


def files_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


class Outside(Site):
    """Under root, the user is `nobody`. That user may not be able to read the checkout, so gets copies."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.user = []
        if os.geteuid() == 0:
            self.user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
            for path in (folder, self.temporary):
                os.chown(path, NOBODY, NOBODY)
        self.environment["HOME"] = str(folder)
        self.environment.pop("PYTHONPATH", None)
        self.environment.pop("BUILD", None)
        self.job = [str(shutil.copy(program("gemm")[0], folder)), *JOB_ARGUMENTS]
        self.libraries = str(folder / "sim")
        for stand_ins in self.run(simulated(["printenv", "SIM_LIBRARY_PATH"])).stdout.strip().split(":"):
            shutil.copytree(stand_ins, self.libraries, symlinks=True, dirs_exist_ok=True)

    def try_as_user(self, *command: str | Path, **variables: str) -> Outcome:
        words = [*self.user, "env", f"PATH={SYSTEM_PATH}", *map(str, command)]
        with self.start(words, **variables) as process:
            return finish(process, BUILD_PATIENCE_SECONDS)

    def as_user(self, *command: str | Path, **variables: str) -> str:
        outcome = self.try_as_user(*command, **variables)
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        return outcome.stdout

    def make_environment(self) -> list[str | Path]:
        """A virtual environment in `venv`. Returns the command of a pip that works on it."""
        self.as_user("python3", "-m", "venv", "--without-pip", "venv")
        shutil.copytree(Path(pip.__file__).parent, self.folder / "tools" / "pip")
        return [self.folder / "venv/bin/python", self.folder / "tools/pip", "--disable-pip-version-check"]

    def on_device(self, command: Sequence[str], path: str = SYSTEM_PATH) -> Outcome:
        variables = ["--unset=SIM_LEDGER", f"LD_LIBRARY_PATH={self.libraries}", f"PATH={path}"]
        return self.run(simulated([*self.user, "env", *variables, *command], SIM_FLAGS))

    def require_diagnosis(self, prefix: Path) -> None:
        """By `cutriage run` from PATH, and by a bare preload, which has to find the helper by itself."""
        self.require_demo(prefix)
        path = f"{prefix}/bin:{SYSTEM_PATH}"
        plain = self.on_device(self.job)
        starters = [["cutriage", "run", "--"]]
        if " " not in str(prefix):
            library = self.as_user(prefix / "bin/cutriage", "--library").strip()
            assert library == f"{prefix.resolve()}/lib/libcutriage.so"
            starters.append(["env", f"LD_PRELOAD={library}"])
        for starter in starters:
            watched = self.on_device([*starter, *self.job], path)
            assert watched.result == plain.result, watched.stderr
            assert CAUSE in watched.stderr, watched.stderr
            self.require_verdict(self.on_device(["cutriage", "report", "--json"], path))

    def require_demo(self, prefix: Path) -> None:
        """With no simulated device, and nothing on PATH."""
        before = self.files()
        shown = self.as_user("PATH=", prefix / "bin/cutriage", "demo")
        assert "simulated device" in shown
        assert "earlier-assert" in shown
        assert "train.py:" in shown
        assert self.files() == before

    def require_import(self, python: Path) -> None:
        shutil.copy(ROOT / "test/front_ends/jobs/tiny.py", self.folder)
        watched = self.on_device([str(python), "-c", "import cutriage, tiny; tiny.multiply()"])
        assert CAUSE in watched.stderr, watched.stderr
        shutil.rmtree(self.logs)
        assert self.as_user(python, "-m", "cutriage", "--version").startswith("cutriage ")

    def require_verdict(self, report: Outcome) -> None:
        assert report.status == 0, report.stderr
        (incident,) = json.loads(report.stdout)["incidents"]
        assert incident["cause"] == CAUSE
        assert (incident["reference"]["outcome"], incident["reference"]["data"]) == ("ok", "job")
        shutil.rmtree(self.logs)
