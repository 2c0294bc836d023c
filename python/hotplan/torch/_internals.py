"""What the drop-ins ask of PyTorch's private modules, for speed or for want of a public function.

A release may lack any of these, so each has a stand-in that takes a public path.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from hotplan._frameworks import jit_tracing_query


def _find(path: str, stand_in: Any = None) -> Any:
    module, _, name = path.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name, stand_in)
    except ImportError:
        return stand_in


def _autocasts_on_our_devices() -> bool:
    return torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda")


def _public_grouped_mm(
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    return _functional_grouped_mm(a, b, offs=offs, bias=bias, out_dtype=out_dtype)


_functional_grouped_mm = torch.nn.functional.grouped_mm
torch_grouped_mm = _find("torch._grouped_mm", _public_grouped_mm)
is_autocasting = _find("torch._C._is_any_autocast_enabled", _autocasts_on_our_devices)
is_jit_tracing = jit_tracing_query(torch)
is_deterministic = _find(
    "torch._C._get_deterministic_algorithms", torch.are_deterministic_algorithms_enabled
)
# Without it there may always be a mode, and so every call takes PyTorch's dispatcher.
has_dispatch_mode = _find("torch._C._len_torch_dispatch_stack", lambda: True)
# Tracers put these in the place of plain tensors.
TRACED_TENSORS = (
    _find("torch._subclasses.fake_tensor.FakeTensor"),
    _find("torch._subclasses.functional_tensor.FunctionalTensor"),
)

_has_transform = _find("torch._C._are_functorch_transforms_active")
_without_subclasses = _find("torch._C.DisableTorchFunctionSubclass")
_knows_transforms = _has_transform is not None and hasattr(forward_ad, "_current_level")


def is_transformed(tensors: Sequence[Tensor | None]) -> bool:
    """Whether a transform of torch.func, or forward-mode differentiation, is at work."""
    if _knows_transforms:
        return _has_transform() or forward_ad._current_level >= 0
    return not torch.compiler.is_dynamo_compiling() and any(
        torch.func.debug_unwrap(tensor, recurse=False) is not tensor
        or forward_ad.unpack_dual(tensor).tangent is not None
        # Under grad() a new tensor is wrapped, though the given ones may not be.
        for tensor in (*tensors, torch.empty(0))
        if tensor is not None
    )


def call_on_plain_tensors(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """As if no argument had a __torch_function__ of its own."""
    if _without_subclasses is None:
        return Tensor.__torch_function__(function, (), arguments, keywords)
    with _without_subclasses():
        return function(*arguments, **keywords)
