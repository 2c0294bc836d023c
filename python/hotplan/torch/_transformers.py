"""attn_implementation="hotplan" for Hugging Face transformers. It computes what "sdpa" does."""

import functools
from types import ModuleType
from typing import Any

from torch import Tensor

from hotplan import Error
from hotplan.torch._functional import scaled_dot_product_attention
from hotplan.torch._routing import obstacle, warn_once

_NAME = "hotplan"
# Sinks and sparse selections, which models pass to any implementation that they do not know.
_UNSUPPORTED = ("s_aux", "indices", "block_indices")


def attention_forward(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    for name in _UNSUPPORTED:
        if others.get(name) is not None:
            model = type(module).__name__
            raise Error(f"attention: {model} needs '{name}'", "unsupported")

    bias = others.get("position_bias")
    mask = attention_mask
    if reason := "dropout" if dropout else obstacle((query, key, value, mask, bias)):
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        warn_once("scaled_dot_product_attention", reason)
        return sdpa_attention_forward(
            module, query, key, value, mask, dropout, scaling, is_causal, **others
        )

    if is_causal is None:
        is_causal = getattr(module, "is_causal", True)
    # A mask holds the diagonal already, and a lone query comes after all keys.
    causal = False
    if is_causal and mask is None and query.size(2) > 1:
        causal = True
    if bias is not None:
        from transformers.integrations.sdpa_attention import create_position_bias_mask

        mask, causal = create_position_bias_mask(bias, mask, causal, query, key), False
    result = scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=scaling, enable_gqa=True
    )
    return result.transpose(1, 2).contiguous(), None


def _refuse_other_models(base: Any) -> None:
    """transformers lets any model take a registered name. One with attention code of its own would
    then add "sdpa"'s boolean masks to its scores, and be silently wrong."""
    choose = base.get_correct_attn_implementation

    @functools.wraps(choose)
    def checked(model: Any, *arguments: Any, **keywords: Any) -> str:
        chosen = choose(model, *arguments, **keywords)
        if chosen == _NAME and not (
            model._supports_sdpa and model._can_set_attn_implementation()
        ):
            raise ValueError(
                f'{type(model).__name__} does not support attn_implementation="{_NAME}":'
                ' that needs "sdpa", through the attention interface of transformers'
            )
        return chosen

    base.get_correct_attn_implementation = checked


def register(modeling_utils: ModuleType) -> None:
    # Releases before 5 lack what the check needs. They refuse the name as an unknown one.
    if not hasattr(
        getattr(modeling_utils, "AttentionInterface", None), "get_interface"
    ):
        return
    from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

    _refuse_other_models(modeling_utils.PreTrainedModel)
    modeling_utils.AttentionInterface.register(_NAME, attention_forward)
    # Without a mask function under the same name, padding would be ignored.
    AttentionMaskInterface.register(_NAME, sdpa_mask)
