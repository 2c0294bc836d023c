"""patch(model): gives each module that hotplan can serve a class whose forward calls it."""

import inspect
import sys
from collections.abc import Hashable
from typing import Any, TypeVar

from torch import Tensor, nn
from torch.nn import Module

from hotplan.torch._functional import linear
from hotplan.torch._mlp_recipe import is_conv1d, mlp_recipe
from hotplan.torch._patch_experts import Experts, experts_recipe
from hotplan.torch._patch_mlps import Mlp
from hotplan.torch._patch_norms import Norm, norm_recipe
from hotplan.torch._patched_class import Patched, patched_class
from hotplan.torch._redirect import redirected_methods
from hotplan.torch._transformers import _NAME, _UNSUPPORTED

Model = TypeVar("Model", bound=Module)


class Conv1D(Patched):
    def forward(self: Any, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias)


class KeepsNestedPath(Patched):
    """nn.TransformerEncoder makes nested tensors of a padded batch, which only PyTorch's fused
    kernels take."""

    def forward(self: Any, *arguments: Any, **keywords: Any) -> Any:
        for argument in (*arguments, *keywords.values()):
            if isinstance(argument, Tensor) and argument.is_nested:
                return self._stock.forward(self, *arguments, **keywords)
        return super().forward(*arguments, **keywords)  # type: ignore[misc]


def _transformers_base() -> Any:
    module = sys.modules.get("transformers.modeling_utils")
    return () if module is None else module.PreTrainedModel


def _keeps_its_class(module: Module) -> bool:
    kind: Any = type(module)
    return (
        isinstance(module, (Patched, nn.TransformerEncoder, _transformers_base()))
        # These replace or pickle their classes in ways of their own.
        or isinstance(module, nn.modules.lazy.LazyModuleMixin)
        or nn.utils.parametrize.is_parametrized(module)
        or kind.__reduce_ex__ is not object.__reduce_ex__
        or kind.__reduce__ is not object.__reduce__
        or "forward" in vars(module)
    )


def _replacement(module: Module) -> tuple[Any, Hashable] | None:
    if is_conv1d(module):
        return Conv1D, None
    if isinstance(module, (nn.MultiheadAttention, nn.TransformerEncoderLayer)):
        return KeepsNestedPath, None
    if experts := experts_recipe(module):
        return Experts, experts
    if mlp := mlp_recipe(module):
        return Mlp, mlp
    if redirected_methods(module.__class__):
        return Patched, None
    norm = norm_recipe(module)
    return None if norm is None else (Norm, norm)


def _passes_unsupported(module: Module) -> bool:
    """Whether its forward names a keyword that hotplan's attention would refuse when it runs."""
    code = getattr(inspect.unwrap(type(module).forward), "__code__", None)
    return (
        code is not None
        and "_attn_implementation" in code.co_names
        and any(
            isinstance(constant, tuple) and set(_UNSUPPORTED) & set(constant)
            for constant in code.co_consts
        )
    )


def _is_eager(module: Module) -> bool:
    """Only "eager" gives attention weights, which any call may ask for."""
    config = getattr(module, "config", None)
    return getattr(config, "_attn_implementation", None) == "eager"


def _can_switch(model: Any) -> bool:
    try:
        model.get_correct_attn_implementation(_NAME)
    except ValueError:
        return False
    return not getattr(model.config, "output_attentions", False)


def _switch_attention(module: Any, left: set[int]) -> None:
    """A model and those within it share masks, so they switch together. If one cannot, the parts
    that have configs of their own still may. `left` has the ids of the other configs."""
    base = _transformers_base()
    if isinstance(module, base) and id(module.config) not in left:
        parts = list(module.modules())
        # A model that stays may hand this one a mask of its own making, which only "sdpa" reads as we do.
        takes_masks = not left or module.config._attn_implementation == "sdpa"
        if (
            takes_masks
            and not any(map(_is_eager, parts))
            and not any(map(_passes_unsupported, parts))
            and all(_can_switch(part) for part in parts if isinstance(part, base))
        ):
            module.set_attn_implementation(_NAME)
            return
        left = left | {id(module.config)}
    for child in module.children():
        _switch_attention(child, left)


def patch(model: Model) -> Model:
    """Makes a model's linear layers, norms, experts and attention run on hotplan, in place.

    The state dict stays as it is. What hotplan cannot take, such as a call that needs gradients,
    still runs in PyTorch.
    """
    if not isinstance(model, Module):
        raise TypeError(
            f"patch: model must be a torch.nn.Module, not {type(model).__name__}"
        )
    for module in model.modules():
        if not _keeps_its_class(module) and (found := _replacement(module)):
            module.__class__ = patched_class(module.__class__, *found)
        if isinstance(module, Mlp):
            module._join_gates()
    _switch_attention(model, set())
    return model
