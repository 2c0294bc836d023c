"""hotplan and PyTorch take turns, on the same number of threads and on uniformly random data.

A round gives the median of its calls, and each side keeps its best round.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from bench.scorecard import Scorecard

FEWEST_CALLS = 3


class Case(Protocol):
    def line(self) -> str: ...

    def label(self) -> str: ...

    def torch_call(self) -> Callable[[], torch.Tensor]: ...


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


def compare(
    hotplan: str, case: Case, rounds: int, seconds_a_round: float
) -> tuple[float, float]:
    """The seconds that hotplan and PyTorch take."""
    call = case.torch_call()
    calls = max(FEWEST_CALLS, round(seconds_a_round / median_seconds(call, 1)))
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(hotplan_seconds(hotplan, case, calls))
        theirs.append(median_seconds(call, calls))
    return min(ours), min(theirs)


def main(
    usage: str, cases: Sequence[Case], target: float, seconds_a_round: float
) -> None:
    parser = argparse.ArgumentParser(description=usage, epilog=__doc__)
    parser.add_argument("hotplan", help="the path of the hotplan command")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--only", default="", help="run the cases whose label has this text"
    )
    arguments = parser.parse_args()

    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    print(f"{'':48}{'hotplan ms':>11}{'PyTorch ms':>12}")
    card = Scorecard()
    for case in cases:
        if arguments.only not in case.label():
            continue
        with torch.inference_mode():
            ours, theirs = compare(
                arguments.hotplan, case, arguments.rounds, seconds_a_round
            )
        print(f"{case.label():48}{ours * 1e3:11.3f}{theirs * 1e3:12.3f}", flush=True)
        card.at_least(f"speed over PyTorch, {case.label()}", theirs / ours, target)
    card.print()
