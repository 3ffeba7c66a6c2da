"""Runs the jobs of `cutriage demo` on the simulated device, and stores their logs: record.py FOLDER."""

from __future__ import annotations

import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from frameworks.job import isolation
from harness.jobs import Site, simulated, supervised
from harness.paths import ROOT

HERE = Path(__file__).parent
TORCHRUN = "-m torch.distributed.run --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1"


@dataclass(frozen=True)
class Recording:
    arguments: str  # Python's
    sim: str


# cli/demo/logs.def has the same names.
RECORDINGS = {
    "assertion": Recording("train.py", "--cuda 12.9 --fault vectorized_gather:710@3"),
    "leak": Recording("evaluate.py", "--cuda 12.9 --memory 2G"),
    "ranks": Recording(f"{TORCHRUN} --nproc-per-node=3 ranks.py", "--cuda 12.9 --gpus 3"),
    "cublas": Recording(
        "jobs.py tf-dense", "--cuda 9.0 --cudnn 7 --gpu sm_86 --fail cublasSgemm:EXECUTION_FAILED"
    ),
}


def pytorch_environment() -> Path:
    return Path(subprocess.check_output([ROOT / "scripts" / "framework-env", "pytorch"], text=True).strip())


def run(site: Site, recording: Recording) -> str:
    """Returns the job's stderr. That is a file, since only there can a kernel's assertion be read back."""
    for script in [HERE / "jobs.py", *HERE.glob("pytorch/*.py")]:
        shutil.copy(script, site.folder)
    environment = pytorch_environment()
    job = simulated(supervised(["python", *recording.arguments.split()]), recording.sim)
    site.run(
        ["sh", "-c", 'exec "$@" 2>stderr.txt', "sh", *job],
        PATH=f"{environment}/bin:{site.environment['PATH']}",
        NCCL_SOCKET_IFNAME="lo",
        **isolation(environment, site),
    )
    return (site.folder / "stderr.txt").read_text()


def require_nothing_private(bundle: Path, site: Site) -> None:
    private = [f"{folder}/" for folder in (ROOT, site.folder, Path.home(), pytorch_environment())]
    private.append(f"\0{socket.gethostname()}\0")
    with tarfile.open(bundle) as archive:
        for member in archive:
            file = archive.extractfile(member)
            data = file.read() if file else b""
            for name in private:
                if name.encode() in data:
                    sys.exit(f"{member.name} in {bundle.name} holds {name!r}")


def main(folder: Path) -> None:
    for name, recording in RECORDINGS.items():
        with tempfile.TemporaryDirectory() as scratch:
            site = Site(Path(scratch))
            stderr = run(site, recording)
            if site.cutriage("report", "--check").status != 1:
                sys.exit(f"{stderr}\nThe job of {name} did not fail as it should.")
            bundle = site.folder / f"{name}.tar.gz"
            site.read("bundle", "--output", bundle)
            require_nothing_private(bundle, site)
            print(shutil.copyfile(bundle, folder / bundle.name), bundle.stat().st_size, "bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
