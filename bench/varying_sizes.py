"""Calls whose sizes all vary, from Python, on a default context that has prepared nothing.

The peer is `tensordot`: NumPy's on the CPU, and PyTorch's on the GPU. Both sides allocate their
results. Each side has fresh processes, which have made one call, and keeps its best. A pass is timed
until its work has ended. The later passes repeat the first one's calls; the last has new sizes.
"""

import argparse
import multiprocessing
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import prod
from typing import Any

import hotplan
from bench.scorecard import Scorecard

CALLS = 3000
LATER_PASSES = 3


@dataclass
class Workload:
    op: str
    spec: str
    dtype: str
    most: int
    step: int = 1
    calls: int = CALLS
    # The targets are for the workloads that are short enough for the host's time to count.
    has_targets: bool = True

    def label(self) -> str:
        what = self.spec if self.op == "contract" else self.op
        steps = f" in steps of {self.step}" if self.step > 1 else ""
        return f"{what} {self.dtype} 1..{self.most}{steps}"

    @property
    def terms(self) -> list[str]:
        return self.spec.split("->")[0].split(",")

    def shapes(self, generator: random.Random) -> list[list[int]]:
        extents = {
            index: 2
            if index in "st"
            else self.step * generator.randint(1, self.most // self.step)
            for index in sorted(set("".join(self.terms)))
        }
        return [[extents[index] for index in term] for term in self.terms]


BLOCKS, MATRICES, SIX = "asb,btc->astc", "mk,kn->mn", "acbd,cdef->abef"
WORKLOADS = {
    "cpu": [
        Workload("contract", BLOCKS, "float64", 39),
        Workload("gemm", MATRICES, "float64", 39),
        Workload("contract", SIX, "float32", 12),
        Workload("contract", BLOCKS, "float64", 200, calls=1000, has_targets=False),
    ],
    "cuda": [
        Workload("contract", BLOCKS, "float64", 200),
        Workload("gemm", MATRICES, "float64", 200),
        Workload("contract", SIX, "float32", 24),
        Workload("gemm", MATRICES, "bfloat16", 4096, step=8, has_targets=False),
        Workload("gemm", MATRICES, "bfloat16", 4096, has_targets=False),
    ],
}


@dataclass
class Passes:
    """The microseconds of a call, and the share of calls that missed."""

    microseconds: list[float]
    misses: list[float]


def library_and_pool(device: str, workload: Workload) -> tuple[Any, Any]:
    count = max(
        prod(2 if index in "st" else workload.most for index in term)
        for term in workload.terms
    )
    if device == "cpu":
        import numpy as np

        return np, np.random.default_rng(1).random((2, count)).astype(workload.dtype)
    import torch

    dtype = getattr(torch, workload.dtype)
    return torch, [torch.randn(count, dtype=dtype, device=device) for _ in range(2)]


def measure(device: str, workload: Workload, ours: bool) -> Passes:
    library, pool = library_and_pool(device, workload)
    context = hotplan.Context(device) if ours else None
    summed = [index for index in workload.terms[0] if index in workload.terms[1]]
    axes = [[term.index(index) for index in summed] for term in workload.terms]
    call: Callable[[Any, Any], object]
    if context is None:
        call = lambda a, b: library.tensordot(a, b, axes)  # noqa: E731
    elif workload.op == "gemm":
        call = lambda a, b: context.gemm(a, b)  # noqa: E731
    else:
        call = lambda a, b: context.contract(workload.spec, a, b)  # noqa: E731
    generator = random.Random(1)

    def draw(count: int) -> list[list[Any]]:
        return [
            [
                values[: prod(shape)].reshape(shape)
                for values, shape in zip(pool, workload.shapes(generator), strict=True)
            ]
            for _ in range(count)
        ]

    passes = Passes([], [])
    calls = draw(workload.calls)
    for operands in [draw(1), *[calls] * (1 + LATER_PASSES), draw(workload.calls)]:
        misses = context.stats()["misses"] if context else 0
        start = time.perf_counter()
        for a, b in operands:
            call(a, b)
        if device != "cpu":
            library.cuda.synchronize()
        passes.microseconds.append((time.perf_counter() - start) * 1e6 / len(operands))
        missed = context.stats()["misses"] - misses if context else 0
        passes.misses.append(missed / len(operands))
    return Passes(passes.microseconds[1:], passes.misses[1:])


def first_later_new(rounds: list[Passes]) -> tuple[float, float, float]:
    times = [one.microseconds for one in rounds]
    return (
        min(one[0] for one in times),
        min(min(one[1:-1]) for one in times),
        min(one[-1] for one in times),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    card = Scorecard()
    print(f"{'us a call':44}{'first pass':>18}{'later':>18}{'new sizes':>18}  misses")
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["torch"] if arguments.device == "cuda" else [])
    with ProcessPoolExecutor(1, server, max_tasks_per_child=1) as fresh:
        for workload in WORKLOADS[arguments.device]:
            sides: dict[bool, list[Passes]] = {True: [], False: []}
            for ours in [True, False] * arguments.rounds:
                job = fresh.submit(measure, arguments.device, workload, ours)
                sides[ours].append(job.result())
            times = list(zip(*map(first_later_new, sides.values()), strict=True))
            misses = sides[True][0].misses
            label = workload.label()
            row = "".join(f"{own:9.1f} /{peer:7.1f}" for own, peer in times)
            shares = " ".join(f"{share:.1%}" for share in misses)
            print(f"{label:44}{row}  {shares}", flush=True)
            card.at_most(
                f"% of misses after the first pass, {label}", 100 * max(misses[1:-1]), 2
            )
            if workload.has_targets:
                first, later, _ = (own / peer for own, peer in times)
                card.at_most(f"first pass over tensordot's, {label}", first, 1.5)
                card.at_most(f"later passes over tensordot's, {label}", later, 1)
    card.print()


if __name__ == "__main__":
    main()
