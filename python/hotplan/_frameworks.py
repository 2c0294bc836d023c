"""What DLPack and the buffer protocol leave to each array library. None is imported here."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Framework(NamedTuple):
    has_dlpack: bool
    empty: Callable[[Any, tuple[int, ...]], Any] | None = None
    current_stream: Callable[[int], int] | None = None
    is_negated: Callable[[Any], bool] | None = None
    is_conjugated: Callable[[Any], bool] | None = None
    raw_bits: Callable[[Any], tuple[memoryview, str] | None] | None = None
    is_tracing: Callable[[], bool] | None = None


def _numpy(numpy: Any) -> Framework:
    def raw_bits(array: Any) -> tuple[memoryview, str] | None:
        """For the types of ml_dtypes, which the buffer protocol lacks."""
        dtype = array.dtype
        if dtype.type.__module__ != "ml_dtypes" or not dtype.isnative:
            return None
        return memoryview(array.view(f"u{dtype.itemsize}")), dtype.name

    # Its buffers are quicker than its DLPack, which also refuses read-only arrays before 2.1.
    return Framework(
        has_dlpack=False,
        empty=lambda like, shape: numpy.empty(shape, like.dtype),
        raw_bits=raw_bits,
    )


def jit_tracing_query(torch: Any) -> Callable[[], bool]:
    """The private function is quicker. A release may lack either."""
    public = getattr(getattr(torch, "jit", None), "is_tracing", lambda: False)
    return getattr(torch._C, "_is_tracing", public)


def is_traced(array: Any) -> bool:
    """Whether torch.jit.trace is following this array. It sees no kernel of ours."""
    torch = sys.modules.get("torch")
    return (
        isinstance(array, getattr(torch, "Tensor", ())) and jit_tracing_query(torch)()
    )


def _torch(torch: Any) -> Framework:
    # Not DLPack's allocator: record_stream() and resize_() do not work on its tensors.
    return Framework(
        has_dlpack=True,
        empty=torch.Tensor.new_empty,
        current_stream=lambda index: torch.cuda.current_stream(index).cuda_stream,
        is_negated=torch.Tensor.is_neg,
        is_conjugated=torch.Tensor.is_conj,
        is_tracing=jit_tracing_query(torch),
    )


def _cupy(cupy: Any) -> Framework:
    def empty(like: Any, shape: tuple[int, ...]) -> Any:
        with like.device:
            return cupy.empty(shape, like.dtype)

    return Framework(
        has_dlpack=True,
        empty=empty,
        current_stream=lambda index: cupy.cuda.get_current_stream(index).ptr,
    )


_KNOWN = [
    ("numpy", "ndarray", _numpy),
    ("torch", "Tensor", _torch),
    ("cupy", "ndarray", _cupy),
]


def _is_more_than_memory(array_type: type) -> bool:
    """Masked arrays, and tensors such as DTensor that only stand for others."""
    if issubclass(array_type, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        return True
    plain = getattr(sys.modules.get("torch"), "Tensor", None)
    dispatch = getattr(array_type, "__torch_dispatch__", None)
    return dispatch is not None and dispatch is not getattr(
        plain, "__torch_dispatch__", None
    )


def of(array_type: type) -> Framework | None:
    """None for a type that cannot be an operand."""
    if _is_more_than_memory(array_type):
        return None
    for module_name, class_name, describe in _KNOWN:
        module = sys.modules.get(module_name)
        if issubclass(array_type, getattr(module, class_name, ())):
            return describe(module)
    return Framework(has_dlpack=hasattr(array_type, "__dlpack__"))


def converted(array: Any, name: str) -> Any:
    """An empty array of NumPy, PyTorch or CuPy, in the type of this name."""
    if hasattr(array, "astype"):
        return array.real.astype(name)
    return array.new_empty(0, dtype=getattr(sys.modules["torch"], name))


def stream_handle(stream: Any) -> int | None:
    """None for something that is no stream."""
    if isinstance(stream, int):
        return None if isinstance(stream, bool) else stream
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    if hasattr(stream, "wait_event"):
        return getattr(stream, "cuda_stream", getattr(stream, "ptr", None))
    return None
