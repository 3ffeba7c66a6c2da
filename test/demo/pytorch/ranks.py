"""Under torchrun. Rank 1 cannot read its fourth batch, and so never joins that step's all-reduce."""

import time

import torch
import torch.distributed as dist

dist.init_process_group("nccl")
rank = dist.get_rank()
torch.cuda.set_device(rank)
for step in range(5):
    if (rank, step) == (1, 3):
        time.sleep(12)
        raise FileNotFoundError("batch-3.pt")
    gradients = torch.ones(1024, device="cuda")
    dist.all_reduce(gradients)
    torch.cuda.synchronize()
dist.destroy_process_group()
