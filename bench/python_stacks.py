"""The memory that the shim adds to a Python job, as the job goes through more and more distinct stacks."""

import ctypes
import mmap
import sys
import tempfile
from pathlib import Path

from harness.jobs import Site, preloaded, simulated

COUNTS = [10**3, 10**4, 10**5, 10**6]
MIB = 1 << 20


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def be_the_job() -> None:
    """Each call comes from a file name of its own."""
    runtime = ctypes.CDLL("libcudart.so.13")
    template = compile("wait()", "", "eval")
    for number in range(1, COUNTS[-1] + 1):
        eval(template.replace(co_filename=f"/made/{number}.py"), {"wait": runtime.cudaDeviceSynchronize})
        if number in COUNTS:
            print(resident_bytes())


def main() -> None:
    job = [sys.executable, "-B", __file__, "job"]
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        path = str(Path(__file__).parent.parent / "test")
        plain, watched = (site.run(simulated(command), PYTHONPATH=path) for command in (job, preloaded(job)))
        if not site.log("--last", "1") or not any(site.logs.glob("*/python")):
            sys.exit("the job's stacks were not recorded")
    print("Resident memory added to a Python job (target: flat)")
    for count, without, with_shim in zip(COUNTS, plain.stdout.split(), watched.stdout.split(), strict=True):
        print(f"  after {count:>9,} distinct stacks  {(int(with_shim) - int(without)) / MIB:4.1f} MiB")


if __name__ == "__main__":
    if sys.argv[1:] == ["job"]:
        be_the_job()
    else:
        main()
