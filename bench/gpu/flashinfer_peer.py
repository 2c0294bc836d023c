"""FlashInfer's back ends, each planned for one batch. They compile at their first use."""

import functools
import importlib.util
import itertools
from collections.abc import Callable

import torch
from torch import Tensor

from bench.contest import Call
from bench.paged_batch import PagedBatch

WORKSPACE_BYTES = 512 << 20


def is_installed() -> bool:
    return importlib.util.find_spec("flashinfer") is not None


def planned_calls(
    batch: PagedBatch, out_of: Callable[[str], Tensor]
) -> dict[str, Call]:
    import flashinfer

    _, page_size, kv_heads, depth = batch.k.shape
    page_starts = [0, *itertools.accumulate(map(len, batch.pages))]
    in_last_page = [(keys - 1) % page_size + 1 for keys in batch.keys]
    arguments = (
        torch.tensor(page_starts, dtype=torch.int32),
        torch.cat(batch.pages),
        torch.tensor(in_last_page, dtype=torch.int32),
        batch.q.size(1),
        kv_heads,
        depth,
        page_size,
    )
    workspace = torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8)
    wrappers = {}
    # It keeps its plans in host tensors.
    with torch.device("cpu"):
        for backend in "fa2", "fa3":
            wrappers[backend] = flashinfer.BatchPrefillWithPagedKVCacheWrapper(
                workspace, backend=backend
            )
            wrappers[backend].plan(
                batch.q_starts, *arguments, causal=True, q_data_type=batch.q.dtype
            )
        if set(batch.queries) == {1}:
            wrappers["fa2_decode"] = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
                workspace, use_tensor_cores=True, backend="fa2"
            )
            wrappers["fa2_decode"].plan(*arguments, q_data_type=batch.q.dtype)
    return {
        name: functools.partial(
            wrapper.run, batch.q, (batch.k, batch.v), out=out_of(name)
        )
        for name, wrapper in wrappers.items()
    }
