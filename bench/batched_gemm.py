"""gemm on batch dimensions that do not fold into one, and on broadcast ones, beside PyTorch.

The peer is the faster of `torch.matmul` and `torch.einsum`, which may return a permuted view. Both
sides allocate their results, and take turns. On a GPU a time is the median of CUDA-graph replays,
and on the CPU the least of the calls. Plans are untuned.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

import hotplan
from bench.scorecard import Scorecard

Call = Callable[[], torch.Tensor]
ROUNDS = 7
CALLS_IN_A_GRAPH = 4
# matmul copies a broadcast input for each product. Past this it is far behind einsum.
MOST_EXPANDED_ELEMENTS = 1 << 27


@dataclass
class Case:
    """An operand is dense with these sizes, and then has two of its dimensions swapped."""

    label: str
    dtype: str
    a: tuple[int, ...]
    b: tuple[int, ...]
    a_swaps: tuple[int, int] = (0, 0)
    b_swaps: tuple[int, int] = (0, 0)


CASES = [
    Case("heads of a view", "bfloat16", (12, 512, 8, 64), (12, 8, 64, 512), (1, 2)),
    Case("heads of a view", "float32", (12, 512, 8, 64), (12, 8, 64, 512), (1, 2)),
    Case("shared matrices by vectors", "float32", (4, 48, 48), (32768, 4, 48, 1)),
    Case("one matrix by vectors", "float32", (256, 256), (4096, 256, 1)),
    Case(
        "values of a view",
        "bfloat16",
        (8, 12, 384, 384),
        (8, 384, 12, 64),
        b_swaps=(1, 2),
    ),
    Case("GQA scores", "bfloat16", (2, 256, 4, 8, 128), (2, 8, 1, 128, 256), (1, 3)),
    Case(
        "GQA decoding",
        "bfloat16",
        (8, 8, 4, 1, 128),
        (8, 8, 1, 2048, 128),
        b_swaps=(3, 4),
    ),
    Case(
        "decoding from a view",
        "float32",
        (8, 16, 1, 1024),
        (8, 1024, 16, 64),
        b_swaps=(1, 2),
    ),
    Case("weights for each head", "float16", (16, 12, 256, 64), (12, 64, 64)),
    Case("all pairs", "float32", (24, 1, 64, 64), (1, 24, 64, 64)),
    Case("tiny matrices", "float32", (512, 128, 4, 4), (128, 512, 4, 4), (0, 1)),
    Case("tiny shared matrices", "float64", (64, 3, 3), (4096, 64, 3, 3)),
    Case(
        "three batch dimensions",
        "float32",
        (8, 12, 16, 32, 32),
        (16, 1, 8, 32, 32),
        (0, 2),
    ),
    Case("large matrices", "float32", (2, 768, 3, 768), (2, 3, 768, 768), (1, 2)),
]


def operand(
    sizes: tuple[int, ...], swaps: tuple[int, int], dtype: str, device: str
) -> torch.Tensor:
    values = torch.randn(sizes, dtype=getattr(torch, dtype), device=device)
    return values.transpose(*swaps)


def timer(call: Call, device: str) -> Callable[[], float]:
    """Gives the microseconds of one more round."""
    call()

    def on_cpu() -> float:
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e6

    if device == "cpu":
        return on_cpu
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_A_GRAPH):
            call()

    def on_gpu() -> float:
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) * 1e3 / CALLS_IN_A_GRAPH

    return on_gpu


def compare(case: Case, device: str) -> tuple[float, float]:
    """The microseconds of hotplan and of PyTorch. Fails if their results differ."""
    context = hotplan.Context(device)
    a = operand(case.a, case.a_swaps, case.dtype, device)
    b = operand(case.b, case.b_swaps, case.dtype, device)
    calls: list[Call] = [
        lambda: context.gemm(a, b),
        lambda: torch.einsum("...mk,...kn->...mn", a, b),
    ]
    result = calls[0]()
    tolerance = 2e-2 if a.element_size() == 2 else 1e-3
    torch.testing.assert_close(result, calls[1](), rtol=tolerance, atol=10 * tolerance)
    if result.numel() // result.size(-1) * a.size(-1) <= MOST_EXPANDED_ELEMENTS:
        calls.append(lambda: torch.matmul(a, b))
    timers = [timer(call, device) for call in calls]
    rounds = [[one() for one in timers] for _ in range(ROUNDS)]
    summary = min if device == "cpu" else statistics.median
    ours, *peers = (summary(times) for times in zip(*rounds, strict=True))
    return ours, min(peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    card = Scorecard()
    print(f"{'us':40}{'hotplan':>10}{'PyTorch':>10}")
    for case in CASES:
        ours, theirs = compare(case, device)
        label = f"{case.label}, {case.dtype}"
        print(f"{label:40}{ours:10.1f}{theirs:10.1f}", flush=True)
        card.at_least(f"speed over PyTorch, {label}", theirs / ours, 0.9)
    card.print()


if __name__ == "__main__":
    main()
