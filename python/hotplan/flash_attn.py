"""The forward functions of FlashAttention 2, with its signatures and conventions, on PyTorch's tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hotplan import Error
from hotplan.torch._contexts import context_of, follow_settings
from hotplan.torch._internals import is_jit_tracing
from hotplan.torch._pages import append, locate
from hotplan.torch._routing import obstacle

__all__ = ["flash_attn_func", "flash_attn_varlen_func", "flash_attn_with_kvcache"]

_LONGEST = 2**31 - 1


class _Call:
    """Checks one call's arguments, so that errors have the caller's names for them."""

    def __init__(
        self, function: str, q: Tensor, dropout_p: float, alibi_slopes: Tensor | None
    ) -> None:
        self.function, self.q = function, q
        if dropout_p != 0:
            raise self.error("dropout is not supported", "unsupported")
        if alibi_slopes is not None:
            raise self.error("alibi_slopes is not supported", "unsupported")
        if not torch.compiler.is_dynamo_compiling() and is_jit_tracing():
            raise self.error("torch.jit.trace cannot record this call", "unsupported")

    def error(self, message: str, code: str = "invalid_argument") -> Error:
        return Error(f"{self.function}: {message}", code)

    def check(
        self,
        name: str,
        tensor: Any,
        *shape: int | str,
        dtype: torch.dtype | None = None,
    ) -> None:
        """A name in `shape` stands for any size. The type is q's by default."""
        if not isinstance(tensor, Tensor):
            raise TypeError(
                f"{self.function}: {name} must be a tensor, not {type(tensor).__name__}"
            )
        if reason := obstacle((tensor,)):
            advice = "; call it under torch.no_grad()" if reason == "gradients" else ""
            raise self.error(f"{reason} are not supported{advice}", "unsupported")
        if tensor.dim() != len(shape) or any(
            not isinstance(wanted, str) and wanted != size
            for wanted, size in zip(shape, tensor.shape, strict=True)
        ):
            sizes = ", ".join(map(str, shape))
            raise self.error(f"{name} must be [{sizes}], but is {list(tensor.shape)}")
        dtype, device = dtype or self.q.dtype, self.q.device
        if (tensor.dtype, tensor.device) != (dtype, device):
            raise self.error(
                f"{name} must be {dtype} on {device}, but is {tensor.dtype} on {tensor.device}"
            )

    def check_indices(
        self, name: str, tensor: Tensor | None, *shape: int | str
    ) -> None:
        if tensor is not None:
            self.check(name, tensor, *shape, dtype=torch.int32)

    def check_keys(
        self, names: tuple[str, str], k: Tensor, v: Tensor, *outer: int | str
    ) -> None:
        if self.q.dtype not in (torch.float16, torch.bfloat16, torch.float32):
            raise self.error(f"{self.q.dtype} is not supported", "unsupported")
        self.check(names[0], k, *outer, "nheads_k", self.q.size(-1))
        self.check(names[1], v, *k.shape[:-1], "headdim_v")
        if k.size(-2) == 0 or self.q.size(-2) % k.size(-2):
            raise self.error(
                f"the {k.size(-2)} heads of {names[0]} must divide the {self.q.size(-2)} of q"
            )


class _Softmax(NamedTuple):
    """A query sees from `left` keys before its diagonal to `right` after it. None is no limit."""

    left: int | None
    right: int | None
    scale: float | None
    softcap: float

    @staticmethod
    def of(
        causal: bool,
        window_size: Sequence[int],
        queries: int,
        scale: float | None,
        softcap: float,
    ) -> "_Softmax":
        left, right = (int(side) for side in window_size)
        # From here on even a sequence's first query sees its last key.
        whole = max(queries - 1, 0)
        right = 0 if causal else whole if right < 0 else min(right, whole)
        softcap = max(softcap, 0.0)
        if left < 0 or left + right >= _LONGEST:
            return _Softmax(None, None if right == whole else right, scale, softcap)
        return _Softmax(left, right, scale, softcap)

    def arguments(self, q: Tensor) -> dict[str, Any]:
        """For keys that are followed by `right` hidden ones, which move the diagonal that far."""
        return {
            "causal": None if self.right is None else "bottom_right",
            "window": None if self.left is None else self.left + (self.right or 0) + 1,
            "scale": self.scale,
            "softcap": self.softcap or None,
            "tf32": follow_settings(q),
        }


def _range(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=torch.int32, device=like.device)


def _new_lse(q: Tensor, wanted: bool) -> Tensor | None:
    """With the heads before the positions."""
    shape = *q.shape[:-3], q.size(-2), q.size(-3)
    return q.new_empty(shape, dtype=torch.float32) if wanted else None


def _as_flash_has_it(lse: Tensor) -> Tensor:
    """There a query that sees no key has +inf."""
    return lse.masked_fill_(lse.isneginf(), torch.inf)


def _with_probs(out: Tensor, lse: Tensor | None) -> Any:
    """The probabilities are empty without dropout."""
    return out if lse is None else (out, _as_flash_has_it(lse), out.new_empty(0))


