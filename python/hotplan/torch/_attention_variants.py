"""The attention that PyTorch has no function for: with a soft cap or sinks, and over packed or paged
sequences. Each has a form in plain PyTorch, for the calls that hotplan cannot take."""

import torch
from torch import Tensor

from hotplan import Context
from hotplan.torch._contexts import follow_settings
from hotplan.torch._routing import DropIn


def plain_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    sinks: Tensor | None,
    causal: bool,
    scale: float | None,
    softcap: float | None,
    dropout: float = 0.0,
) -> Tensor:
    """Takes [batch, heads, length, dim], and gives [batch, length, heads, dim]."""
    key, value = (
        x.repeat_interleave(query.size(1) // x.size(1), dim=1) for x in (key, value)
    )
    scale = query.size(-1) ** -0.5 if scale is None else scale
    scores = query @ key.transpose(2, 3) * scale  # ONNX's older exporter lacks .mT.
    if softcap:
        scores = torch.tanh(scores / softcap) * softcap
    if causal:
        mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
    hides = mask is not None and mask.dtype == torch.bool
    if mask is not None:
        lowest = torch.finfo(scores.dtype).min
        scores = scores.where(mask, lowest) if hides else scores + mask
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    if sinks is not None:
        column = sinks.view(-1, 1, 1).expand(*scores.shape[:-1], 1)
        scores = torch.cat([scores, column], -1)
    weights = scores.softmax(-1)[..., : key.size(2)].to(value.dtype)
    if hides:  # A query that sees no key gives zeros.
        weights = weights * mask
    result = torch.nn.functional.dropout(weights, dropout) @ value
    return result.transpose(1, 2).contiguous()


def _capped_attention(
    context: Context,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    sinks: Tensor | None,
    causal: bool,
    scale: float | None,
    softcap: float | None,
) -> Tensor:
    batch, heads, length, _ = query.shape
    result = query.new_empty(batch, length, heads, value.size(-1))
    context.attention(
        query,
        key,
        value,
        scale=scale,
        causal="top_left" if causal else None,
        mask=mask,
        softcap=softcap,
        sinks=sinks,
        out=result.transpose(1, 2),
        tf32=follow_settings(query),
    )
    return result


capped_attention = DropIn(
    "capped_attention",
    "Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? sinks, bool causal,"
    " float? scale, float? softcap",
    _capped_attention,
    plain_attention,
    follows_autocast=True,
)


def sequence_of(starts: Tensor, tokens: int) -> Tensor:
    """For each token, the sequence that it is in. Those past the last one get the next number."""
    rows = torch.arange(tokens, device=starts.device)
    return torch.searchsorted(starts[1:].contiguous(), rows, right=True)


def _varlen_mask(
    q_starts: Tensor,
    kv_starts: Tensor,
    queries: int,
    keys: int,
    causal: bool,
    window: int | None,
) -> Tensor:
    """The boolean [queries, keys] that packed sequences stand for."""
    of_query, of_key = sequence_of(q_starts, queries), sequence_of(kv_starts, keys)
    shown = of_query[:, None] == of_key
    if causal:
        # A sequence's last query is at its last key.
        shifts = torch.nn.functional.pad((kv_starts - q_starts)[1:], (0, 1))
        last = torch.arange(queries, device=shown.device) + shifts[of_query]
        key = torch.arange(keys, device=shown.device)
        shown &= key <= last[:, None]
        if window:
            shown &= key > last[:, None] - window
    return shown


def _plain_varlen_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    q_starts: Tensor,
    kv_starts: Tensor,
    page_table: Tensor | None,
    sinks: Tensor | None,
    causal: bool,
    window: int | None,
    scale: float | None,
    softcap: float | None,
) -> Tensor:
    if page_table is not None:
        sequences, page_size = page_table.size(0), key.size(1)
        keys = page_table.numel() * page_size
        owners = sequence_of(kv_starts, keys)
        used = (owners < sequences)[:, None, None]
        positions = torch.arange(keys, device=key.device) - kv_starts[owners]
        positions = positions * used.flatten()
        pages = page_table[owners.clamp(max=sequences - 1), positions // page_size]
        key, value = (
            x[pages, positions % page_size].where(used, 0) for x in (key, value)
        )
    mask = _varlen_mask(q_starts, kv_starts, query.size(0), key.size(0), causal, window)
    query, key, value = (x.transpose(0, 1)[None] for x in (query, key, value))
    return plain_attention(query, key, value, mask, sinks, False, scale, softcap)[0]


def _varlen_attention(
    context: Context,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    q_starts: Tensor,
    kv_starts: Tensor,
    page_table: Tensor | None,
    sinks: Tensor | None,
    causal: bool,
    window: int | None,
    scale: float | None,
    softcap: float | None,
) -> Tensor:
    return context.varlen_attention(
        query,
        key,
        value,
        q_starts,
        kv_starts=kv_starts if page_table is None else None,
        kv_lengths=None if page_table is None else kv_starts.diff(),
        page_table=page_table,
        scale=scale,
        causal="bottom_right" if causal else None,
        window=window,
        softcap=softcap,
        sinks=sinks,
        tf32=follow_settings(query),
    )


# With a page table, kv_starts gives only the lengths.
varlen_attention = DropIn(
    "varlen_attention",
    "Tensor query, Tensor key, Tensor value, Tensor q_starts, Tensor kv_starts,"
    " Tensor? page_table, Tensor? sinks, bool causal, int? window, float? scale, float? softcap",
    _varlen_attention,
    _plain_varlen_attention,
    follows_autocast=True,
)

# Warnings name the public function.
capped_attention.name = varlen_attention.name = "scaled_dot_product_attention"
