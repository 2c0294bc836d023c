"""The context that serves each of PyTorch's devices."""

import os

import torch
from torch._C import _get_deterministic_algorithms

from hotplan import Context

# By device, and by whether PyTorch is set to be deterministic.
_contexts: dict[tuple[torch.device, bool], Context] = {}
os.register_at_fork(after_in_child=_contexts.clear)


def _as_tensors_have_it(device: torch.device) -> torch.device:
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device


def context_of(device: torch.device) -> Context:
    """For a tensor's device."""
    key = device, _get_deterministic_algorithms()
    return _contexts.get(key) or _contexts.setdefault(
        key, Context(str(device), deterministic=key[1])
    )


def get_context(device: torch.device | str) -> Context:
    """The context that runs calls on this device. It is made when it is first needed."""
    return context_of(_as_tensors_have_it(torch.device(device)))


def set_context(context: Context) -> None:
    """From now on this context runs the calls on its device."""
    if not isinstance(context, Context):
        raise TypeError(
            f"set_context: context must be a hotplan.Context, not {type(context).__name__}"
        )
    for deterministic in (False, True):
        _contexts[torch.device(context.device), deterministic] = context
