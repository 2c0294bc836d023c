"""Times varlen_attention over pages of 16, beside dense attention on the same keys.

It also times an FP8 cache, a soft cap, sinks and lse. On a GPU it adds the portable kernel, latent
attention, and FlashInfer if that is installed. There are 32/8 heads of 128, and it is causal.
"""

import argparse
import functools
import random
import statistics
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

import hotplan
from bench import contest
from bench.gpu import flashinfer_peer
from bench.paged_batch import PagedBatch
from bench.scorecard import Scorecard

SOFTCAP = 50.0  # As in Gemma 2.
_random = random.Random(0)
# The queries and keys of each sequence.
CASES = {
    "cuda": {
        "decode": [(1, 4096)] * 64,
        "short_decode": [(1, 1024)] * 8,
        "ragged_decode": [(1, round(2 ** _random.uniform(5, 14))) for _ in range(128)],
        "prefill": [(4096, 4096)] * 4,
        "ragged_prefill": [(_random.randint(100, 3000),) * 2 for _ in range(16)],
        "mixed": [(1, _random.randint(200, 6000)) for _ in range(62)]
        + [(1024, 3000), (700, 700)],
        "latent_decode": [(1, 4096)] * 64,
        "ragged_latent_decode": [(1, _random.randint(200, 8000)) for _ in range(128)],
    },
    "cpu": {
        "decode": [(1, 4096)] * 16,
        "short_decode": [(1, 1024)] * 8,
        "prefill": [(512, 512)] * 2,
    },
}


def softmax_options(batch: PagedBatch) -> dict[str, Any]:
    """The sinks are too low to change the result."""
    tokens, heads, _ = batch.q.shape
    return {
        "softcap": SOFTCAP,
        "sinks": torch.full((heads,), -30.0),
        "lse": torch.empty(tokens, heads),
    }


def measure(context: hotplan.Context, batch: PagedBatch) -> dict[str, float]:
    device = batch.q.device.type
    outs: dict[str, Tensor] = defaultdict(batch.poisoned_result)
    calls = {
        "paged": batch.paged(context, outs["paged"]),
        "fp8": batch.paged(context, outs["fp8"], fp8=True),
    }
    if device == "cuda":
        calls["portable"] = batch.paged(context, outs["portable"], use="cuda/flash")
    if not batch.latent_depth:
        for name, value in softmax_options(batch).items():
            calls[name] = batch.paged(context, outs[name], **{name: value})
        if len(set(batch.queries)) == 1:
            calls["dense"] = batch.dense(context, outs["dense"])
        if device == "cuda" and flashinfer_peer.is_installed():
            calls |= flashinfer_peer.planned_calls(batch, outs.__getitem__)
    for call in calls.values():
        call()
    times = contest.device_times(calls, device)
    plain, capped = batch.expected(), batch.expected(SOFTCAP)
    for name, result in outs.items():
        contest.check_rows(name, result, capped if name == "softcap" else plain)
    return times


@functools.cache
def bytes_read_in_a_microsecond() -> float:
    numbers = torch.randn(1 << 29)
    return numbers.nbytes / contest.take_turns({"": numbers.sum}, "cuda")[""]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options = contest.parse_options(parser, CASES["cuda"])
    cases = CASES[options.device]
    context = hotplan.Context(options.device)
    card = Scorecard()
    over_flashinfer = []

    def run(name: str) -> None:
        latent = {"heads": (16, 1), "depth": 576, "latent_depth": 512}
        batch = PagedBatch(cases[name], **(latent if "latent" in name else {}))
        times = measure(context, batch)
        print(
            f"{name:20}",
            *(f"{kind} {time:.1f} " for kind, time in times.items()),
            "us",
            flush=True,
        )
        paged = times["paged"]
        if batch.latent_depth:
            rate = sum(batch.keys) * batch.k[0, 0].nbytes / paged
            share = rate / bytes_read_in_a_microsecond()
            card.at_least(f"share of the read bandwidth, {name}", share, 0.7)
            return
        if peers := [time for kind, time in times.items() if kind.startswith("fa")]:
            over_flashinfer.append(min(peers) / paged)
            card.at_least(f"speed over FlashInfer, {name}", over_flashinfer[-1], 1)
        if "dense" in times:
            speed = times["dense"] / paged
            card.at_least(f"speed over dense attention, {name}", speed, 0.9)
        # Elsewhere the time does not go to reading the cache.
        if name in ("decode", "ragged_decode") and options.device == "cuda":
            card.at_least(f"speed of FP8 over bf16, {name}", paged / times["fp8"], 1.7)
        for option in softmax_options(batch):
            ratio = times[option] / paged
            card.at_most(f"time with {option} over without, {name}", ratio, 1.1)

    with torch.device(options.device):
        status = contest.run_cases(
            [name for name in options.cases if name in cases], run
        )
    if over_flashinfer:
        geomean = statistics.geometric_mean(over_flashinfer)
        card.at_least("speed over FlashInfer, geomean", geomean, 1.2)
    card.print()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
