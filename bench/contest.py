"""Times calls on PyTorch's tensors against each other, and checks that their results agree."""

import argparse
import statistics
import time
from collections.abc import Callable, Collection, Mapping, Sequence

import torch
from torch import Tensor

Call = Callable[[], object]
ROUNDS = 9
# A timed run is about this long, so that starting it counts for little.
MICROSECONDS_A_RUN = 1500
MOST_CALLS_A_RUN = 40
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 3e-2}


class WrongResult(Exception):
    pass


def parse_options(
    parser: argparse.ArgumentParser, cases: Collection[str]
) -> argparse.Namespace:
    """Adds the options that choose the cases and the device, and readies PyTorch for it."""
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(cases)}; else all")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"{min(unknown)} is none of {', '.join(cases)}")
    options.cases = options.cases or list(cases)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if options.device == "cuda":
        # The default stream cannot be captured.
        torch.cuda.set_stream(torch.cuda.Stream())
    return options


def bshd(batch: int, heads: int, length: int, depth: int, dtype: torch.dtype) -> Tensor:
    return torch.randn(batch, length, heads, depth, dtype=dtype).transpose(1, 2)


def padded_lengths(batch: int, longest: int) -> list[int]:
    """Evenly from all down to a third, in random order."""
    lengths = torch.linspace(longest, longest / 3, batch, device="cpu").round().int()
    order = torch.randperm(
        batch, generator=torch.Generator().manual_seed(0), device="cpu"
    )
    return lengths[order].tolist()


def real_tokens(lengths: Sequence[int], longest: int, left: bool = False) -> Tensor:
    """[batch, longest], and false for the padding, which is on the right unless said."""
    real = torch.arange(longest) < torch.tensor(lengths)[:, None]
    return real.flip(1) if left else real


def check_rows(what: str, actual: Tensor, expected: Tensor, slack: float = 1) -> None:
    """Each row on its own, so that a few wrong ones cannot hide among the rest."""
    exact = expected.float()
    error = ((actual.float() - exact).norm(dim=-1) / exact.norm(dim=-1)).max().item()
    if not error <= slack * TOLERANCES[expected.dtype]:
        raise WrongResult(f"{what}: a row differs from PyTorch's by {error:.3g}")


def run_cases(names: Sequence[str], run: Callable[[str], None]) -> int:
    """Goes on after a wrong result. Gives the exit status."""
    status = 0
    for name in names:
        try:
            run(name)
        except WrongResult as wrong:
            print(f"{name}: WRONG, {wrong}", flush=True)
            status = 1
    return status


def microseconds(call: Call, device: str) -> float:
    """From the start of one call to the end of its work."""
    if device == "cpu":
        begun = time.perf_counter()
        call()
        return (time.perf_counter() - begun) * 1e6
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) * 1e3


def take_turns(calls: Mapping[str, Call], device: str) -> dict[str, float]:
    """The median microseconds of each. The first round only warms up."""
    times = [
        {name: microseconds(call, device) for name, call in calls.items()}
        for _ in range(ROUNDS + 1)
    ]
    return {name: statistics.median(row[name] for row in times[1:]) for name in calls}


def _repeated(call: Call, count: int, device: str) -> Call:
    def in_a_row() -> None:
        for _ in range(count):
            call()

    if device == "cpu":
        return in_a_row
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    in_a_row()
    graph.capture_end()
    return graph.replay


def device_times(calls: Mapping[str, Call], device: str) -> dict[str, float]:
    """The median microseconds of calls that have run before. A GPU replays them from graphs."""
    quickest = min(microseconds(call, device) for call in calls.values())
    count = min(int(MICROSECONDS_A_RUN / quickest) + 1, MOST_CALLS_A_RUN)
    runs = {name: _repeated(call, count, device) for name, call in calls.items()}
    return {name: total / count for name, total in take_turns(runs, device).items()}
