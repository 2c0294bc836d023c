"""Attention with a mask as transformers passes it, against the same keys without a mask.

Each case has a boolean mask, as for "sdpa", and two additive ones: with -inf, and with the type's
lowest number, as for "eager". PyTorch's time is that of its default back end on the boolean mask.
"""

import argparse
import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

import hotplan
from bench import contest
from bench.scorecard import Scorecard

Attention = Callable[..., Tensor]


@dataclass(frozen=True)
class Case:
    batch: int
    heads: int
    kv_heads: int
    s_q: int
    s_kv: int
    depth: int
    # Causal and padded on the left. The others have their unused keys on the right.
    prefill: bool = False
    # The keys in a static cache. Without one, the sequences have a third to all of s_kv.
    filled: int | None = None

    def lengths(self) -> list[int]:
        if self.filled:
            return [self.filled] * self.batch
        return contest.padded_lengths(self.batch, self.s_kv)

    def mask(self) -> Tensor:
        real = contest.real_tokens(self.lengths(), self.s_kv, left=self.prefill)
        rows = real[:, None, None].repeat(1, 1, self.s_q, 1)
        return rows.tril() if self.prefill else rows


CASES = {
    "cuda": {
        "prefill": Case(8, 32, 8, 2048, 2048, 128, prefill=True),
        "decode": Case(32, 32, 8, 1, 4096, 128, filled=512),
        "decode_early": Case(8, 32, 8, 1, 16384, 128, filled=1024),
        "encoder": Case(64, 12, 12, 512, 512, 64),
    },
    "cpu": {
        "prefill": Case(4, 32, 8, 1024, 1024, 128, prefill=True),
        "decode": Case(8, 32, 8, 1, 4096, 128, filled=512),
        "decode_early": Case(1, 32, 8, 1, 4096, 128, filled=256),
        "encoder": Case(8, 12, 12, 512, 512, 64),
    },
}
DTYPES = {"cuda": torch.bfloat16, "cpu": torch.float32}


def without_mask(
    case: Case, attention: Attention, q: Tensor, k: Tensor, v: Tensor, out: Tensor
) -> contest.Call:
    """With kv_lengths, or for a prefill with a causal call for each sequence."""
    if not case.prefill:
        lengths = torch.tensor(case.lengths(), dtype=torch.int32, device=q.device)
        return lambda: attention(q, k, v, kv_lengths=lengths, out=out)
    sequences = [
        [operand[index : index + 1, :, -length:] for operand in (q, k, v, out)]
        for index, length in enumerate(case.lengths())
    ]
    return lambda: [
        attention(*inputs, causal="top_left", out=result)
        for *inputs, result in sequences
    ]


def measure(case: Case, attention: Attention, device: str) -> dict[str, float]:
    dtype = DTYPES[device]
    with torch.device(device):
        q = contest.bshd(case.batch, case.heads, case.s_q, case.depth, dtype)
        k = contest.bshd(case.batch, case.kv_heads, case.s_kv, case.depth, dtype)
        shown = case.mask()
    v = torch.randn_like(k)
    zeros = torch.zeros_like(shown, dtype=dtype)
    masks = {
        "bool": shown,
        "-inf": zeros.masked_fill(~shown, -torch.inf),
        "lowest": zeros.masked_fill(~shown, torch.finfo(dtype).min),
    }
    outs = {name: torch.full_like(q, torch.nan) for name in ["unmasked", *masks]}
    calls = {"unmasked": without_mask(case, attention, q, k, v, outs["unmasked"])}
    for name, mask in masks.items():
        calls[name] = functools.partial(attention, q, k, v, mask=mask, out=outs[name])
    for call in calls.values():
        call()
    peer = functools.partial(
        scaled_dot_product_attention,
        *(q, k, v, shown),
        enable_gqa=case.kv_heads != case.heads,
    )
    expected = peer()
    # Apart, since PyTorch reads every key, and the call after it would find the cache cold.
    times = contest.device_times(calls, device)
    times |= contest.device_times({"PyTorch": peer}, device)
    # What a padding token that sees no key gets depends on the kind of mask.
    rows = shown.any(-1).expand(-1, case.heads, -1)
    for name, out in outs.items():
        contest.check_rows(name, out[rows], expected[rows])
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--use", help="the candidate to run, such as cuda/flash")
    options = contest.parse_options(parser, CASES["cuda"])
    context = hotplan.Context(options.device)
    attention = functools.partial(context.attention, use=options.use)
    card = Scorecard()

    def run(name: str) -> None:
        times = measure(CASES[options.device][name], attention, options.device)
        unmasked, peer = times.pop("unmasked"), times.pop("PyTorch")
        line = f"{name:13} unmasked {unmasked:9.1f} us"
        for kind, time in times.items():
            line += f"  {kind} {time:9.1f} ({time / unmasked:.2f}x)"
            what = f"time over the same keys without a mask, {name}, {kind}"
            card.at_most(what, time / unmasked, 1.3)
        print(f"{line}  PyTorch {peer:9.1f}", flush=True)

    status = contest.run_cases(options.cases, run)
    card.print()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
