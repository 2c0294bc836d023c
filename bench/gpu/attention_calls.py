"""Ordinary attention calls of every kind, against the fastest of PyTorch's back ends for each.

hotplan runs the plan that a first call gets, and cuDNN one that it has built already.
"""

import argparse
import functools
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import hotplan
from bench import contest
from bench.scorecard import Scorecard

BACKENDS = {
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "math": SDPBackend.MATH,
}


@dataclass(frozen=True)
class Case:
    batch: int
    heads: int
    s_q: int
    s_kv: int
    d_qk: int
    kv_heads: int | None = None
    d_v: int | None = None
    dtype: torch.dtype = torch.bfloat16
    causal: bool = False
    mask: Callable[["Case"], Tensor] | None = None
    # PyTorch has no such argument, and gets a mask.
    kv_lengths: tuple[int, ...] | None = None


def padding(case: Case) -> Tensor:
    lengths = case.kv_lengths or contest.padded_lengths(case.batch, case.s_kv)
    return contest.real_tokens(lengths, case.s_kv)[:, None, None]


def padding_in_every_row(case: Case) -> Tensor:
    return padding(case).repeat(1, 1, case.s_q, 1)


def causal_and_padding(case: Case) -> Tensor:
    return padding_in_every_row(case).tril()


def bias(case: Case) -> Tensor:
    return torch.randn(1, case.heads, case.s_q, case.s_kv, dtype=case.dtype)


IN_THE_GEOMEAN = {
    "padding": Case(32, 12, 384, 384, 64, mask=padding),
    "padding_rows": Case(32, 12, 384, 384, 64, mask=padding_in_every_row),
    "causal_padding": Case(4, 32, 2048, 2048, 128, 8, mask=causal_and_padding),
    "bias": Case(16, 12, 512, 512, 64, mask=bias),
    "windows": Case(2048, 4, 49, 49, 32, mask=bias),
    "f32_causal": Case(4, 12, 1024, 1024, 64, dtype=torch.float32, causal=True),
    "f32_decode": Case(2, 12, 1, 2048, 64, dtype=torch.float32),
    "d40": Case(2, 8, 4096, 4096, 40),
    "d72": Case(2, 16, 4096, 4096, 72),
    "d80": Case(4, 32, 2048, 2048, 80, causal=True),
    "d192_128": Case(2, 32, 2048, 2048, 192, d_v=128, causal=True),
    "d512": Case(1, 1, 4096, 4096, 512),
    "patches": Case(64, 12, 197, 197, 64),
    "few_keys": Case(2, 20, 4096, 77, 64),
    "few_queries": Case(1, 32, 32, 32768, 128, 8),
    "decode_padding": Case(8, 32, 1, 8192, 128, 8, mask=padding),
    "decode_short": Case(1, 32, 1, 300, 128, 8),
    "d100": Case(2, 16, 2048, 2048, 100),
}
# PyTorch has no kv_lengths and gets a mask instead, so this one would flatter the mean.
CASES = IN_THE_GEOMEAN | {
    "decode_lengths": Case(32, 32, 1, 16384, 128, 8, kv_lengths=(16384, *[200] * 31))
}


def contending_backends(
    call: Callable[[], Tensor], device: str
) -> dict[str, Callable[[], Tensor]]:
    """Those that take the call, less the ones whose first timing is far behind."""
    calls, times = {}, {}
    for name, backend in BACKENDS.items():
        calls[name] = sdpa_kernel(backend)(call)
        # A back end that does not take the call warns of its reasons, and raises.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                calls[name]()
            except RuntimeError:
                continue
        times[name] = contest.microseconds(calls[name], device)
    # These include the time of the host, which a graph leaves out, and the math back end has much.
    far_behind = 2 * min(times.values()) + 3000
    return {name: calls[name] for name, time in times.items() if time < far_behind}


def measure(
    case: Case, attention: Callable[..., Tensor], device: str
) -> dict[str, float]:
    """The microseconds of "hotplan" and of the back ends that contend."""
    kv_heads, d_v = case.kv_heads or case.heads, case.d_v or case.d_qk
    causal = "top_left" if case.causal else None
    with torch.device(device):
        q = contest.bshd(case.batch, case.heads, case.s_q, case.d_qk, case.dtype)
        k = contest.bshd(case.batch, kv_heads, case.s_kv, case.d_qk, case.dtype)
        v = contest.bshd(case.batch, kv_heads, case.s_kv, d_v, case.dtype)
        out = contest.bshd(case.batch, case.heads, case.s_q, d_v, case.dtype)
        mask = case.mask(case) if case.mask else None
        lengths = case.kv_lengths and torch.tensor(case.kv_lengths, dtype=torch.int32)
        peer_mask = padding(case) if case.kv_lengths else mask

    def ours() -> Tensor:
        return attention(q, k, v, causal=causal, mask=mask, kv_lengths=lengths, out=out)

    def theirs() -> Tensor:
        return scaled_dot_product_attention(
            q, k, v, peer_mask, is_causal=case.causal, enable_gqa=kv_heads != case.heads
        )

    peers = contending_backends(theirs, device)
    expected = next(iter(peers.values()))()
    contest.check_rows("the first call", ours(), expected)
    times = contest.device_times({"hotplan": ours} | peers, device)
    contest.check_rows("the last timed call", out, expected)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--use", help="the candidate to run, such as cuda/flash")
    options = contest.parse_options(parser, CASES)
    context = hotplan.Context(options.device)
    attention = functools.partial(context.attention, use=options.use)
    speeds = {}

    def run(name: str) -> None:
        times = measure(CASES[name], attention, options.device)
        ours = times.pop("hotplan")
        peer = min(times, key=times.__getitem__)
        speeds[name] = times[peer] / ours
        print(
            f"{name:16}{ours:10.1f}{times[peer]:10.1f} {peer:10}{speeds[name]:6.2f}",
            flush=True,
        )

    print(f"{'':16}{'hotplan us':>10}{'peer us':>10}{'speed':>17}")
    status = contest.run_cases(options.cases, run)
    card = Scorecard()
    if IN_THE_GEOMEAN.keys() <= speeds.keys():
        geomean = statistics.geometric_mean(speeds[name] for name in IN_THE_GEOMEAN)
        card.at_least("speed over PyTorch's best back end, geomean", geomean, 1.2)
    for name, speed in speeds.items():
        card.at_least(f"speed over PyTorch's best back end, {name}", speed, 0.9)
    card.print()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