def _varlen(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_starts: Tensor,
    softmax: _Softmax,
    lse: Tensor | None,
    **keys: Any,
) -> Tensor:
    return context_of(q.device).varlen_attention(
        q,
        k,
        v,
        q_starts,
        lse=None if lse is None else lse.T,
        **keys,
        **softmax.arguments(q),
    )


def _by_token(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_starts: Tensor,
    rows: Tensor,
    lengths: Tensor,
    softmax: _Softmax,
    lse: Tensor | None,
) -> Tensor:
    """Key j of sequence i is k[rows[i, j]]. With pages of one token, a sequence can start anywhere,
    and can end in the hidden keys that a right window needs."""
    most, right = rows.size(1), softmax.right or 0
    lengths = lengths.clamp(0, most)
    rows = rows.int().where(_range(most, q) < lengths[:, None], -1)
    table = torch.nn.functional.pad(rows, (0, right), value=-1)
    return _varlen(
        q,
        k[:, None],
        v[:, None],
        q_starts,
        softmax,
        lse,
        page_table=table,
        kv_lengths=lengths + right,
    )


def _paged(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_starts: Tensor,
    table: Tensor,
    lengths: Tensor,
    softmax: _Softmax,
    lse: Tensor | None,
    leftpad: Tensor | None = None,
) -> Tensor:
    capacity = table.size(1) * k.size(1)
    if capacity == 0 or (leftpad is None and not softmax.right):
        return _varlen(
            q, k, v, q_starts, softmax, lse, page_table=table, kv_lengths=lengths
        )
    positions = _range(capacity, q).expand(table.size(0), -1)
    if leftpad is not None:
        leftpad = leftpad.clamp(0, capacity)
        positions = positions + leftpad[:, None]
        lengths = lengths.clamp(0, capacity) - leftpad
    pages, slots, exists = locate(k, table, positions)
    rows = (pages * k.size(1) + slots).where(exists, -1)
    k, v = k.flatten(0, 1), v.flatten(0, 1)
    return _by_token(q, k, v, q_starts, rows, lengths, softmax, lse)


def _paged_batch(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    softmax: _Softmax,
    wants_lse: bool,
    leftpad: Tensor | None = None,
) -> tuple[Tensor, Tensor | None]:
    """For a q of [batch, seqlen, nheads, headdim]."""
    outer, tokens = q.shape[:2], q.flatten(0, 1)
    starts, lse = _range(outer[0] + 1, q) * outer[1], _new_lse(tokens, wants_lse)
    out = _paged(tokens, k, v, starts, table, lengths, softmax, lse, leftpad)
    if lse is not None:
        lse = lse.unflatten(1, outer).transpose(0, 1).contiguous()
    return out.unflatten(0, outer), lse


def flash_attn_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Any:
    """Attention on [batch, seqlen, nheads, headdim]. With `return_attn_probs` the result is
    (out, lse, an empty tensor), where lse is [batch, nheads, seqlen]."""
    call = _Call("flash_attn_func", q, dropout_p, alibi_slopes)
    call.check("q", q, "batch", "seqlen", "nheads", "headdim")
    call.check_keys(("k", "v"), k, v, q.size(0), "seqlen_k")
    softmax = _Softmax.of(causal, window_size, q.size(1), softmax_scale, softcap)
    if softmax.right and k.size(1):
        table = _range(q.size(0), q)[:, None]
        lengths = table.new_full((q.size(0),), k.size(1))
        return _with_probs(
            *_paged_batch(q, k, v, table, lengths, softmax, return_attn_probs)
        )

    out, lse = q.new_empty(*q.shape[:3], v.size(3)), _new_lse(q, return_attn_probs)
    context_of(q.device).attention(
        *(x.transpose(1, 2) for x in (q, k, v)),
        lse=lse,
        out=out.transpose(1, 2),
        **softmax.arguments(q),
    )
    return _with_probs(out, lse)


def flash_attn_varlen_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: Tensor | None = None,
) -> Any:
    """Attention on packed sequences, [total, nheads, headdim]. With `block_table`, k and v are pages.
    With `return_attn_probs` the result is (out, lse, an empty tensor), where lse is [nheads, total]."""
    call = _Call("flash_attn_varlen_func", q, dropout_p, alibi_slopes)
    call.check("q", q, "total_q", "nheads", "headdim")
    outer = ("total_k",) if block_table is None else ("num_blocks", "page_block_size")
    call.check_keys(("k", "v"), k, v, *outer)
    call.check("cu_seqlens_q", cu_seqlens_q, "batch + 1", dtype=torch.int32)
    call.check("cu_seqlens_k", cu_seqlens_k, len(cu_seqlens_q), dtype=torch.int32)
    call.check_indices("block_table", block_table, len(cu_seqlens_q) - 1, "max_blocks")
    softmax = _Softmax.of(causal, window_size, max_seqlen_q, softmax_scale, softcap)
    if causal:  # Whatever max_seqlen_q says.
        softmax = softmax._replace(right=0)

    lse = _new_lse(q, return_attn_probs)
    if block_table is not None:
        out = _paged(
            q, k, v, cu_seqlens_q, block_table, cu_seqlens_k.diff(), softmax, lse
        )
    elif softmax.right:
        rows = cu_seqlens_k[:-1, None] + _range(min(max_seqlen_k, len(k)), q)
        out = _by_token(q, k, v, cu_seqlens_q, rows, cu_seqlens_k.diff(), softmax, lse)
    else:
        out = _varlen(q, k, v, cu_seqlens_q, softmax, lse, kv_starts=cu_seqlens_k)
    return _with_probs(out, lse)


