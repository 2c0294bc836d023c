"""Times hotplan's CPU norms against PyTorch's layer_norm, rms_norm and batch_norm.

Usage: python norms_vs_torch.py build/dev/bin/hotplan
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn.functional import batch_norm, layer_norm, rms_norm

from bench.cpu.versus_torch import main

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def uniform(dtype: str, *sizes: int) -> torch.Tensor:
    return torch.empty(*sizes, dtype=DTYPES[dtype]).uniform_(-1, 1)


@dataclass(frozen=True)
class RowCase:
    op: str
    dtype: str
    rows: int
    width: int

    def line(self) -> str:
        bias = " bias=1" if self.op == "layer_norm" else ""
        return f"{self.op} dtype={self.dtype} rows={self.rows} width={self.width} weight=1{bias}"

    def label(self) -> str:
        return f"{self.op} {self.dtype} {self.rows} x {self.width}"

    def torch_call(self) -> Callable[[], torch.Tensor]:
        x = uniform(self.dtype, self.rows, self.width)
        weight, bias = (uniform(self.dtype, self.width) for _ in range(2))
        if self.op == "layer_norm":
            return lambda: layer_norm(x, (self.width,), weight, bias)
        return lambda: rms_norm(x, (self.width,), weight, 1e-5)


@dataclass(frozen=True)
class BatchCase:
    dtype: str
    training: bool
    channels_last: bool
    batch: int
    channels: int
    side: int

    def line(self) -> str:
        layout = " x=transposed out=transposed" if self.channels_last else ""
        return (
            f"batch_norm dtype={self.dtype} batch={self.batch} channels={self.channels} "
            f"spatial={self.side**2} weight=1 bias=1 training={int(self.training)}{layout}"
        )

    def label(self) -> str:
        return (
            f"batch_norm {self.dtype} {'training' if self.training else 'inference'} "
            f"{'NHWC' if self.channels_last else 'NCHW'} "
            f"{self.batch}x{self.channels}x{self.side}x{self.side}"
        )

    def torch_call(self) -> Callable[[], torch.Tensor]:
        x = uniform(self.dtype, self.batch, self.channels, self.side, self.side)
        if self.channels_last:
            x = x.contiguous(memory_format=torch.channels_last)
        mean, var, weight, bias = (uniform(self.dtype, self.channels) for _ in range(4))
        var.abs_()
        return lambda: batch_norm(x, mean, var, weight, bias, self.training)


CASES = [
    *(
        RowCase(op, dtype, rows, width)
        for op in ("layer_norm", "rms_norm")
        for dtype in DTYPES
        for rows, width in ((16384, 128), (256, 768), (1024, 4096), (128, 16384))
    ),
    *(
        BatchCase(dtype, training, channels_last, *sizes)
        for dtype in DTYPES
        for training in (False, True)
        for channels_last in (False, True)
        for sizes in ((16, 64, 56), (32, 1024, 7))
    ),
]


def keep_freed_memory() -> None:
    """PyTorch allocates its results and hotplan does not, so spare it glibc's page faults."""
    trim_threshold, mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 1 << 30)
    mallopt(mmap_max, 0)


if __name__ == "__main__":
    keep_freed_memory()
    main(__doc__, CASES, target=1.0, seconds_a_round=0.02)
