import time

import block
import pytest
import reference
import torch
from reference import assert_close, wide

import hotplan
import hotplan.torch as drop_in
from hotplan.torch import _contexts

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("device", ["cuda"])]


def test_calls_are_ordered_on_the_current_stream(tensor):
    values, weight = tensor(2, 9, 64), tensor(64, 64) / 8
    x = torch.full_like(values, torch.nan)
    block.run(x, weight)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # A launch on another stream would overtake the copy.
        torch.cuda._sleep(200_000_000)
        x.copy_(values)
        assert_close(block.run(x, weight), block.expected(values, weight))


def test_a_hot_shape_is_refined_beside_pytorchs_own_cudnn(tensor, monkeypatch):
    monkeypatch.setattr(_contexts, "_contexts", {})
    context = hotplan.Context("cuda", refine_after=0)
    drop_in.set_context(context)
    # Hopper keeps the usual head sizes on its own kernel.
    q = tensor(2, 4, 256, 120, dtype=torch.bfloat16)
    expected = reference.attention(q, q, q, causal="top_left")
    for _ in range(200):
        drop_in.scaled_dot_product_attention(q, q, q, is_causal=True)
    assert_close(
        torch.nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True),
        expected,
    )
    context.wait()
    assert context.stats()["refinements"] == 1
    assert_close(
        drop_in.scaled_dot_product_attention(q, q, q, is_causal=True), expected
    )


def test_tf32_is_used_when_pytorch_allows_it(tensor, monkeypatch):
    x = tensor(256, 256)
    exact = reference.gemm(x, x.T)
    monkeypatch.setattr(_contexts, "_contexts", {})
    assert_close(drop_in.linear(x, x), exact)
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    # The first calls run on an exact kernel, until the problem is hot and goes to cuBLASLt.
    context = drop_in.get_context("cuda")
    deadline = time.monotonic() + 30
    while context.stats()["refinements"] == 0 and time.monotonic() < deadline:
        drop_in.linear(x, x)
    assert 2e-3 < abs(wide(drop_in.linear(x, x)) - exact).max() < 0.5


@pytest.mark.parametrize("length", [1, 50])
def test_a_cuda_graph_captures_even_the_very_first_calls(tensor, monkeypatch, length):
    monkeypatch.setattr(_contexts, "_contexts", {})
    x, weight = (
        tensor(2, length, 64, dtype=torch.half),
        tensor(64, 64, dtype=torch.half) / 8,
    )
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = block.run(x, weight)
    _contexts._contexts.clear()
    for _ in range(3):
        x.copy_(tensor(*x.shape))
        result.fill_(torch.nan)
        graph.replay()
        assert_close(result, block.expected(x, weight))