def _rotated(
    x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor, interleaved: bool
) -> Tensor:
    positions = positions.clamp(0, len(cos) - 1)
    cos, sin = (table[positions][:, :, None].float() for table in (cos, sin))
    half = cos.size(-1)
    first, second = (
        (slice(0, 2 * half, 2), slice(1, 2 * half, 2))
        if interleaved
        else (slice(half), slice(half, 2 * half))
    )
    result = x.clone()
    result[..., first] = x[..., first] * cos - x[..., second] * sin
    result[..., second] = x[..., first] * sin + x[..., second] * cos
    return result


def flash_attn_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    rotary_cos: Tensor | None = None,
    rotary_sin: Tensor | None = None,
    cache_seqlens: int | Tensor | None = None,
    cache_batch_idx: Tensor | None = None,
    cache_leftpad: Tensor | None = None,
    block_table: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    rotary_interleaved: bool = True,
    alibi_slopes: Tensor | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
) -> Any:
    """Writes k and v, if given, to the caches at `cache_seqlens`, and attends to the caches. With
    `return_softmax_lse` the result is (out, lse), where lse is [batch, nheads, seqlen]."""
    call = _Call("flash_attn_with_kvcache", q, 0, alibi_slopes)
    call.check("q", q, "batch", "seqlen", "nheads", "headdim")
    call.check_keys(
        ("k_cache", "v_cache"), k_cache, v_cache, "batch or blocks", "seqlen"
    )
    batch = q.size(0)
    call.check_indices("cache_batch_idx", cache_batch_idx, batch)
    call.check_indices("cache_leftpad", cache_leftpad, batch)
    call.check_indices("block_table", block_table, batch, "max_blocks")

    # A cache without pages has one page for each sequence.
    if block_table is not None:
        if cache_batch_idx is not None:
            raise call.error("block_table and cache_batch_idx exclude each other")
        table = block_table
    elif cache_batch_idx is not None:
        table = cache_batch_idx[:, None]
    elif len(k_cache) < batch:
        raise call.error(f"k_cache has {len(k_cache)} sequences, but q has {batch}")
    else:
        table = _range(batch, q)[:, None]

    added = 0
    if k is not None or v is not None:
        if k is None or v is None or cache_seqlens is None:
            raise call.error("appending needs all of k, v and cache_seqlens")
        call.check("k", k, batch, "seqlen_new", *k_cache.shape[2:])
        call.check("v", v, batch, k.size(1), *v_cache.shape[2:])
        added = k.size(1)
    capacity = table.size(1) * k_cache.size(1)
    lengths: Any = capacity if cache_seqlens is None else cache_seqlens
    if isinstance(lengths, int):
        if not 0 <= lengths <= capacity - added:
            raise call.error(
                f"cache_seqlens is {lengths} and k adds {added}, but the cache holds {capacity}"
            )
        lengths = table.new_full((batch,), lengths)
    call.check_indices("cache_seqlens", lengths, batch)
    if rotary_cos is not None or rotary_sin is not None:
        if rotary_cos is None or rotary_sin is None or k is None:
            raise call.error("rotation needs all of rotary_cos, rotary_sin and k")
        call.check("rotary_cos", rotary_cos, "seqlen_ro", "rotary_dim / 2")
        call.check("rotary_sin", rotary_sin, *rotary_cos.shape)
        if 2 * rotary_cos.size(1) > q.size(3) or len(rotary_cos) < capacity:
            raise call.error(
                f"rotary_cos is {list(rotary_cos.shape)}, but needs at least {capacity} rows"
                f" and at most {q.size(3) // 2} columns"
            )
    softmax = _Softmax.of(causal, window_size, q.size(1), softmax_scale, softcap)
    context_of(q.device)  # An unusable device must fail before the caches change.

    if k is not None and v is not None:
        positions = lengths[:, None] + _range(added, q)
        if rotary_cos is not None and rotary_sin is not None:
            # Queries that see all keys count as being at one position.
            ordered = causal or any(side >= 0 for side in window_size)
            q_positions = lengths[:, None] + _range(q.size(1) if ordered else 1, q)
            q = _rotated(q, rotary_cos, rotary_sin, q_positions, rotary_interleaved)
            k = _rotated(k, rotary_cos, rotary_sin, positions, rotary_interleaved)
        append((k_cache, v_cache), (k, v), table, positions)
        lengths = lengths + added
    out, lse = _paged_batch(
        q, k_cache, v_cache, table, lengths, softmax, return_softmax_lse, cache_leftpad
    )
    return out if lse is None else (out, _as_flash_has_it(lse))
