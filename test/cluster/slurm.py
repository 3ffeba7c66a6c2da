"""A Slurm cluster of two nodes, with all its files in one folder. It needs a network of its own."""

from __future__ import annotations

import os
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ranks.job import wait_for

NODES = ("node1", "node2")
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
KillWait=10
NodeName=node1 NodeAddr=127.0.0.1 Port=16818 CPUs=2
NodeName=node2 NodeAddr=127.0.0.1 Port=16819 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@dataclass(frozen=True)
class Cluster:
    variables: dict[str, str]

    def ask(self, *command: str) -> str:
        """Empty if the command fails, as it does until the daemons are up."""
        environment = {**os.environ, **self.variables}
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()

    def state_of(self, job: str) -> str:
        return self.ask("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job)


def bring_up_loopback() -> None:
    if any(name.startswith(("eth", "en", "wl", "ib")) for _, name in socket.if_nameindex()):
        raise RuntimeError("Slurm would listen on this machine's network: use `make test-cluster`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Slurm's look-ups find nothing on a machine whose only address is 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)


@contextmanager
def daemon(host: str, command: list[str], variables: dict[str, str]) -> Iterator[None]:
    on_host = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host]
    with subprocess.Popen([*on_host, *command], env={**os.environ, **variables}) as process:
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


def munged(folder: Path) -> list[str]:
    key = folder / "munge.key"
    key.touch(mode=0o600)
    key.write_bytes(secrets.token_bytes(128))
    files = {"key-file": key, "socket": folder / "munge.socket", "pid-file": folder / "munge.pid"}
    options = [f"--{name}={path}" for name, path in {**files, "seed-file": folder / "munge.seed"}.items()]
    # It wants its socket to be within every user's reach unless forced, and this folder is private.
    return ["munged", "--foreground", "--force", "--origin=127.0.0.1", *options]


def cancel_all_jobs(cluster: Cluster) -> None:
    """A step outlives the daemon that started it."""
    cluster.ask("scancel", "--partition=all")
    wait_for("", lambda: cluster.ask("squeue", "--noheader"))


@contextmanager
def started(folder: Path) -> Iterator[Cluster]:
    bring_up_loopback()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    cluster = Cluster({"SLURM_CONF": str(folder / "slurm.conf")})
    with ExitStack() as stack:
        stack.enter_context(daemon("head", munged(folder), cluster.variables))
        wait_for(True, (folder / "munge.socket").exists)
        stack.enter_context(daemon("head", ["slurmctld", "-D"], cluster.variables))
        for node in NODES:
            stack.enter_context(daemon(node, ["slurmd", "-D", "-N", node], cluster.variables))
        wait_for(f"{len(NODES)} idle", lambda: cluster.ask("sinfo", "--noheader", "--format=%D %T"))
        stack.callback(cancel_all_jobs, cluster)
        yield cluster
