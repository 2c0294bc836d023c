"""Attention for one sequence in f64, and how varlen_attention is held to it."""

import math

import torch

TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 3e-2}


def reference(
    q, k, v, *, causal=None, window=None, softcap=None, sinks=None, shown=None
):
    """For one sequence, as [length, heads, dim]. Returns out and lse."""
    q, k, v = (x.cpu().double().transpose(0, 1) for x in (q, k, v))
    k, v = (x.repeat_interleave(len(q) // len(x), 0) for x in (k, v))
    scores = q @ k.mT / math.sqrt(q.size(2))
    if softcap:
        scores = softcap * torch.tanh(scores / softcap)
    behind = torch.arange(q.size(1))[:, None] - torch.arange(k.size(1))
    if causal == "bottom_right":
        behind += k.size(1) - q.size(1)
    if causal:
        scores[:, (behind < 0) | (behind >= (window or math.inf))] = -math.inf
    if shown is not None:
        scores[:, :, ~shown] = -math.inf
    lse = scores.logsumexp(2)
    if sinks is not None:
        lse = lse.logaddexp(sinks.cpu().double()[:, None])
    weights = (scores - lse[..., None]).exp().nan_to_num(0)
    return (weights @ v).transpose(0, 1), lse.T


def assert_matches(result, expected):
    tolerance = TOLERANCE[result[0].dtype]
    for got, wanted in zip(result, expected, strict=True):
        torch.testing.assert_close(got.cpu().double(), wanted, atol=tolerance, rtol=0)


def run(context, q, k, v, q_starts, **arguments):
    """With poisoned outputs."""
    out = q.new_full((*q.shape[:2], v.size(-1)), math.nan)
    lse = q.new_full(q.shape[:2], math.nan, dtype=torch.float32)
    context.varlen_attention(q, k, v, q_starts, out=out, lse=lse, **arguments)
    return out, lse


def joined(results):
    return [torch.cat(part) for part in zip(*results, strict=True)]
