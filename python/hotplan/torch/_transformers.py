"""attn_implementation="hotplan" for Hugging Face transformers: its attention function, and the
check that a model can use it."""

import functools
import sys
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from hotplan import Error
from hotplan.torch._attention_variants import (
    capped_attention,
    plain_attention,
    varlen_attention,
)
from hotplan.torch._functional import attention_by_position
from hotplan.torch._routing import obstacle, warn_once
from hotplan.torch._transformers_batching import (
    allow_batching,
    batched_attention,
    is_batched,
)
from hotplan.torch._transformers_masks import ImplicitMask, mask_elements, mask_maker

_NAME = "hotplan"
_FUNCTION = "scaled_dot_product_attention"
# A sink for each query, and sparse selections. Models pass them to any implementation.
_UNSUPPORTED = ("sinks", "indices", "block_indices")
# These lack "sdpa" only for their soft cap or sinks. The architecture tests cover each.
_BEYOND_SDPA = tuple(
    f"transformers.models.{name}."
    for name in """
    flint gemma2 gpt_oss granite_swa granitemoe_swa mimo_v2_flash openai_privacy_filter t5gemma
    vaultgemma
    """.split()
)


def attention_forward(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    position_bias: Tensor | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    for name in _UNSUPPORTED:
        if others.get(name) is not None:
            model = type(module).__name__
            advice = 'load the model with attn_implementation="eager"'
            raise Error(f"attention: {model} needs '{name}'; {advice}", "unsupported")

    sinks = s_aux if s_aux is None or s_aux.dtype == query.dtype else s_aux.float()
    if is_batched(others):
        if position_bias is not None:
            message = "attention: continuous batching does not take a position bias"
            raise Error(message, "unsupported")
        return batched_attention(
            module, query, key, value, sinks, scaling, softcap, others
        ), None

    if is_causal is None:
        is_causal = getattr(module, "is_causal", True)
    mask: Any = attention_mask
    causal, starts, window = False, None, None
    if isinstance(mask, ImplicitMask):
        if mask.elements is None:
            causal, starts, window = mask.causal, mask.starts, mask.window
        mask = mask.elements
    elif mask is None:
        # The model made no mask at all, as for "sdpa". A lone query comes after all keys.
        if is_causal and query.size(2) > 1:
            causal = True
    # A model hands these to its image encoder and cross-attention too, where they do not apply.
    given = others.get("cu_seq_lens_q")
    if (
        given is not None
        and is_causal
        and query.size(0) == 1
        and query.size(2) == key.size(2)
    ):
        starts = given.to(query.device, torch.int32)

    reason = (
        "dropout"
        if dropout
        else obstacle((query, key, value, mask, sinks, position_bias))
    )
    if starts is not None:
        if mask is None and position_bias is None and not reason:
            packed = [x.transpose(1, 2).flatten(0, 1) for x in (query, key, value)]
            tensors = *packed, starts, starts, None, sinks
            result = varlen_attention.run(tensors, causal, window, scaling, softcap)
            return result.unflatten(0, (query.size(0), -1)), None
        mask, causal = _within_sequences(mask, starts, causal, window, query), False
    if position_bias is not None:
        mask, causal = _with_bias(position_bias, mask, causal, query, key), False

    # Learned queries, as in a pooling head, serve the whole batch.
    if query.size(0) == 1 and key.size(0) != 1:
        query = query.expand(key.size(0), -1, -1, -1)
    if softcap is not None or sinks is not None:
        operands = query, key, value, mask, sinks
        if reason:
            warn_once(_FUNCTION, reason)
            return plain_attention(*operands, causal, scaling, softcap, dropout), None
        return capped_attention.run(operands, causal, scaling, softcap), None
    if reason:
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        warn_once(_FUNCTION, reason)
        return sdpa_attention_forward(
            module, query, key, value, mask, dropout, scaling, causal, **others
        )

    result = attention_by_position.run((query, key, value, mask), causal, scaling, True)
    return result.transpose(1, 2).contiguous(), None


def _with_bias(
    bias: Tensor, mask: Tensor | None, causal: bool, query: Tensor, key: Tensor
) -> Tensor:
    from transformers.integrations.sdpa_attention import create_position_bias_mask

    # T5's bias has the heads innermost, and the kernels read a mask along its keys.
    if bias.stride(-1) > 1:
        bias = bias.contiguous()
    return create_position_bias_mask(bias, mask, causal, query, key)


def _within_sequences(
    mask: Tensor | None, starts: Tensor, causal: bool, window: int | None, query: Tensor
) -> Tensor:
    batch, _, length, _ = query.shape
    shown = mask_elements(
        (batch, 1, length, length), query.device, causal, starts, window
    )
    if mask is None:
        return shown
    return mask & shown if mask.dtype == torch.bool else mask.where(shown, -torch.inf)


def _share_sdpa_classes(model: Any) -> None:
    """A few image encoders, such as SAM's, look up a class of attention by the name. They get that
    of "sdpa", so that the rest of the model can use hotplan."""
    for kind in type(model).__mro__:
        for name, table in vars(sys.modules[kind.__module__]).items():
            if name.endswith("_ATTENTION_CLASSES") and "sdpa" in table:
                table.setdefault(_NAME, table["sdpa"])


def _refuse_other_models(base: Any) -> None:
    """transformers lets any model take a registered name. One with attention code of its own would
    then add "sdpa"'s boolean masks to its scores, and be silently wrong."""
    choose = base.get_correct_attn_implementation

    @functools.wraps(choose)
    def checked(model: Any, *arguments: Any, **keywords: Any) -> str:
        chosen = choose(model, *arguments, **keywords)
        if chosen != _NAME:
            return chosen
        known = model._supports_sdpa or any(
            kind.__module__.startswith(_BEYOND_SDPA) for kind in type(model).__mro__
        )
        if not (known and model._can_set_attn_implementation()):
            raise ValueError(
                f'{type(model).__name__} does not support attn_implementation="{_NAME}":'
                ' that needs "sdpa", through the attention interface of transformers'
            )
        _share_sdpa_classes(model)
        return chosen

    base.get_correct_attn_implementation = checked


def register(modeling_utils: ModuleType) -> None:
    # Releases before 5 lack what the check needs. They refuse the name as an unknown one.
    if not hasattr(
        getattr(modeling_utils, "AttentionInterface", None), "get_interface"
    ):
        return
    from transformers import masking_utils

    _refuse_other_models(modeling_utils.PreTrainedModel)
    allow_batching(_NAME)
    modeling_utils.AttentionInterface.register(_NAME, attention_forward)
    # Without a mask function under the same name, padding would be ignored.
    masking_utils.AttentionMaskInterface.register(_NAME, mask_maker(masking_utils))
