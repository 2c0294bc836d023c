"""attn_implementation="hotplan" for Hugging Face transformers: its attention function, and the
check that a model can use it."""

import functools
import sys
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from hotplan import Error
from hotplan.torch._functional import attention_by_position
from hotplan.torch._routing import obstacle, warn_once
from hotplan.torch._transformers_masks import ImplicitMask, mask_maker

_NAME = "hotplan"
_FUNCTION = "scaled_dot_product_attention"
# Sinks and sparse selections, which models pass to any implementation that they do not know.
_UNSUPPORTED = ("s_aux", "sinks", "indices", "block_indices")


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
    **others: Any,
) -> tuple[Tensor, None]:
    for name in _UNSUPPORTED:
        if others.get(name) is not None:
            model = type(module).__name__
            advice = 'load the model with attn_implementation="eager"'
            raise Error(f"attention: {model} needs '{name}'; {advice}", "unsupported")

    mask: Any = attention_mask
    causal = False
    if isinstance(mask, ImplicitMask):
        mask, causal = mask.elements, mask.causal and mask.elements is None
    elif mask is None:
        # The model made no mask at all, as for "sdpa". A lone query comes after all keys.
        if is_causal is None:
            is_causal = getattr(module, "is_causal", True)
        if is_causal and query.size(2) > 1:
            causal = True
    if position_bias is not None:
        mask, causal = _with_bias(position_bias, mask, causal, query, key), False

    if softcap is not None:
        warn_once(_FUNCTION, "soft caps")
        capped = _soft_capped(
            query, key, value, mask, dropout, causal, scaling, softcap
        )
        return capped.transpose(1, 2).contiguous(), None
    if reason := "dropout" if dropout else obstacle((query, key, value, mask)):
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        warn_once(_FUNCTION, reason)
        return sdpa_attention_forward(
            module, query, key, value, mask, dropout, scaling, causal, **others
        )

    # Learned queries, as in a pooling head, serve the whole batch.
    if query.size(0) == 1 and key.size(0) != 1:
        query = query.expand(key.size(0), -1, -1, -1)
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


def _soft_capped(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    causal: bool,
    scaling: float | None,
    softcap: float,
) -> Tensor:
    """In plain PyTorch, since neither its fused kernels nor ours cap the scores."""
    key, value = (
        x.repeat_interleave(query.size(1) // x.size(1), dim=1) for x in (key, value)
    )
    scale = query.size(-1) ** -0.5 if scaling is None else scaling
    scores = torch.tanh(query @ key.mT * (scale / softcap)) * softcap
    if causal:
        mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is not None:
        lowest = torch.finfo(scores.dtype).min
        scores = (
            scores.where(mask, lowest) if mask.dtype == torch.bool else scores + mask
        )
    weights = scores.softmax(-1, dtype=torch.float32).to(value.dtype)
    return torch.nn.functional.dropout(weights, dropout) @ value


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
        if not (model._supports_sdpa and model._can_set_attn_implementation()):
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
    modeling_utils.AttentionInterface.register(_NAME, attention_forward)
    # Without a mask function under the same name, padding would be ignored.
    masking_utils.AttentionMaskInterface.register(_NAME, mask_maker(masking_utils))
