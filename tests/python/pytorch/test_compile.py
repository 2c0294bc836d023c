"""hotplan.torch under PyTorch's compiler and tracers."""

import warnings

import block
import pytest
import torch
from reference import assert_close, wide
from torch.fx.experimental.proxy_tensor import make_fx

import hotplan.torch as drop_in


@pytest.mark.parametrize(
    "backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_one_whole_graph_serves_every_length(tensor, calls, backend):
    torch.compiler.reset()
    compiled = torch.compile(block.run, backend=backend, fullgraph=True, dynamic=True)
    weight = tensor(32, 32) / 6
    for length, stance in (5, "default"), (19, "fail_on_recompile"):
        x = tensor(3, length, 32)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(x, weight), block.expected(x, weight))
    assert calls() == 2 * block.CALLS


def test_gradients_still_flow(tensor):
    x, weight = tensor(3, 8), tensor(4, 8).requires_grad_()
    compiled = torch.compile(drop_in.linear, backend="aot_eager", fullgraph=True)
    with pytest.warns(drop_in.FallbackWarning, match="gradients"):
        compiled(x, weight).sum().backward()
    assert_close(weight.grad, wide(x).sum(0)[None].repeat(4, 0))


class Block(torch.nn.Module):
    def forward(self, x, weight):
        return block.run(x, weight)


@pytest.mark.parametrize(
    "trace",
    [
        lambda inputs: torch.export.export(Block(), inputs).module(),
        lambda inputs: make_fx(block.run)(*inputs),
    ],
    ids=["export", "make_fx"],
)
def test_a_trace_holds_the_ops_and_not_their_results(tensor, calls, trace):
    weight = tensor(32, 32) / 6
    traced = trace((tensor(2, 5, 32), weight))
    x, before = tensor(2, 5, 32), calls()
    assert_close(traced(x, weight), block.expected(x, weight))
    assert calls() - before == block.CALLS


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_the_custom_ops_describe_their_results_truly(tensor, dtype):
    if dtype == torch.float64:
        # For the norms and attention, the custom op itself falls back.
        warnings.simplefilter("ignore", drop_in.FallbackWarning)
    x, ops = tensor(2, 5, 3, 8, dtype=dtype).transpose(1, 2), torch.ops.hotplan
    for op, arguments in [
        (ops.linear, (x, x[0, 0], None)),
        (ops.einsum, (x, x, "bhsd,bhtd->tsb")),
        (ops.layer_norm, (x, None, None, (5, 8), 1e-5)),
        (ops.rms_norm, (x, None, (8,), None)),
        (ops.scaled_dot_product_attention, (x, x, x, None, True, None, False)),
    ]:
        report = torch.library.opcheck(
            op, arguments, test_utils=("test_schema", "test_faketensor")
        )
        assert set(report.values()) == {"SUCCESS"}
