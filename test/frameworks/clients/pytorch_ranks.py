"""A rank with the nccl backend. The argument says what rank 1 does wrong in its fourth step."""

import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist

PATIENT = timedelta(minutes=3)
# From the step in which the job is known to hang, so that the watchdogs end it soon.
IMPATIENT = timedelta(seconds=8)


def reduce_gradients(gradients: torch.Tensor, group: dist.ProcessGroup, mistake: str) -> None:
    if mistake == "raise":
        time.sleep(2)
        raise FileNotFoundError("shard-17.tar")
    if mistake == "stall":
        time.sleep(3600)
    if mistake == "other-size":
        dist.all_reduce(gradients[:7], group=group)  # the odd one
    else:
        dist.all_reduce(gradients, group=group)  # the usual one


def exchange(rank: int) -> None:
    """A sub-group, a pipeline's send and receive, and a checkpoint that the other ranks wait for."""
    values = torch.tensor([rank + 1.0]).cuda()
    pair = dist.new_group([0, 2])
    if rank != 1:
        dist.all_reduce(values, group=pair)
    if rank == 0:
        dist.send(values, 1)
    if rank == 1:
        dist.recv(values, 0)
    if rank == 0:
        time.sleep(3)
    dist.barrier()
    sys.stdout.write(f"{rank}: {values.item()}\n")


def main(mistake: str) -> None:
    dist.init_process_group("nccl", timeout=PATIENT)
    rank, group = dist.get_rank(), dist.group.WORLD
    torch.cuda.set_device(rank)
    gradients = torch.ones(1024, device="cuda")
    for step in range(5):
        if step == 3 and mistake in ("stall", "other-size", "none"):
            dist.distributed_c10d._set_pg_timeout(IMPATIENT, group)
        reduce_gradients(gradients, group, mistake if (rank, step) == (1, 3) else "")
        torch.cuda.synchronize()  # the end of a step
    exchange(rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
