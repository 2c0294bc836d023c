"""Tries a module's forward without touching the module, and notes which settings it read.

Whatever a call could not check in a moment, such as a list or a global variable, ends the trial.
"""

import contextlib
import dis
import enum
import functools
import inspect
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch
from torch.nn import Module

from hotplan.torch._patched_class import stock_class
from hotplan.torch._redirect import lookups

# Each attribute's name, type and value. A missing one is `...`, and a method has None for a type.
Settings = tuple[tuple[str, type | None, Any], ...]
_CONSTANTS = (type(None), type(...), int, float, str, enum.Enum, torch.dtype)
_BUILTINS = frozenset(
    "abs bool enumerate float getattr hasattr int isinstance len list max min range"
    " reversed super tuple zip".split()
)


class Refused(BaseException):
    """Ends a trial. No Exception, which the forward might catch."""


def still_has(module: Any, settings: Settings) -> bool:
    for name, kind, value in settings:
        if kind is None:
            if name in module.__dict__:
                return False
            continue
        now = getattr(module, name, ...)
        if now is not value and (type(now) is not kind or now != value):
            return False
    return True


def _is_fixed_code(value: Any) -> bool:
    """Whether it is code whose effect no later setting changes."""
    owner = getattr(value, "__objclass__", value)
    package = (getattr(owner, "__module__", None) or "").partition(".")[0]
    if package in ("torch", "math", "_operator") and (
        inspect.isroutine(value) or inspect.isclass(value)
    ):
        # Such as is_inference_mode_enabled. Nothing is fused under autocast.
        name = value.__name__
        asks = name.lstrip("_").startswith(("is_", "get_", "set_", "are_"))
        return not asks or name in ("is_tensor", "is_autocast_enabled")
    return isinstance(value, FunctionType) and _keeps_to_itself(value)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _only_for_super(code: CodeType, name: str) -> bool:
    names = [
        one.argval for one in dis.get_instructions(code) if one.opcode in dis.hasname
    ]
    return all(a == "super" for a, b in pairwise([None, *names]) if b == name)


@functools.cache
def _keeps_to_itself(function: FunctionType) -> bool:
    """Whether it reads and writes no variable outside its arguments."""
    if set(function.__code__.co_freevars) - {"__class__"}:
        return False
    defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
    if not all(map(_is_constant, defaults)):
        return False
    for code in _codes(function.__code__):
        operations = {one.opname for one in dis.get_instructions(code)}
        if operations & {"STORE_GLOBAL", "STORE_ATTR", "IMPORT_NAME"}:
            return False
        for name, namespace in lookups(code, function.__globals__):
            if namespace is None:
                continue
            value = namespace.get(name)
            if name not in namespace:
                if name not in _BUILTINS and not name.endswith("Error"):
                    return False
            elif not (
                isinstance(value, (ModuleType, torch.dtype))
                or (inspect.isclass(value) and _only_for_super(code, name))
                or namespace.get("__name__") == "math"
                or _is_fixed_code(value)
            ):
                return False
    return True


def _is_constant(value: Any) -> bool:
    if type(value) in (tuple, torch.Size):
        return all(map(_is_constant, value))
    return isinstance(value, _CONSTANTS) or _is_fixed_code(value)


def _check_method(kind: type, name: str) -> None:
    # With those that super() reaches.
    for base in kind.__mro__:
        if name in vars(base) and base is not Module:
            member = vars(base)[name]
            function = getattr(member, "fget", getattr(member, "__func__", member))
            if not _is_fixed_code(function):
                raise Refused


class _StandIn:
    def __getattribute__(self, name: str) -> Any:
        module, given, read = object.__getattribute__(self, "_trial")
        if name in given:
            return given[name]
        kind = stock_class(module)
        member = None if name in vars(module) else inspect.getattr_static(kind, name, 0)
        if hasattr(member, "__get__"):
            _check_method(kind, name)
            read[name] = name, None, None
            return object.__getattribute__(self, name)
        value = getattr(module, name, ...)
        if not _is_constant(value):
            raise Refused
        read[name] = name, type(value), value
        if value is ...:
            raise AttributeError(name)
        return value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    def __setattr__(self, *arguments: Any) -> None:
        raise Refused

    __delattr__ = __setattr__


@functools.cache
def _stand_in_class(stock: type) -> Any:
    return type(stock.__name__, (_StandIn, stock), {})


class Probe:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._read: dict[str, Any] = {}

    @property
    def settings(self) -> Settings:
        """What all runs so far have read."""
        return tuple(self._read.values())

    def run(self, x: torch.Tensor, given: dict[str, Any]) -> Any:
        """The result of forward(x) with the `given` attributes, or None if it does more than
        compute that."""
        kind: Any = stock_class(self._module)
        try:
            _check_method(kind, "forward")
            other = object.__new__(_stand_in_class(kind))
            trial = self._module, given | {"__class__": kind}, self._read
            object.__setattr__(other, "_trial", trial)
            with _as_in_a_fused_call():
                return kind.forward(other, x)
        except (Exception, Refused):
            return None


@contextlib.contextmanager
def _as_in_a_fused_call() -> Iterator[None]:
    """Also refuses a forward that draws random numbers, and takes its draws back."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)

    def states() -> list[torch.Tensor]:
        return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, gpus)]

    with (
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
        torch.random.fork_rng(devices=gpus),
    ):
        before = states()
        yield
        if not all(map(torch.equal, before, states())):
            raise Refused
