"""The class that a patched module gets: a subclass of its own, under the same name."""

import functools
from collections.abc import Hashable
from typing import Any

from torch.nn import Module

from hotplan.torch._redirect import redirected_methods, with_code


class Patched:
    """The base of what replaces a forward. `_recipe` is what patch() found out about the module."""

    _stock: type[Module]
    _mixin: type
    _recipe: Any

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        # The class has no name of its own for pickle to find it by.
        made_from = self._stock, self._mixin, self._recipe
        return _new_module, made_from, *super().__reduce_ex__(2)[2:]


def _new_module(stock: Any, mixin: Any, recipe: Hashable) -> Module:
    return object.__new__(patched_class(stock, mixin, recipe))


@functools.cache
def patched_class(stock: Any, mixin: Any, recipe: Hashable) -> Any:
    names = {"__module__": stock.__module__, "__qualname__": stock.__qualname__}
    methods = redirected_methods(stock)
    # Between the two, so that a mixin falls back to the methods with drop-ins.
    base = type(stock.__name__, (stock,), names | methods) if methods else stock
    own = {"_stock": stock, "_mixin": mixin, "_recipe": recipe}
    if (forward := vars(mixin).get("forward")) is not None:
        # Tracers and exporters read the signature.
        copy = with_code(forward, forward.__code__)
        own["forward"] = functools.update_wrapper(copy, stock.forward)
    return type(stock.__name__, (mixin, base), names | own)


def stock_class(module: Module | None) -> type[Module]:
    return type(module).__dict__.get("_stock", type(module))
