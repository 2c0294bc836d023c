"""Paged KV caches, [pages, page_size, heads, dim]. Nothing here reads an index on the host."""

import torch
from torch import Tensor


def locate(
    pool: Tensor, table: Tensor, positions: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For [sequences, n] positions: their pages, their slots, and whether those exist."""
    columns, slots = positions.long() // pool.size(1), positions % pool.size(1)
    nearest = columns.clamp(0, table.size(1) - 1)
    pages = table.gather(1, nearest).long()
    return pages, slots, (columns == nearest) & (pages >= 0) & (pages < pool.size(0))


def append(
    pools: tuple[Tensor, Tensor],
    tokens: tuple[Tensor, Tensor],
    table: Tensor,
    positions: Tensor,
) -> None:
    """Writes keys and values, [sequences, n, heads, dim], to the positions that have a page."""
    if not (positions.numel() and table.numel() and pools[0].numel()):
        return
    pages, slots, exists = (x.flatten() for x in locate(pools[0], table, positions))
    # Selecting rows would synchronize. So a row without a page repeats the write of one that has
    # one, and if none has, they all write back what they find.
    rows = torch.arange(exists.numel(), device=exists.device)
    rows = rows.where(exists, exists.byte().argmax(0, keepdim=True))
    place = pages[rows].clamp(0, pools[0].size(0) - 1), slots[rows]
    writes = exists[rows, None, None]
    for pool, new in zip(pools, tokens, strict=True):
        pool[place] = new.flatten(0, 1)[rows].where(writes, pool[place])
