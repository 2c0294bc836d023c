"""bf16 linear layers on the CPU: plain, gated, with FP8 weights and as experts, beside PyTorch's.

The contenders take turns in one process, and each keeps its best round.
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator, Mapping

import torch
from torch import Tensor
from torch.nn import functional

import hotplan.torch
from bench import contest
from bench.cpu.norms_vs_torch import keep_freed_memory
from bench.scorecard import Scorecard

LAYERS = ["2048x2048", "3072x768", "4096x4096", "2048x8192"]
ROWS = [1, 2, 4, 8, 13, 16, 17, 32, 50, 64, 100, 128, 256, 512, 1024, 2048]
# Rows, experts, n and k.
EXPERTS = [(16, 32, 1024, 1024), (512, 32, 1024, 1024), (2048, 8, 2048, 1024)]
COLD_BYTES = 1 << 29
SECONDS_A_ROUND = 0.004

Calls = Mapping[str, Callable[[], Tensor]]


def uniform(*sizes: int) -> Tensor:
    return torch.empty(sizes, dtype=torch.bfloat16).uniform_(-1, 1)


def copies(weight: Tensor, cold: bool) -> Iterator[Tensor]:
    count = COLD_BYTES // weight.nbytes + 1 if cold else 1
    return itertools.cycle([weight.clone() for _ in range(count)])


def best_seconds(what: str, calls: Calls, rounds: int) -> dict[str, float]:
    def seconds(call: Callable[[], Tensor], count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - start) / count

    contest.check_rows(what, *(call() for call in calls.values()))
    count = int(SECONDS_A_ROUND / seconds(calls["hotplan"], 1)) + 1
    times = [
        {name: seconds(call, count) for name, call in calls.items()}
        for _ in range(rounds)
    ]
    return {name: min(row[name] for row in times) for name in calls}


def layer_cases(
    kind: str, layer: str, options: argparse.Namespace
) -> Iterator[tuple[str, Calls]]:
    """PyTorch has no product of bf16 and FP8, so there its peer has bf16 weights."""
    n, k = (int(size) for size in layer.split("x"))
    context = hotplan.torch.get_context("cpu")
    small = uniform(n, k).to(torch.float8_e4m3fn)
    weights, scale = copies(small.bfloat16(), options.cold), torch.ones(n)
    smalls = copies(small, options.cold and kind == "fp8")

    def ours(x: Tensor) -> Tensor:
        if kind == "gated":
            return context.gemm(x, next(weights).T, activation="silu", gated=True)
        if kind == "fp8":
            return context.gemm(x, next(smalls).T, b_scale=scale)
        return hotplan.torch.linear(x, next(weights))

    def theirs(x: Tensor) -> Tensor:
        result = functional.linear(x, next(weights))
        if kind != "gated":
            return result
        gate, up = result.chunk(2, -1)
        return functional.silu(gate) * up

    for m in options.rows if kind == "linear" else options.rows[::3]:
        x = uniform(m, k)
        calls = {"hotplan": lambda x=x: ours(x), "PyTorch": lambda x=x: theirs(x)}
        yield f"{kind} {m} x {n} x {k}", calls


def expert_cases() -> Iterator[tuple[str, Calls]]:
    for rows, experts, n, k in EXPERTS:
        x, weight = uniform(rows, k), uniform(experts, n, k).mT
        chosen = torch.multinomial(torch.rand(experts) ** 2, rows, replacement=True)
        ends = chosen.bincount(minlength=experts).cumsum(0).int()
        yield (
            f"grouped {rows} over {experts} x {n} x {k}",
            {
                name: lambda f=f, x=x, weight=weight, ends=ends: f(x, weight, offs=ends)
                for name, f in [
                    ("hotplan", hotplan.torch.grouped_mm),
                    ("PyTorch", torch._grouped_mm),
                ]
            },
        )


def main() -> int:
    kinds = ["linear", "gated", "fp8", "grouped"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--layers", nargs="+", default=LAYERS, metavar="NxK")
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--cold", action="store_true", help="rotate the weights past the caches"
    )
    options = parser.parse_args()
    keep_freed_memory()
    warnings.simplefilter("error", hotplan.torch.FallbackWarning)
    torch.manual_seed(0)

    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    print(f"{'':40}{'hotplan ms':>11}{'PyTorch ms':>12}{'speed':>7}")
    card = Scorecard()
    for kind in options.kinds:
        layers = options.layers if kind == "linear" else options.layers[:1]
        for layer in layers:
            speeds = []
            cases = (
                expert_cases()
                if kind == "grouped"
                else layer_cases(kind, layer, options)
            )
            for what, calls in cases:
                ours, theirs = best_seconds(what, calls, options.rounds).values()
                speeds.append(theirs / ours)
                print(
                    f"{what:40}{ours * 1e3:11.3f}{theirs * 1e3:12.3f}{speeds[-1]:7.2f}",
                    flush=True,
                )
            name = kind if kind == "grouped" else f"{kind} {layer}"
            card.at_least(f"least speed over PyTorch's, {name}", min(speeds), 1)
    card.print()
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
