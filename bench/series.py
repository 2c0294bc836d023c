"""Measures what the report plots, through PyTorch's functions and hotplan's drop-ins.

Latency is the time from a call to the end of its work, at sizes that are all new to a fresh process
which has made one call. Throughput is that of calls in a row at one size, once plans have settled.
"""

import argparse
import contextlib
import json
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import hotplan.torch

Json = dict[str, Any]
Call = Callable[[ModuleType], object]

BACKENDS = {
    "PyTorch, cuDNN": SDPBackend.CUDNN_ATTENTION,
    "PyTorch, flash": SDPBackend.FLASH_ATTENTION,
}
PREPARED = "hotplan, prepared"
UNSEEN_CALLS = 100
EINSUM = "dabfe,fc->edcba"


@dataclass
class Workloads:
    """Each gives a call at one size, and its flops or bytes. The CPU's are smaller, and in f32."""

    device: str

    def pick(self, on_gpu: Any, on_cpu: Any) -> Any:
        return on_gpu if self.device == "cuda" else on_cpu

    @property
    def dtype(self) -> str:
        return self.pick("bfloat16", "float32")

    @property
    def width(self) -> int:
        return self.pick(4096, 768)

    @property
    def attention_peers(self) -> list[str]:
        return self.pick(list(BACKENDS), ["PyTorch"])

    def operand(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, dtype=getattr(torch, self.dtype), device=self.device)

    def finish(self) -> None:
        torch.get_device_module(self.device).synchronize()

    def attention(self, length: int) -> tuple[Call, float]:
        heads, depth = self.pick((32, 128), (8, 64))
        q, k, v = (
            self.operand(1, n, length, depth) for n in (heads, heads // 4, heads // 4)
        )
        return lambda ops: ops.scaled_dot_product_attention(
            q, k, v, is_causal=True, enable_gqa=True
        ), 2 * heads * depth * length**2

    def linear(self, rows: int) -> tuple[Call, float]:
        x, weight = self.operand(rows, self.width), self.operand(self.width, self.width)
        return lambda ops: ops.linear(x, weight), 2 * rows * self.width**2

    def einsum(self, extent: int) -> tuple[Call, float]:
        a, b = self.operand(*[extent] * 5), self.operand(extent, extent)

        def call(ops: ModuleType) -> torch.Tensor:
            einsum = torch.einsum if ops is functional else ops.einsum
            return einsum(EINSUM, a, b).contiguous()

        return call, 2 * a.nbytes

    def rms_norm(self, rows: int) -> tuple[Call, float]:
        x, gain = self.operand(rows, self.width), self.operand(self.width)
        return lambda ops: ops.rms_norm(x, gain.shape, gain, 1e-5), 2 * x.nbytes


def seconds_each(work: Workloads, contender: str, call: Call, calls: int = 1) -> float:
    ops = hotplan.torch if contender.startswith("hotplan") else functional
    backend = BACKENDS.get(contender)
    with contextlib.nullcontext() if backend is None else sdpa_kernel(backend):
        work.finish()
        start = time.perf_counter()
        for _ in range(calls):
            call(ops)
        work.finish()
        return (time.perf_counter() - start) / calls


def unseen_microseconds(
    work: Workloads, op: str, contender: str, most: int
) -> list[float]:
    pinned = []
    if contender == PREPARED:
        sizes = f"m=1..{most} n={work.width} k={work.width}"
        context = hotplan.torch.get_context(work.device)
        pinned.append(context.prepare(f"gemm dtype={work.dtype} {sizes} b=transposed"))
    sizes = [most, *random.Random(0).sample(range(16, most), UNSEEN_CALLS)]
    times = [
        seconds_each(work, contender, getattr(work, op)(size)[0]) for size in sizes
    ]
    return [1e6 * seconds for seconds in times[1:]]


def latency_panel(work: Workloads, op: str, others: list[str], most: int) -> Json:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch"])
    lines = {}
    for contender in ["hotplan", *others]:
        with processes.Pool(1) as fresh:
            lines[contender] = fresh.apply(
                unseen_microseconds, (work, op, contender, most)
            )
    return {
        "title": f"{op} at unseen sizes from 16 to {most}",
        "x_label": "call",
        "y_label": "µs until done",
        "x": list(range(1, UNSEEN_CALLS + 1)),
        "lines": lines,
    }


def settled_seconds(work: Workloads, contenders: list[str], call: Call) -> list[float]:
    settled = time.monotonic() + 0.3
    while time.monotonic() < settled:
        seconds_each(work, "hotplan", call)
    hotplan.torch.get_context(work.device).wait()
    for contender in contenders:
        seconds_each(work, contender, call)
    calls = max(1, round(0.005 / seconds_each(work, "hotplan", call)))
    rounds = [
        [seconds_each(work, one, call, calls) for one in contenders] for _ in range(5)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def throughput_panel(
    work: Workloads,
    op: str,
    peers: list[str],
    x_label: str,
    sizes: list[int],
    unit: str,
) -> Json:
    prefix, scale = work.pick(("T", 1e12), ("G", 1e9))
    lines: dict[str, list[float]] = {name: [] for name in ["hotplan", *peers]}
    for size in sizes:
        call, amount = getattr(work, op)(size)
        for name, seconds in zip(
            lines, settled_seconds(work, list(lines), call), strict=True
        ):
            lines[name].append(amount / seconds / scale)
    return {
        "title": f"einsum {EINSUM}" if op == "einsum" else op,
        "x_label": x_label,
        "y_label": f"{prefix}{unit}/s",
        "x": sizes,
        "lines": lines,
    }


def powers_of_two(least: int, most: int) -> list[int]:
    return [1 << power for power in range(least.bit_length() - 1, most.bit_length())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("output", type=Path, help="the JSON file to write")
    options = parser.parse_args()
    work = Workloads(options.device)
    latency = [
        latency_panel(work, "attention", work.attention_peers, work.pick(2048, 512)),
        latency_panel(work, "linear", [PREPARED, "PyTorch"], work.pick(4096, 512)),
    ]
    rows = powers_of_two(16, work.pick(16384, 2048))
    extents = [8, 12, 16, 20, 24, *work.pick([32, 40, 48], [])]
    throughput = [
        throughput_panel(
            work, "attention", work.attention_peers, "length", rows[3:], "FLOP"
        ),
        throughput_panel(work, "linear", ["PyTorch"], "rows", rows, "FLOP"),
        throughput_panel(work, "einsum", ["PyTorch"], "extent", extents, "B"),
        throughput_panel(work, "rms_norm", ["PyTorch"], "rows", rows, "B"),
    ]
    threads = torch.get_num_threads()
    model = (
        torch.cuda.get_device_name()
        if work.device == "cuda"
        else f"{threads} CPU threads"
    )
    series = {
        "title": f"{model}, {work.dtype}, PyTorch {torch.__version__.partition('+')[0]}",
        "latency": latency,
        "throughput": throughput,
    }
    options.output.write_text(json.dumps(series))


if __name__ == "__main__":
    main()
