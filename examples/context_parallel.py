"""Attention over a context that is split among the ranks of torch.distributed.

Each rank attends to its own keys. The ranks then merge their results by `lse`, so no key or value
is ever sent. Run it with `torchrun --nproc-per-node 2 examples/context_parallel.py`.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch import Tensor

import hotplan


def split_attention(
    context: hotplan.Context, q: Tensor, k: Tensor, v: Tensor
) -> Tensor:
    """All ranks give the same q and their own part of k and v, and all get the whole result."""
    lse = q.new_empty(q.shape[:-1], dtype=torch.float32)
    out = context.attention(q, k, v, lse=lse)

    # A rank's share of the softmax is its denominator over the sum of all of them.
    everyones = [torch.empty_like(lse) for _ in range(dist.get_world_size())]
    dist.all_gather(everyones, lse)
    share = torch.stack(everyones).softmax(0)[dist.get_rank()]
    merged = out * share[..., None]
    dist.all_reduce(merged)
    return merged.to(q.dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--keys", type=int, default=32768)
    parser.add_argument("--init-method", default="env://")
    options = parser.parse_args()

    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    device, backend = "cpu", "gloo"
    if options.device == "cuda":
        device, backend = f"cuda:{os.environ['LOCAL_RANK']}", "nccl"
        torch.cuda.set_device(device)
    dist.init_process_group(backend, options.init_method, rank=rank, world_size=ranks)

    # Every rank draws the whole context, only to check the result.
    torch.manual_seed(0)
    q = torch.randn(1, 8, 4, 64).to(device)
    k, v = torch.randn(2, 1, 2, options.keys, 64).to(device)
    own_k, own_v = (x.tensor_split(ranks, dim=2)[rank] for x in (k, v))

    context = hotplan.Context(device)
    merged = split_attention(context, q, own_k, own_v)
    torch.testing.assert_close(merged, context.attention(q, k, v))
    print(
        f"rank {rank}: {own_k.size(2)} of {options.keys} keys, and the unsplit result"
    )
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
