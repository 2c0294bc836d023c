"""Norms that a model spells out in tensor operations, as each family of transformers does.

The spellings are too many to list, so a module is tried on a few inputs and compared.
"""

import inspect
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module, Parameter

from hotplan.torch._functional import (
    _layer_norm,
    _rms_norm,
    _torch_layer_norm,
    _torch_rms_norm,
)
from hotplan.torch._patched_class import Patched, is_unchanged, stand_in

_EPSILONS = ("variance_epsilon", "eps", "epsilon")
_try_layer_norm = _layer_norm.or_none()
_try_rms_norm = _rms_norm.or_none()


class NormRecipe(NamedTuple):
    epsilon: str  # The names of attributes.
    weight: str
    bias: str | None
    centered: bool
    adds_one: bool  # To the weight, as Gemma does.


class Norm(Patched):
    def forward(self: Any, *arguments: Any, **keywords: Any) -> Tensor:
        epsilon, weight_name, bias_name, centered, adds_one = self._recipe
        weight = self._parameters.get(weight_name)
        # With mixed types, the type of the result is up to the module.
        if len(arguments) == 1 and weight is not None and not keywords:
            x = arguments[0]
            if isinstance(x, Tensor) and x.dtype == weight.dtype:
                if adds_one:
                    weight = weight.float() + 1
                others = weight.shape, getattr(self, epsilon)
                if centered:
                    bias = getattr(self, bias_name) if bias_name else None
                    result = _try_layer_norm.run((x, weight, bias), *others)
                else:
                    result = _try_rms_norm.run((x, weight), *others)
                if result is not None:
                    return result
        return super().forward(*arguments, **keywords)  # type: ignore[misc]


def _expected(recipe: NormRecipe, module: Module, x: Tensor) -> Tensor:
    weight = getattr(module, recipe.weight).double() + recipe.adds_one
    epsilon = getattr(module, recipe.epsilon)
    if not recipe.centered:
        return _torch_rms_norm(x.double(), weight.shape, weight, epsilon)
    bias = getattr(module, recipe.bias).double() if recipe.bias else None
    return _torch_layer_norm(x.double(), weight.shape, weight, bias, epsilon)


def _trials(module: Module, epsilon: float) -> list[tuple[Module, Tensor, Any]]:
    """Stand-ins with random parameters, their inputs, and what they made of those."""
    generator = torch.Generator().manual_seed(0)

    def random(*sizes: int) -> Tensor:
        return torch.randn(sizes, generator=generator, dtype=torch.float32)

    width = next(module.parameters()).numel()
    # Rows that epsilon dominates, and rows that a clamp would cut.
    x = (random(3, width) + 1) * torch.tensor([[epsilon**0.5], [1], [1e5]])
    trials = []
    for shape, dtype, training in [
        ((3, width), torch.float32, True),
        ((1, 3, width), torch.bfloat16, False),
        ((1, 1, 3, width), torch.float32, False),
    ]:
        other = stand_in(module)
        other.training = training
        for name, _ in module.named_parameters():
            other._parameters[name] = Parameter(random(width).to(dtype))
        given = x.to(dtype).view(shape)
        result = other.forward(given.clone())
        trials.append((other, given, result if is_unchanged(other, module) else None))
    return trials


def _agrees(recipe: NormRecipe, other: Module, x: Tensor, result: Any) -> bool:
    if type(result) is not Tensor or (result.shape, result.dtype) != (x.shape, x.dtype):
        return False
    expected = _expected(recipe, other, x)
    tolerance = 2e-5 if x.dtype == torch.float32 else 3e-2
    return bool((result - expected).abs().max() <= tolerance * expected.abs().max())


def norm_recipe(module: Module) -> NormRecipe | None:
    sizes = {name: parameter.shape for name, parameter in module.named_parameters()}
    names = [name for name in _EPSILONS if type(getattr(module, name, None)) is float]
    if (
        "norm" not in type(module).__name__.lower()
        or module._modules
        or next(module.buffers(), None) is not None
        or len(sizes) not in (1, 2)
        or {len(size) for size in sizes.values()} != {1}
        or len(set(sizes.values())) != 1
        or not names
        or len(inspect.signature(module.forward).parameters) != 1
    ):
        return None
    weight, *rest = sizes
    bias = rest[0] if rest else None
    forms = [(True, False)] + ([] if bias else [(False, False), (False, True)])
    with (
        torch.no_grad(),
        torch.device("cpu"),
        torch.autocast("cpu", enabled=False),
        torch.random.fork_rng(devices=[]),
    ):
        try:
            trials = _trials(module, getattr(module, names[0]))
        except Exception:  # It wants other inputs, so it is no such norm.
            return None
        recipes = (NormRecipe(names[0], weight, bias, *form) for form in forms)
        return next(
            (one for one in recipes if all(_agrees(one, *trial) for trial in trials)),
            None,
        )
