"""Times bf16 attention over pages of 16 in random order, beside dense attention on the same keys.

It also times an FP8 cache, a soft cap, sinks and lse. There are 32/8 heads of 128, and it is causal.
"""

import argparse
import functools

import torch

import hotplan
from bench import contest
from bench.scorecard import Scorecard

HEADS, KV_HEADS, DEPTH, PAGE_SIZE = 32, 8, 128, 16
# Sequences, and the queries and keys of each.
CASES = {
    "cuda": {
        "decode": (64, 1, 4096),
        "short_decode": (8, 1, 1024),
        "prefill": (4, 4096, 4096),
    },
    "cpu": {
        "decode": (16, 1, 4096),
        "short_decode": (8, 1, 1024),
        "prefill": (2, 512, 512),
    },
}
OPTIONS = ["softcap", "sinks", "lse"]


def measure(
    context: hotplan.Context, sequences: int, queries: int, keys: int
) -> dict[str, float]:
    q = torch.randn(sequences * queries, HEADS, DEPTH, dtype=torch.bfloat16)
    # Values that FP8 holds, so that all calls have one result.
    k, v = (
        torch.randn(2, sequences, keys, KV_HEADS, DEPTH)
        .to(torch.float8_e4m3fn)
        .to(q.dtype)
    )
    order = torch.randperm(sequences * keys // PAGE_SIZE)
    pools = [x.view(-1, PAGE_SIZE, KV_HEADS, DEPTH)[order] for x in (k, v)]
    starts = queries * torch.arange(sequences + 1, dtype=torch.int32)
    paged = functools.partial(
        context.varlen_attention,
        q=q,
        k=pools[0],
        v=pools[1],
        q_starts=starts,
        kv_lengths=torch.full((sequences,), keys, dtype=torch.int32),
        page_table=order.argsort().view(sequences, -1).int(),
        causal="bottom_right",
    )
    variants = {
        "paged": {},
        "fp8": {
            name: pool.to(torch.float8_e4m3fn)
            for name, pool in zip("kv", pools, strict=True)
        },
        "softcap": {"softcap": 1e4},
        "sinks": {"sinks": torch.full((HEADS,), -30.0)},
        "lse": {"lse": torch.empty(q.shape[:2])},
    }
    outs = {name: torch.full_like(q, torch.nan) for name in ["dense", *variants]}
    calls = {
        name: functools.partial(paged, out=outs[name], **extra)
        for name, extra in variants.items()
    }
    *dense, out = (
        x.view(sequences, -1, *x.shape[-2:]).transpose(1, 2)
        for x in (q, k, v, outs["dense"])
    )
    calls["dense"] = functools.partial(
        context.attention, *dense, causal="bottom_right", out=out
    )
    for call in calls.values():
        call()
    times = contest.device_times(calls, q.device.type)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *dense, is_causal=queries > 1, enable_gqa=True
    )
    for name, result in outs.items():
        contest.check_rows(name, result, expected.transpose(1, 2).flatten(0, 1))
    return times


def main() -> int:
    options = contest.parse_options(
        argparse.ArgumentParser(description=__doc__), CASES["cuda"]
    )
    context = hotplan.Context(options.device)
    card = Scorecard()

    def run(name: str) -> None:
        with torch.device(options.device):
            times = measure(context, *CASES[options.device][name])
        print(
            f"{name:13}",
            *(f"{kind} {time:.1f} us " for kind, time in times.items()),
            flush=True,
        )
        paged = times["paged"]
        card.at_least(
            f"speed over dense attention, {name}", times["dense"] / paged, 0.9
        )
        # A CPU's time goes to widening and multiplying, not to reading the cache.
        if name == "decode" and options.device == "cuda":
            card.at_least("speed of an FP8 cache over bf16", paged / times["fp8"], 1.7)
        for option in OPTIONS:
            card.at_most(
                f"time with {option} over without, {name}", times[option] / paged, 1.1
            )

    status = contest.run_cases(options.cases, run)
    card.print()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
