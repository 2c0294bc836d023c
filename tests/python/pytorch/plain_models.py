"""Modules as people write them without transformers. Pickle needs them in a module of their own."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.functional import linear


class RMSNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.eps, self.scale = 1e-2, nn.Parameter(torch.randn(width))

    def forward(self, x):
        normed = x.float() * (x.float().square().mean(-1, True) + self.eps).rsqrt()
        return normed.type_as(x) * self.scale


class SwiGLU(nn.Module):
    def __init__(self, width, bias=True):
        super().__init__()
        self.w1, self.w3 = (nn.Linear(width, 72, bias) for _ in range(2))
        self.w2, self.dropout = nn.Linear(72, width), nn.Dropout(0.5)

    def forward(self, x):
        return self.dropout(self.w2(functional.silu(self.w1(x)) * self.w3(x)))


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.qkv = nn.Parameter(torch.randn(3 * width, width) / width**0.5)

    def forward(self, x):
        q, k, v = linear(x, self.qkv).unflatten(-1, (3, 2, -1)).permute(2, 0, 3, 1, 4)
        y = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return y.transpose(1, 2).flatten(2)


class Block(nn.Module):
    # A norm and two calls, a norm and two, and a norm and two again.
    CALLS = 9

    def __init__(self, width=32):
        super().__init__()
        self.first, self.attention = RMSNorm(width), Attention(width)
        self.second, self.gated = nn.RMSNorm(width), SwiGLU(width)
        self.plain = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 40),
            nn.GELU("tanh"),
            nn.Linear(40, width),
        )

    def forward(self, x):
        x = x + self.attention(self.first(x))
        return self.plain(x + self.gated(self.second(x)))
