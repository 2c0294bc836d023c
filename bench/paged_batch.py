"""A causal bf16 batch over pages in random order, and PyTorch's result for it."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import hotplan
from bench.contest import Call

FP8 = torch.float8_e4m3fn


class PagedBatch:
    """Its keys and values are numbers that FP8 holds, so that both caches have one result."""

    def __init__(
        self,
        sequences: Sequence[tuple[int, int]],
        heads: tuple[int, int] = (32, 8),
        depth: int = 128,
        latent_depth: int | None = None,
        page_size: int = 16,
    ) -> None:
        """Each sequence has its queries and keys. With `latent_depth`, v is a view of k."""
        self.queries, self.keys = map(list, zip(*sequences, strict=True))
        counts = [-(-keys // page_size) for keys in self.keys]
        self.pages = torch.randperm(sum(counts), dtype=torch.int32).split(counts)
        self.q = torch.randn(sum(self.queries), heads[0], depth, dtype=torch.bfloat16)
        self.latent_depth = latent_depth
        pool = (1 if latent_depth else 2, sum(counts), page_size, heads[1], depth)
        self.pool = torch.randn(pool, dtype=torch.bfloat16).to(FP8).bfloat16()
        self.k, self.v = self._caches(self.pool)
        starts = [0, *itertools.accumulate(self.queries)]
        self.q_starts = torch.tensor(starts, dtype=torch.int32)

    def _caches(self, pool: Tensor) -> tuple[Tensor, Tensor]:
        return pool[0], pool[-1][..., : self.latent_depth]

    def poisoned_result(self) -> Tensor:
        return self.q.new_full((*self.q.shape[:2], self.v.size(-1)), torch.nan)

    def paged(
        self, context: hotplan.Context, out: Tensor, fp8: bool = False, **options: Any
    ) -> Call:
        return functools.partial(
            context.varlen_attention,
            self.q,
            *self._caches(self.pool.to(FP8) if fp8 else self.pool),
            self.q_starts,
            kv_lengths=torch.tensor(self.keys, dtype=torch.int32),
            page_table=torch.nn.utils.rnn.pad_sequence(list(self.pages), True),
            causal="bottom_right",
            out=out,
            **options,
        )

    def _gathered(self, cache: Tensor) -> list[Tensor]:
        return [
            cache[pages].flatten(0, 1)[:keys]
            for pages, keys in zip(self.pages, self.keys, strict=True)
        ]

    def dense(self, context: hotplan.Context, out: Tensor, **options: Any) -> Call:
        """On the same keys, for sequences that all have the same number of queries."""
        k, v = (
            torch.nn.utils.rnn.pad_sequence(self._gathered(cache), True)
            for cache in (self.k, self.v)
        )
        q, out = (x.unflatten(0, (len(k), -1)) for x in (self.q, out))
        if len(set(self.keys)) > 1:
            options["kv_lengths"] = torch.tensor(self.keys, dtype=torch.int32)
        if "lse" in options:
            options["lse"] = options["lse"].unflatten(0, (len(k), -1)).transpose(1, 2)
        return functools.partial(
            context.attention,
            *(x.transpose(1, 2) for x in (q, k, v)),
            causal="bottom_right",
            out=out.transpose(1, 2),
            **options,
        )

    def expected(self, softcap: float | None = None) -> Tensor:
        def attend(*sequence: Tensor) -> Tensor:
            q, k, v = (x.transpose(0, 1).float() for x in sequence)
            grouped = q.unflatten(0, (len(k), -1))
            scores = grouped @ k[:, None].mT * q.size(2) ** -0.5
            if softcap:
                scores = softcap * torch.tanh(scores / softcap)
            seen = torch.ones(scores.shape[2:], dtype=torch.bool).tril(
                k.size(1) - q.size(1)
            )
            weights = scores.masked_fill_(~seen, -torch.inf).softmax(3)
            return (weights @ v[:, None]).flatten(0, 1).transpose(0, 1).bfloat16()

        caches = self._gathered(self.k), self._gathered(self.v)
        return torch.cat(list(map(attend, self.q.split(self.queries), *caches)))
