"""Continuous batching in transformers: generate_batch() and its manager."""

import functools
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from hotplan import Error
from hotplan.torch._attention_variants import varlen_attention
from hotplan.torch._pages import append

# What a layer gave its cache. Some, as in DiffLlama, then attend to something made from that.
_CACHED = "hotplan_cached"


def is_batched(arguments: Mapping[str, Any]) -> bool:
    return "write_index" in arguments


def _window(module: Any) -> int | None:
    """By the cache's own rule, since not all models pass theirs."""
    kinds = getattr(module.config, "layer_types", None)
    if kinds is None or kinds[module.layer_idx] == "sliding_attention":
        return getattr(module.config, "sliding_window", None)
    return None


def batched_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sinks: Tensor | None,
    scale: float | None,
    softcap: float | None,
    batch: Mapping[str, Any],
) -> Tensor:
    """Takes [1, heads, tokens, dim], and gives [1, tokens, heads, dim]."""
    window, table = _window(module), batch.get("block_table")
    kv_starts = batch["cu_seq_lens_k"]
    if isinstance(kv_starts, dict):
        kv_starts = kv_starts["sliding_attention" if window else "full_attention"]

    cached = batch.get(_CACHED, (None, None))
    if table is not None and (key is not cached[0] or value is not cached[1]):
        raise Error(
            f"attention: {type(module).__name__} does not attend to what it caches;"
            " set max_blocks_per_request=0 in the ContinuousBatchingConfig",
            "unsupported",
        )
    if "cache" in batch:  # In transformers 5.17 the layer has not updated it.
        key, value = batch["cache"].update(
            key, value, module.layer_idx, batch["read_index"], batch["write_index"]
        )
    else:
        key, value = key[0].transpose(0, 1), value[0].transpose(0, 1)
    if table is not None:  # Each sequence has one new token, and the cache lacks it.
        pools = batch["k_cache"], batch["v_cache"]
        last = kv_starts.diff()[:, None] - 1
        append(pools, (key[:, None], value[:, None]), table, last)
        key, value = pools

    query, q_starts = query[0].transpose(0, 1), batch["cu_seq_lens_q"]
    tensors = query, key, value, q_starts, kv_starts, table, sinks
    return varlen_attention.run(tensors, True, window, scale, softcap)[None]


def allow_batching(name: str) -> None:
    """transformers knows by name what can serve a batch, and has no way to register another."""
    from transformers.generation import continuous_batching as package

    manager = package.ContinuousBatchingManager
    if switch := getattr(manager, "switch_to_cb_friendly_attn", None):

        @functools.wraps(switch)
        def keep_ours(self: Any, model: Any, *arguments: Any, **keywords: Any) -> None:
            if model.config._attn_implementation != name:
                switch(self, model, *arguments, **keywords)
            elif not model._supports_flash_attn:
                raise ValueError(
                    f"{type(model).__name__} does not support continuous batching with"
                    f' attn_implementation="{name}": its attention needs a mask'
                )

        manager.switch_to_cb_friendly_attn = keep_ours

    setup: Any = getattr(package, "initialization", None)
    if check := getattr(setup, "ensure_block_table_is_available", None):

        @functools.wraps(check)
        def keep_block_table(config: Any, *arguments: Any, **keywords: Any) -> None:
            if config._attn_implementation != name or not all(
                setup.ATTN_TYPE_TO_ALLOCATOR[kind].supports_block_table
                for kind in setup.group_layers_by_attn_type(config)
            ):
                check(config, *arguments, **keywords)

        setup.ensure_block_table_is_available = keep_block_table
        update = package.PagedAttentionCache.update

        @functools.wraps(update)
        def note_update(
            self: Any,
            key_states: Tensor,
            value_states: Tensor,
            layer_idx: int,
            kwargs: dict[str, Any],
        ) -> Any:
            if self.config._attn_implementation == name:
                kwargs[_CACHED] = key_states, value_states
            return update(self, key_states, value_states, layer_idx, kwargs)

        package.PagedAttentionCache.update = note_update
