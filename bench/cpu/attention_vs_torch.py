"""Times hotplan's f32 CPU attention against PyTorch's scaled_dot_product_attention.

Usage: python attention_vs_torch.py build/dev/bin/hotplan
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn.functional import scaled_dot_product_attention

from bench.cpu.versus_torch import main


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


if __name__ == "__main__":
    main(__doc__, CASES, target=0.8, seconds_a_round=0.15)
