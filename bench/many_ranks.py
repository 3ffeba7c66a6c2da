"""Time and peak memory of `report` when it has to match the collectives of many ranks."""

from __future__ import annotations

import shutil
import struct
import sys
import tarfile
import tempfile
from pathlib import Path

from post_mortem import RANKS_PER_HOST, REPORT_RUNS, copy_or_link, show, time_once

from harness.jobs import Site
from harness.logs import set_identity
from ranks.job import Verdict, collectives, hang

COUNTS = (1_024, 10_240)
MODEL_SIZE, MISSING, WAITING = 3, 1, 2
# Every ring is full, and every rank but one has an incident, which is the most that a report has to read.
STEPS = f"init {'20xall-reduce=8 sync ' * 250} {MISSING}:exit=7 all-reduce sync"
SUMMARY = f"rank {MISSING} did not make collective 5001"


def model_logs(site: Site) -> dict[int, Path]:
    """The compact logs of a small job that hung, by rank."""
    verdict = Verdict(SUMMARY, MISSING, "rank-missing", "confirmed")
    hang(site, collectives(STEPS, MODEL_SIZE), verdict, "waiting failed waiting")
    site.read("bundle", "-o", "job.tgz")
    with tarfile.open(site.folder / "job.tgz") as archive:
        archive.extractall(site.folder)
    bundle = site.folder / "cutriage-bundle"
    return {process["rank"]: bundle / process["id"] for process in site.report(bundle)["processes"]}


def membership(rank: int, size: int) -> bytes:
    """The error, rank, size and Python stack of a communicator's entry: see record/log/collectives.h."""
    return struct.pack("<4i", 0, rank, size, 0)


def add_rank(logs: Path, models: dict[int, Path], rank: int, size: int) -> None:
    like = MISSING if rank == MISSING else WAITING
    copy = shutil.copytree(models[like], logs / "copy-0", copy_function=copy_or_link)
    stored = (copy / "collectives").read_bytes()
    (copy / "collectives").write_bytes(
        stored.replace(membership(like, MODEL_SIZE), membership(rank, size), 1)
    )
    set_identity(copy, host=f"node{rank // RANKS_PER_HOST}", pid=1000 + rank, rank=rank, rank_count=size)


def main() -> int:
    print("`report` on a job that hung (target: 1,024 ranks in 5 s and 512 MiB, and linear beyond)")
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        models, logs = model_logs(site), site.folder / "many"
        for count in COUNTS:
            for rank in range(count):
                add_rank(logs, models, rank, count)
            expected = f"ranks 0, 2-{count - 1} queued".encode()
            for flags in ([], ["--json"]):
                runs = (time_once(["report", *flags, str(logs)], expected) for _ in range(REPORT_RUNS))
                show(" ".join([f"{count:,} ranks", *flags]), runs)
            shutil.rmtree(logs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
