"""Times hotplan's f32 CPU attention against PyTorch's scaled_dot_product_attention.

Usage: python attention_vs_torch.py build/dev/bin/hotplan

The two take turns, on the same number of threads and on uniformly random data. A round gives the
median of its calls, and each side keeps its best round. Exits with 1 if a case misses the target.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn.functional import scaled_dot_product_attention

TARGET = 0.8
SECONDS_A_ROUND = 0.15
FEWEST_CALLS = 3


@dataclass(frozen=True)
class Case:
    heads: int
    kv_heads: int
    depth: int
    queries: int
    keys: int
    causal: bool = False
    bshd: bool = False

    def line(self) -> str:
        words = [
            f"attention heads={self.heads} kv_heads={self.kv_heads}",
            f"s_q={self.queries} s_kv={self.keys} d_qk={self.depth}",
        ]
        if self.causal:
            words.append("causal=top_left")
        if self.bshd:
            words += [f"{operand}=order:0,2,1,3" for operand in ("q", "k", "v", "out")]
        return " ".join(words)

    def label(self) -> str:
        return (
            f"{self.heads}/{self.kv_heads} heads, d={self.depth}, {self.queries} x {self.keys}, "
            f"{'BSHD' if self.bshd else 'BHSD'}{', causal' if self.causal else ''}"
        )

    def operand(self, heads: int, length: int) -> torch.Tensor:
        if self.bshd:
            return (
                torch.empty(1, length, heads, self.depth)
                .uniform_(-1, 1)
                .transpose(1, 2)
            )
        return torch.empty(1, heads, length, self.depth).uniform_(-1, 1)

    def torch_call(self) -> Callable[[], torch.Tensor]:
        q = self.operand(self.heads, self.queries)
        k, v = (self.operand(self.kv_heads, self.keys) for _ in range(2))
        grouped = self.heads != self.kv_heads
        return lambda: scaled_dot_product_attention(
            q, k, v, is_causal=self.causal, enable_gqa=grouped
        )


CASES = [
    *(
        Case(32, 8, 128, length, length, causal=True, bshd=bshd)
        for bshd in (False, True)
        for length in (128, 512, 2048)
    ),
    *(Case(12, 12, 64, length, length, causal=True) for length in (64, 256, 1024)),
    Case(12, 12, 64, 512, 512),
    Case(32, 8, 128, 1024, 1024),
    Case(12, 12, 64, 1, 1024),
    Case(12, 12, 64, 1, 1024, bshd=True),
    Case(32, 8, 128, 1, 4096),
    Case(32, 8, 128, 1, 4096, bshd=True),
    Case(32, 8, 128, 4, 4096),
    Case(32, 8, 128, 16, 4096),
    Case(8, 1, 128, 1, 16384),
    Case(1, 1, 128, 1, 16384),
]


def median_seconds(call: Callable[[], object], calls: int) -> float:
    """Leaves out a first call, as `hotplan run` does."""
    call()
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times)


def hotplan_seconds(hotplan: str, case: Case, calls: int) -> float:
    """Fails if the result is wrong."""
    command = [
        hotplan,
        "run",
        case.line(),
        "--device=cpu",
        f"--calls={calls + 1}",
        "--json",
    ]
    environment = {**os.environ, "OMP_NUM_THREADS": str(torch.get_num_threads())}
    run = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False
    )
    if run.returncode != 0:
        sys.exit(run.stderr)
    return float(json.loads(run.stdout)["lines"][0]["runs"][0]["done_us"]["p50"]) / 1e6


def compare(hotplan: str, case: Case, rounds: int) -> tuple[float, float]:
    """The seconds that hotplan and PyTorch take."""
    call = case.torch_call()
    calls = max(FEWEST_CALLS, round(SECONDS_A_ROUND / median_seconds(call, 1)))
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(hotplan_seconds(hotplan, case, calls))
        theirs.append(median_seconds(call, calls))
    return min(ours), min(theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hotplan", help="the path of the hotplan command")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--only", default="", help="run the cases whose label has this text"
    )
    arguments = parser.parse_args()

    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads, f32")
    print(f"{'':48}{'hotplan ms':>11}{'PyTorch ms':>12}{'speed':>8}  target")
    missed = False
    for case in CASES:
        if arguments.only not in case.label():
            continue
        with torch.inference_mode():
            ours, theirs = compare(arguments.hotplan, case, arguments.rounds)
        speed = theirs / ours
        missed |= speed < TARGET
        print(
            f"{case.label():48}{ours * 1e3:11.3f}{theirs * 1e3:12.3f}{speed:7.2f}x"
            f"  {TARGET}x {'MISSED' if speed < TARGET else 'met'}",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
