"""Recognizes the masks of packed sequences, which transformers describes only as nested closures."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Packing(NamedTuple):
    starts: Tensor  # In the flattened batch.
    causal: bool
    window: int | None


def _captured(function: Any, utils: ModuleType, factory: str, name: str) -> Any:
    """The factory's argument of this name, if it made the function."""
    origin = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    if origin[0] != utils.__name__ or not origin[1].startswith(f"{factory}.<locals>."):
        return None
    return inspect.getclosurevars(function).nonlocals.get(name)


def _terms(function: Any, utils: ModuleType) -> list[Any]:
    """The functions that it is the intersection of."""
    if parts := _captured(function, utils, "and_masks", "mask_functions"):
        return [term for part in parts for term in _terms(part, utils)]
    # Within a sequence, positions are as far apart as indices.
    remap = "remap_positions_for_packed_sequence"
    if inner := _captured(function, utils, remap, "mask_function"):
        return _terms(inner, utils)
    return [function]


def _starts(numbers: Tensor) -> Tensor:
    """From each token's sequence number within its row. Counting the sequences would synchronize, so
    there are as many as tokens, and the last ones are empty."""
    counts = numbers[:, -1:] + 1
    numbers = (numbers + counts.cumsum(0) - counts).flatten()
    wanted = torch.arange(numbers.numel() + 1, device=numbers.device)
    return torch.searchsorted(numbers, wanted, out_int32=True)


def packing_of(
    function: Callable[..., Any] | None, utils: ModuleType
) -> Packing | None:
    """None unless varlen_attention can stand for the whole mask function."""
    numbers, causal, windows = None, False, []
    for term in _terms(function, utils):
        packed = "packed_sequence_mask_function", "packed_sequence_mask"
        if term is utils.causal_mask_function:
            causal = True
        elif size := _captured(term, utils, "sliding_window_overlay", "sliding_window"):
            windows.append(size)
        elif numbers is None and (found := _captured(term, utils, *packed)) is not None:
            numbers = found
        elif term is not utils.bidirectional_mask_function:
            return None
    if numbers is None or (windows and not causal):
        return None
    return Packing(_starts(numbers), causal, min(windows, default=None))
