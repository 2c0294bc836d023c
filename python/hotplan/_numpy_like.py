"""NumPy's einsum, tensordot and transpose, for NumPy, CuPy and PyTorch arrays alike.

With these three, opt_einsum takes the package as a back end.
"""

import numbers
import operator
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex

from hotplan._core import Context
from hotplan._error import Error
from hotplan._frameworks import is_traced

# DLPack's kinds of device memory that are not the host's.
_GPUS = {2: "cuda", 10: "hip", 13: "cuda"}
_contexts: dict[str, Context] = {}
os.register_at_fork(after_in_child=_contexts.clear)

_Axes = SupportsIndex | Iterable[SupportsIndex]


def _context_for(array: Any) -> Context:
    if is_traced(array):
        message = "torch.jit.trace cannot record this call; use hotplan.torch.einsum"
        raise Error(message, "unsupported")
    kind, index = getattr(array, "__dlpack_device__", lambda: (1, 0))()
    device = f"{_GPUS[kind]}:{index}" if kind in _GPUS else "cpu"
    return _contexts.get(device) or _contexts.setdefault(device, Context(device))


def _as_array(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    plain = isinstance(value, (numbers.Number, list, tuple))
    if isinstance(value, int):
        value = float(value)
    return numpy.asarray(value) if plain and numpy else value


def _converted(array: Any, dtype: Any, casting: str) -> Any:
    if not hasattr(array, "astype"):
        return array.to(dtype)
    if not sys.modules["numpy"].can_cast(array.dtype, dtype, casting):
        raise TypeError(
            f"einsum: {array.dtype} does not cast to {dtype} by the rule '{casting}'"
        )
    return array.astype(dtype, copy=False)


def _reversed_view(array: Any) -> Any:
    return (
        array.permute(*reversed(range(array.ndim)))
        if hasattr(array, "permute")
        else array.T
    )


def einsum(
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    order: Literal["C", "F", "A", "K"] = "K",
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
    optimize: Any = False,
) -> Any:
    """numpy.einsum. It always chooses its own order of products, and never returns a view."""
    if order not in ("C", "F", "A", "K"):
        raise Error(f"einsum: order is {order!r}, not C, F, A or K", "invalid_argument")
    arguments = list(operands)
    has_spec = bool(arguments) and isinstance(arguments[0], str)
    places = range(1, len(arguments)) if has_spec else range(0, len(arguments) - 1, 2)
    for at in places:
        arguments[at] = _as_array(arguments[at])
        if dtype is not None:
            arguments[at] = _converted(arguments[at], dtype, casting)
    context = _context_for(arguments[places[0]] if places else None)
    result = context.einsum(*arguments, out=out)
    if out is not None:
        return result
    if order == "F" and result.ndim > 1:
        return _reversed_view(context.copy(_reversed_view(result)))
    gives_scalar = result.ndim == 0 and type(result).__module__ == "numpy"
    return result[()] if gives_scalar else result


def _dimensions(function: str, axes: _Axes, array: Any) -> list[int]:
    given = [
        operator.index(axis)
        for axis in (axes if isinstance(axes, Iterable) else [axes])
    ]
    rank = array.ndim
    dimensions = [axis % rank for axis in given if -rank <= axis < rank]
    if len(set(dimensions)) != len(given):
        raise Error(
            f"{function}: {given} are not different axes of an array of {rank} dimensions",
            "invalid_argument",
        )
    return dimensions


def tensordot(a: Any, b: Any, axes: SupportsIndex | Sequence[_Axes] = 2) -> Any:
    """numpy.tensordot"""
    a, b = _as_array(a), _as_array(b)
    if isinstance(axes, Iterable):
        of_a, of_b = axes
    else:
        of_a, of_b = range(-operator.index(axes), 0), range(axes)
    in_a, in_b = _dimensions("tensordot", of_a, a), _dimensions("tensordot", of_b, b)
    sizes_a, sizes_b = [a.shape[at] for at in in_a], [b.shape[at] for at in in_b]
    if sizes_a != sizes_b:
        raise Error(
            f"tensordot: the summed axes have sizes {sizes_a} in a but {sizes_b} in b",
            "invalid_argument",
        )
    shared = dict(zip(in_b, in_a, strict=True))
    indices_b = [shared.get(at, a.ndim + at) for at in range(b.ndim)]
    return _context_for(a).einsum(a, list(range(a.ndim)), b, indices_b)


def transpose(a: Any, axes: Iterable[SupportsIndex] | None = None) -> Any:
    """numpy.transpose, as a new dense array."""
    a = _as_array(a)
    indices = list(range(a.ndim))
    order = indices[::-1] if axes is None else _dimensions("transpose", axes, a)
    if len(order) != a.ndim:
        raise Error(
            f"transpose: {len(order)} axes are given for {a.ndim} dimensions",
            "invalid_argument",
        )
    return _context_for(a).einsum(a, indices, order)
