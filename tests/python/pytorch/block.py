"""A transformer block that uses every drop-in, and the same by definition."""

import reference
from reference import wide

import hotplan.torch as drop_in

CALLS = 5


def run(x, weight):
    batch, length, width = x.shape
    projected = drop_in.linear(drop_in.rms_norm(x, (width,), eps=1e-5), weight)
    heads = projected.view(batch, length, 2, -1).transpose(1, 2)
    mixed = drop_in.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
    merged = mixed.transpose(1, 2).view(batch, length, width)
    return drop_in.layer_norm(drop_in.einsum("bsi,io->bso", merged, weight), (width,))


def expected(x, weight):
    projected = reference.rms_norm(x) @ wide(weight).T
    heads = projected.reshape(*x.shape[:2], 2, -1).swapaxes(1, 2)
    mixed = reference.attention(heads, heads, heads, causal="top_left")
    return reference.layer_norm(mixed.swapaxes(1, 2).reshape(x.shape) @ wide(weight))
