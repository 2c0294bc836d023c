"""Norms that a model spells out in tensor operations, as each family of transformers does.

The spellings are too many to list, so a module is tried on a few inputs and compared.
"""

import inspect
import itertools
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
from hotplan.torch._patch_probe import Probe, Settings, still_has
from hotplan.torch._patched_class import Patched

_EPSILONS = ("variance_epsilon", "eps", "epsilon")
_RANKS = (2, 3, 4)  # Those that are tried.
_try_layer_norm = _layer_norm.or_none()
_try_rms_norm = _rms_norm.or_none()


class NormRecipe(NamedTuple):
    epsilon: float
    weight: str  # The names of parameters.
    bias: str | None
    centered: bool
    adds_one: bool  # To the weight, as Gemma does.
    settings: Settings


class _Trial(NamedTuple):
    x: Tensor
    parameters: dict[str, Tensor]
    result: Tensor


class Norm(Patched):
    def forward(self: Any, *arguments: Any, **keywords: Any) -> Tensor:
        epsilon, weight_name, bias_name, centered, adds_one, settings = self._recipe
        weight = self._parameters.get(weight_name)
        # With mixed types, the type of the result is up to the module.
        if len(arguments) == 1 and weight is not None and not keywords:
            x = arguments[0]
            if (
                isinstance(x, Tensor)
                and x.dtype == weight.dtype
                and x.ndim in _RANKS
                and weight.ndim == 1
                and still_has(self, settings)
            ):
                if adds_one:
                    weight = weight.float() + 1
                others = weight.shape, epsilon
                if centered:
                    bias = getattr(self, bias_name) if bias_name else None
                    result = _try_layer_norm.run((x, weight, bias), *others)
                else:
                    result = _try_rms_norm.run((x, weight), *others)
                if result is not None:
                    return result
        return super().forward(*arguments, **keywords)  # type: ignore[misc]


def _expected(recipe: NormRecipe, trial: _Trial) -> Tensor:
    x = trial.x.double()
    weight = trial.parameters[recipe.weight].double() + recipe.adds_one
    if not recipe.centered:
        return _torch_rms_norm(x, weight.shape, weight, recipe.epsilon)
    bias = trial.parameters[recipe.bias].double() if recipe.bias else None
    return _torch_layer_norm(x, weight.shape, weight, bias, recipe.epsilon)


def _trials(probe: Probe, names: list[str], width: int, epsilon: float) -> list[_Trial]:
    """With random parameters. Empty if the forward fails, or writes to those or to its input."""
    generator = torch.Generator().manual_seed(0)

    def random(*sizes: int) -> Tensor:
        return torch.randn(sizes, generator=generator, dtype=torch.float32)

    # Rows that epsilon dominates, and rows that a clamp would cut.
    rows = (random(3, width) + 1) * torch.tensor([[epsilon**0.5], [1], [1e5]])
    trials = []
    for rank, training in itertools.product(_RANKS, (False, True)):
        dtype = torch.bfloat16 if (rank, training) == (3, False) else torch.float32
        x = rows.to(dtype)[(None,) * (rank - 2)]
        parameters = {name: random(width).to(dtype) for name in names}
        given = {name: Parameter(value.clone()) for name, value in parameters.items()}
        result = probe.run(copy := x.clone(), given | {"training": training})
        if (
            type(result) is not Tensor
            or (result.shape, result.dtype) != (x.shape, x.dtype)
            or not torch.equal(copy, x)
            or not all(torch.equal(given[name], parameters[name]) for name in names)
        ):
            return []
        trials.append(_Trial(x, parameters, result))
    return trials


def _agrees(recipe: NormRecipe, trial: _Trial) -> bool:
    expected = _expected(recipe, trial)
    tolerance = 2e-5 if trial.x.dtype == torch.float32 else 3e-2
    return bool(
        (trial.result - expected).abs().max() <= tolerance * expected.abs().max()
    )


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
        or not getattr(module, names[0]) >= 0
        or 0 in next(iter(sizes.values()))
        or len(inspect.signature(module.forward).parameters) != 1
    ):
        return None
    weight, *rest = sizes
    bias = rest[0] if rest else None
    forms = [(True, False)] + ([] if bias else [(False, False), (False, True)])
    probe, epsilon = Probe(module), getattr(module, names[0])
    with torch.no_grad(), torch.device("cpu"), torch.autocast("cpu", enabled=False):
        trials = _trials(probe, list(sizes), sizes[weight][0], epsilon)
        for form in forms if trials else ():
            recipe = NormRecipe(epsilon, weight, bias, *form, probe.settings)
            if all(_agrees(recipe, trial) for trial in trials):
                return recipe
    return None
