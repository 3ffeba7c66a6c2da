"""Time and peak memory of `report` over many process folders, and of `import` over a long log."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from harness.jobs import Site, preloaded, program, simulated
from harness.logs import set_identity
from harness.paths import CUTRIAGE

MIB = 1 << 20
RANKS_PER_HOST = 8
REPORT_RUNS = 3
# Every rank has an incident and a full ring, which is the most that a report has to read.
RANK = "steps start gemms=5000 bad-gemm=4 exit=1"
LINE = b"[rank3]: 2024-01-02 03:04:05 epoch 7 step 1200 loss 0.4312 on cuda:3, \x1b[32mconv lr=1e-4\x1b[0m\n"
ERROR = b"Blas GEMM launch failed : a.shape=(200, 784), b.shape=(784, 128), m=200, n=128, k=784\n"
OTHER_TEXTS = {
    "one line": LINE.replace(b"\n", b" "),
    "near-matches": b"CUDA error cuda:0 cudnn conv error 3: failed to allocate NVIDIA libcu Blas GEMM\n",
}


def time_once(
    arguments: list[str], expected: bytes, feed: Iterable[bytes] = ()
) -> tuple[float, float, float]:
    """GNU time starts it, since a child of this process would inherit our high-water mark."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as usage:
        command = ["time", "--format=%U %S %M", f"--output={usage.name}", str(CUTRIAGE), *arguments]
        began = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process:
            assert process.stdin
            process.stdin.writelines(feed)
        seconds = time.perf_counter() - began
        output.seek(0)
        if process.returncode or not any(expected in line for line in output):
            sys.exit(f"{arguments[0]} did not give {expected!r}, so there is nothing to measure")
        user, system, peak = map(float, usage.read().split())
    return seconds, user + system, peak / 1024


def show(title: str, runs: Iterable[tuple[float, float, float]]) -> None:
    seconds, cpu, peak = min(runs)
    print(f"{title:34} {seconds:6.2f} s ({cpu:5.2f} s of CPU) {peak:6.1f} MiB", flush=True)


def compact_process(site: Site) -> Path:
    site.run(simulated(preloaded(program(RANK))), SLURM_JOB_ID="4711")
    site.read("bundle", "-o", "one.tgz")
    with tarfile.open(site.folder / "one.tgz") as archive:
        archive.extractall(site.folder)
    return next((site.folder / "cutriage-bundle").glob("host*"))


def copy_or_link(source: str, target: str) -> None:
    """The rings are the bulk, and are the same for every rank."""
    (os.link if Path(source).name.startswith("thread-") else shutil.copyfile)(source, target)


def time_import(text: bytes, mebibytes: int) -> tuple[float, float, float]:
    block = (text * (MIB // len(text) + 1))[:MIB]
    return time_once(["import", "-"], b"gemm m=128 n=200", [*[block] * mebibytes, b"\n" + ERROR])


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        model, logs, made = compact_process(site), site.folder / "many", 0
        print("`report`, every rank with an incident (target for 1,000: 2 s and 256 MiB)")
        for count in (1_000, 10_000):
            for rank in range(made, count):
                copy = shutil.copytree(model, logs / model.name, copy_function=copy_or_link)
                set_identity(copy, host=f"node{rank // RANKS_PER_HOST}", pid=1000 + rank, rank=rank)
            made = count
            os.sync()
            for flags, expected in (([], b"%d more processes" % (count - 1)), (["--json"], b"bad-argument")):
                runs = (time_once(["report", *flags, str(logs)], expected) for _ in range(REPORT_RUNS))
                show(" ".join([f"{count:,} processes", *flags]), runs)
    print("`import` (target: constant memory)")
    for size in (1, 1024):
        show(f"{size:,} MiB", [time_import(LINE, size)])
    for title, text in OTHER_TEXTS.items():
        show(f"64 MiB of {title}", [time_import(text, 64)])
    return 0


if __name__ == "__main__":
    sys.exit(main())
