"""GEMM with activations, gated, in FP8 and grouped, beside the bare product and PyTorch.

Times are medians of CUDA-graph replays in microseconds, with weights rotated past L2. The layers are
those of bench_gemm_gpu. Each result is first checked against PyTorch's in f32.
"""

import argparse
import itertools
import statistics
import sys
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

import hotplan
from bench.contest import Call, check_rows, device_times, parse_options, run_cases
from bench.scorecard import Scorecard

LAYERS = [(4096, 4096), (14336, 4096), (4096, 14336), (768, 3072), (2304, 768)]
LARGE_LAYERS = LAYERS[1:3]
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "gelu": functional.gelu,
    "silu": functional.silu,
}
# Rows, groups, n, k, and how unevenly the rows choose their groups.
GROUPED = [
    (256, 128, 1536, 2048, 0),
    (4096, 128, 1536, 2048, 0),
    (32768, 128, 1536, 2048, 0),
    (32768, 128, 1536, 2048, 2),
    (8192, 64, 2048, 768, 1),
    (16, 8, 14336, 4096, 0),
    (1024, 8, 4096, 14336, 1),
    (8192, 8, 14336, 4096, 0),
]
FP8 = torch.float8_e4m3fn


def normal(*sizes: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(sizes, dtype=torch.bfloat16, device="cuda").to(dtype)


class Weights:
    """Copies of a [k, n] matrix, so many that each has left L2 before its next turn."""

    def __init__(self, n: int, k: int, dtype: torch.dtype = torch.bfloat16) -> None:
        self.first = (normal(n, k) * (1 if dtype == FP8 else k**-0.5)).to(dtype).t()
        cache = torch.cuda.get_device_properties().L2_cache_size
        copies = [self.first.clone() for _ in range(2 + 3 * cache // self.first.nbytes)]
        self.next = itertools.cycle(copies).__next__


def timed(calls: dict[str, Call]) -> dict[str, float]:
    for call in calls.values():
        call()
    return device_times(calls, "cuda")


def show(label: str, times: dict[str, float]) -> None:
    cells = "".join(f"{name:>11}{time:8.1f}" for name, time in times.items())
    print(f"{label:28}{cells}", flush=True)


def time_epilogues(m: int, n: int, k: int) -> dict[str, float]:
    context, x, w = hotplan.Context("cuda"), normal(m, k), Weights(n, k)
    product = x.float() @ w.first.float()

    def fused(**options: object) -> Call:
        return lambda: context.gemm(x, w.next(), **options)

    calls = {"bare": fused()}
    for name, function in ACTIVATIONS.items():
        calls[name] = fused(activation=name)
        check_rows(name, calls[name](), function(product).bfloat16())
    calls["gated"] = fused(activation="silu", gated=True)
    gate, up = product.chunk(2, dim=1)
    check_rows("gated", calls["gated"](), (functional.silu(gate) * up).bfloat16())
    calls["torch silu"] = lambda: functional.silu(x @ w.next())
    return timed(calls)


def epilogues(card: Scorecard) -> None:
    ratios: dict[str, list[float]] = {name: [] for name in [*ACTIVATIONS, "gated"]}
    for (n, k), m in itertools.product(LAYERS, [16, 256, 2048]):
        times = time_epilogues(m, n, k)
        show(f"{m} x {n} x {k}", times)
        for name, row in ratios.items():
            row.append(times[name] / times["bare"])
    for name, row in ratios.items():
        mean = statistics.geometric_mean(row)
        card.at_most(f"time with {name} / bare product, geomean", mean, 1.03)
        card.at_most(f"time with {name} / bare product, worst", max(row), 1.03)


def time_fp8_weights(m: int, n: int, k: int) -> dict[str, float]:
    context, x = hotplan.Context("cuda"), normal(m, k)
    wide, narrow, scale = Weights(n, k), Weights(n, k, FP8), torch.rand(n).cuda()
    calls: dict[str, Call] = {
        "bf16": lambda: context.gemm(x, wide.next()),
        "FP8": lambda: context.gemm(x, narrow.next(), b_scale=scale),
    }
    expected = x.float() @ narrow.first.float() * scale
    check_rows("FP8 weights", calls["FP8"](), expected.bfloat16())
    return timed(calls)


def fp8_weights(card: Scorecard) -> None:
    gains = []
    for (n, k), m in itertools.product(LAYERS[:3], [1, 32, 128, 2048]):
        times = time_fp8_weights(m, n, k)
        show(f"{m} x {n} x {k}", times)
        if m <= 32 and (n, k) in LARGE_LAYERS:
            gains.append(times["bf16"] / times["FP8"])
    card.at_least("FP8 weights, m up to 32: speed over bf16, worst", min(gains), 1.7)


def time_fp8(m: int, n: int, k: int, each_row: bool) -> dict[str, float]:
    """`first` has the plan of a first call, and `hot` the one that refinement ends on."""
    x, w = normal(m, k, dtype=FP8), Weights(n, k, FP8)
    a_scale = torch.rand((m, 1) if each_row else (1, 1)).cuda() + 0.5
    b_scale = torch.rand((1, n) if each_row else (1, 1)).cuda() + 0.5
    scales = {"a_scale": a_scale.flatten(), "b_scale": b_scale.flatten()}
    first, hot = hotplan.Context("cuda"), hotplan.Context("cuda", refine_after=0)
    calls: dict[str, Call] = {
        "first": lambda: first.gemm(x, w.next(), **scales),
        "hot": lambda: hot.gemm(x, w.next(), **scales),
        "PyTorch": lambda: torch._scaled_mm(
            x, w.next(), a_scale, b_scale, out_dtype=torch.bfloat16
        ),
    }
    for _ in range(20):
        calls["hot"]()
    hot.wait()
    expected = (x.float() @ w.first.float() * a_scale * b_scale).bfloat16()
    for name, call in calls.items():
        check_rows(f"FP8, {name}", call(), expected)
    first.freeze()
    return timed(calls)


def fp8(card: Scorecard) -> None:
    for each_row, scales in [(False, "one scale"), (True, "a scale a row")]:
        speeds = []
        for (n, k), m in itertools.product(LAYERS[:3], [16, 64, 512, 4096]):
            times = time_fp8(m, n, k, each_row)
            show(f"{m} x {n} x {k}{', rows' if each_row else ''}", times)
            speeds.append(times["PyTorch"] / times["hot"])
        mean = statistics.geometric_mean(speeds)
        card.at_least(f"FP8, {scales}: speed over _scaled_mm, geomean", mean, 0.97)
        card.at_least(f"FP8, {scales}: speed over _scaled_mm, worst", min(speeds), 0.97)


def time_grouped(
    rows: int, groups: int, n: int, k: int, skew: float
) -> dict[str, float]:
    context, x, w = hotplan.Context("cuda"), normal(rows, k), normal(groups, n, k).mT
    chosen = torch.multinomial(
        (skew * torch.randn(groups)).exp(), rows, replacement=True
    )
    starts = (
        functional.pad(chosen.bincount(minlength=groups).cumsum(0), (1, 0)).int().cuda()
    )
    ends = starts[1:].clone()
    calls: dict[str, Call] = {
        "hotplan": lambda: context.grouped_gemm(x, w, starts),
        "PyTorch": lambda: torch._grouped_mm(x, w, offs=ends),
    }
    check_rows("grouped", calls["hotplan"](), calls["PyTorch"]())
    return timed(calls)


def grouped(card: Scorecard) -> None:
    speeds = []
    for case in GROUPED:
        times = time_grouped(*case)
        show("{} in {} x {} x {}, {}".format(*case), times)
        speeds.append(times["PyTorch"] / times["hotplan"])
    mean = statistics.geometric_mean(speeds)
    card.at_least("grouped_gemm: speed over _grouped_mm, geomean", mean, 1.1)


def main() -> int:
    parts = {part.__name__: part for part in [epilogues, fp8_weights, fp8, grouped]}
    options = parse_options(argparse.ArgumentParser(description=__doc__), parts)
    card = Scorecard()
    status = run_cases(options.cases, lambda name: parts[name](card))
    card.print()
    return status


if __name__ == "__main__":
    sys.exit(main())
