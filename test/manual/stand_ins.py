"""Stand-ins for the container tools and launchers that the recipes name: stand_ins.py TOOL ARGUMENT...

Each refuses an option that it does not know, and does only what the recipes rely on.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RANKS = 2


def parse(tool: str, arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(tool, allow_abbrev=False)
    if tool == "docker":
        parser.add_argument("verb", choices=["run"])
        parser.add_argument("--gpus", required=True)
        parser.add_argument("--user", type=int)
        parser.add_argument("-v", dest="mounts", action="append")
        parser.add_argument("image")
    elif tool == "apptainer":
        parser.add_argument("verb", choices=["exec"])
        parser.add_argument("--nv", action="store_true", required=True)
        parser.add_argument("--bind", dest="mounts", action="append")
        parser.add_argument("image")
    else:
        parser.add_argument("--nproc-per-node" if tool == "torchrun" else "-n", dest="ranks", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    return parser.parse_args(arguments)


def run_container(mounts: list[str], command: list[str]) -> int:
    """Files are copied, since a mounted one has no link to its source. Nothing of cutriage is on PATH."""
    with tempfile.TemporaryDirectory() as root:
        places = []
        for mount in mounts:
            source, place = mount.split(":")[:2]
            if not os.path.isabs(source):
                sys.exit(f"{source} is not an absolute path")
            inside = Path(root + place)
            inside.parent.mkdir(parents=True, exist_ok=True)
            if os.path.isdir(source):
                inside.symlink_to(source)
            else:
                shutil.copy(source, inside)
            places.append(place)
        path = [folder for folder in os.get_exec_path() if not Path(folder, "cutriage").exists()]
        words = [root + word if word in places else word for word in command]
        return subprocess.call(words, env={**os.environ, "PATH": ":".join(path)})


def run_ranks(command: list[str], count: int, rank_variable: str, count_variable: str) -> int:
    variables = [
        {**os.environ, rank_variable: str(rank), count_variable: str(count)} for rank in range(count)
    ]
    ranks = [subprocess.Popen(command, env=environment) for environment in variables]
    return max([rank.wait() for rank in ranks])


def main(tool: str, arguments: list[str]) -> int:
    options = parse(tool, arguments)
    if tool in ("docker", "apptainer"):
        return run_container(options.mounts, options.command)
    count = options.ranks or RANKS
    if tool == "srun":
        return run_ranks(options.command, count, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
    if tool == "mpirun":
        return run_ranks(options.command, count, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
    return run_ranks(["python", *options.command], count, "RANK", "WORLD_SIZE")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
