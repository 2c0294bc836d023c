"""Times PyTorch for the GPU benchmarks. Prints the microseconds of each request on a line.

A request is the name of a function in REQUESTS and its arguments, separated by spaces.
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

BACKENDS = {"flash": SDPBackend.FLASH_ATTENTION, "cudnn": SDPBackend.CUDNN_ATTENTION}


def device_time(
    call: Callable[[], object], launches: int = 8, rounds: int = 9
) -> float:
    times = []
    for _ in range(rounds):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        call()
        start.record()
        for _ in range(launches):
            call()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1e3 / launches)
    return statistics.median(times)


def causal_attention(layout: str, batch: int, length: int) -> Callable[[], object]:
    def operand(heads: int) -> torch.Tensor:
        values = torch.randn(
            batch, length, heads, 128, dtype=torch.bfloat16, device="cuda"
        )
        return (
            values.transpose(1, 2)
            if layout == "BSHD"
            else values.transpose(1, 2).contiguous()
        )

    q, k, v = operand(32), operand(8), operand(8)
    return lambda: scaled_dot_product_attention(
        q, k, v, is_causal=True, enable_gqa=True
    )


def prefill(layout: str, batch: str, length: str) -> float:
    with sdpa_kernel(BACKENDS["flash"]):
        return device_time(causal_attention(layout, int(batch), int(length)))


def unseen(
    backend: str, passes: str, layout: str, warm_up: str, *lengths: str
) -> float:
    """The last of `passes` passes over the lengths, from its first call to the end of its work."""
    calls = [causal_attention(layout, 1, int(length)) for length in lengths]
    with sdpa_kernel(BACKENDS[backend]):
        causal_attention(layout, 1, int(warm_up))()
        for _ in range(int(passes)):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for call in calls:
                call()
            torch.cuda.synchronize()
            stop = time.perf_counter()
    return (stop - start) * 1e6


def einsum(dtype: str, spec: str, extent: str) -> float:
    """With a dense output, and without TF32."""
    torch.backends.cuda.matmul.allow_tf32 = False
    element = torch.float32 if dtype == "f32" else torch.bfloat16
    a, b = (
        torch.randn([int(extent)] * len(term), dtype=element, device="cuda")
        for term in spec.split("->")[0].split(",")
    )
    return device_time(lambda: torch.einsum(spec, a, b).contiguous(), 2, 5)


REQUESTS: dict[str, Callable[..., float]] = {
    "prefill": prefill,
    "unseen": unseen,
    "einsum": einsum,
}

if __name__ == "__main__":
    for request in sys.argv[1:]:
        name, *arguments = request.split()
        print(REQUESTS[name](*arguments))
