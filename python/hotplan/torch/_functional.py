"""PyTorch's functions, by their own signatures."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from hotplan import _core
from hotplan.torch._internals import is_jit_tracing
from hotplan.torch._routing import DropIn

# Taken now, since a user may put the drop-ins in their place.
_torch_attention = torch.nn.functional.scaled_dot_product_attention
_torch_layer_norm = torch.nn.functional.layer_norm
_torch_linear = torch.nn.functional.linear
_torch_rms_norm = torch.nn.functional.rms_norm

_linear = DropIn(
    "linear",
    "Tensor input, Tensor weight, Tensor? bias",
    _core._linear,
    _torch_linear,
)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch.nn.functional.linear"""
    return _linear.run((input, weight, bias))


_layer_norm = DropIn(
    "layer_norm",
    "Tensor input, Tensor? weight, Tensor? bias, SymInt[] normalized_shape, float eps",
    _core._layer_norm,
    lambda x, weight, bias, shape, eps: _torch_layer_norm(x, shape, weight, bias, eps),
)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """torch.nn.functional.layer_norm"""
    return _layer_norm.run((input, weight, bias), normalized_shape, eps)


_rms_norm = DropIn(
    "rms_norm",
    "Tensor input, Tensor? weight, SymInt[] normalized_shape, float? eps",
    _core._rms_norm,
    lambda x, weight, shape, eps: _torch_rms_norm(x, shape, weight, eps),
)


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """torch.nn.functional.rms_norm"""
    return _rms_norm.run((input, weight), normalized_shape, eps)


def _empty_attention(result: Tensor, query: Tensor) -> Tensor:
    if result.dim() != 4 or query.dim() != 4 or query.stride(1) >= query.stride(2):
        return result.new_empty(result.shape)
    _, heads, length, depth = result.shape
    width = heads * depth
    return result.new_empty_strided(result.shape, (length * width, depth, width, 1))


def _stock_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    dropout_p: float = 0.0,
) -> Tensor:
    # The ONNX exporter that builds on torch.jit.trace refuses enable_gqa.
    if enable_gqa and not torch.compiler.is_dynamo_compiling() and is_jit_tracing():
        key, value = (
            x.repeat_interleave(int(query.size(-3) // x.size(-3)), dim=-3)
            for x in (key, value)
        )
        enable_gqa = False
    return _torch_attention(
        query,
        key,
        value,
        mask,
        dropout_p,
        is_causal,
        scale=scale,
        enable_gqa=enable_gqa,
    )


_attention = DropIn(
    "scaled_dot_product_attention",
    "Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float? scale,"
    " bool enable_gqa",
    _core._attention,
    _stock_attention,
    _empty_attention,
    follows_autocast=True,
)
# For a caller that merges the heads next: the result has the positions outside the heads, whatever
# the query has. Under a tracer it is the same custom op, whose copy the compiler can fuse.
attention_by_position = copy.copy(_attention)
attention_by_position.direct = _core._attention_by_position


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """torch.nn.functional.scaled_dot_product_attention"""
    tensors = query, key, value, attn_mask
    if dropout_p != 0:
        arguments = *tensors, is_causal, scale, enable_gqa, dropout_p
        return _attention.fall_back(arguments, "dropout")
    return _attention.run(tensors, is_causal, scale, enable_gqa)
