"""Gated, FP8 and grouped products from Python, and the drop-in grouped_mm."""

import numpy as np
import pytest
import torch
from reference import ACTIVATIONS, assert_close, wide

import hotplan
from hotplan.torch import FallbackWarning, get_context, grouped_mm, linear

FP8 = torch.float8_e4m3fn


def gate(product, activation):
    first, second = np.split(product, 2, -1)
    return ACTIVATIONS[activation](first) * second


def by_groups(a, b, ends):
    rows = np.zeros((len(a), b.shape[2]))
    for group, (first, end) in enumerate(zip([0, *ends], ends, strict=False)):
        rows[first:end] = wide(a)[first:end] @ wide(b)[group]
    return rows


def test_gated(device, tensor):
    a, b, bias = tensor(2, 5, 24), tensor(18, 24).T, tensor(18)
    out = get_context(device).gemm(a, b, bias=bias, activation="silu", gated=True)
    assert_close(out, gate(wide(a) @ wide(b) + wide(bias), "silu"))


@pytest.mark.parametrize(
    ("a_sizes", "b_sizes"),
    [((), (1,)), ((5,), (16,)), ((2, 5, 1), (1, 16)), ((2, 1, 1), (1, 1))],
)
def test_scales_in_every_form(device, tensor, a_sizes, b_sizes):
    a, b = tensor(2, 5, 32, dtype=FP8), tensor(16, 32, dtype=FP8).T
    a_scale, b_scale = tensor(*a_sizes), tensor(*b_sizes)
    out = get_context(device).gemm(a, b, a_scale=a_scale, b_scale=b_scale)
    assert out.dtype == torch.bfloat16
    of_rows = wide(a_scale)[:, None] if a_scale.dim() == 1 else wide(a_scale)
    assert_close(out, (wide(a) * of_rows) @ (wide(b) * wide(b_scale)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_fp8_weight_is_read_exactly(device, dtype, transposed):
    codes = torch.arange(256, dtype=torch.uint8, device=device)
    weight = codes.where(codes % 128 != 127, 0).repeat(64).view(128, 128).view(FP8)
    b, identity = weight.T if transposed else weight, torch.eye(128).to(device, dtype)
    context = get_context(device)
    assert torch.equal(context.gemm(identity, b), b.to(dtype))
    b.view(torch.uint8)[3, 5] = 255
    assert context.gemm(identity[:2], b).isnan().nonzero().tolist() == [[0, 5], [1, 5]]


def test_experts_in_a_graph_follow_their_starts(device, tensor):
    graph = (
        hotplan.Graph()
        .size("rows", 1, 40)
        .input("x", "bf16", ["rows", 32])
        .input("w", "f8_e4m3", [3, 32, 48], [1536, 1, 32])
        .input("scale", "f32", [3, 1, 48])
        .input("starts", "i32", [4])
        .output("y", "bf16", ["rows", 24])
    )
    operands = {"a": "x", "b": "w", "b_scale": "scale", "starts": "starts", "out": "y"}
    graph.add("grouped_gemm", activation="gelu", gated=True, **operands)
    program = get_context(device).compile(hotplan.Graph.from_json(graph.to_json()))
    w, scale = tensor(3, 48, 32, dtype=FP8).mT, tensor(3, 1, 48)
    for rows, ends in (40, [1, 1, 37]), (7, [0, 7, 7]):
        x, y = (tensor(rows, n, dtype=torch.bfloat16) for n in (32, 24))
        starts = torch.tensor([0, *ends], dtype=torch.int32, device=device)
        program.run({"x": x, "w": w, "scale": scale, "starts": starts, "y": y})
        assert_close(y, gate(by_groups(x, wide(w) * wide(scale), ends), "gelu"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("compiles", [False, True])
def test_grouped_mm(device, tensor, calls, dtype, compiles):
    run = grouped_mm
    if compiles:
        run = torch.compile(grouped_mm, backend="aot_eager", fullgraph=True)
    a, b = tensor(30, 16, dtype=dtype), tensor(4, 24, 16, dtype=dtype).mT
    ends = [3, 3, 20, 29]
    offs = torch.tensor(ends, dtype=torch.int32, device=device)
    assert_close(run(a, b, offs=offs), by_groups(a, b, ends))
    stack = a[:28].view(4, 7, 16)
    assert_close(run(stack, b), wide(stack) @ wide(b))
    assert calls() == 2


def test_grouped_mm_leaves_the_other_forms_and_the_errors_to_pytorch(tensor, device):
    a, b = (tensor(16, 32, dtype=torch.bfloat16) for _ in range(2))
    offs = torch.tensor([8, 32], dtype=torch.int32, device=device)
    with pytest.warns(FallbackWarning, match="grouped_mm leaves calls like this one"):
        assert torch.equal(grouped_mm(a, b.T, offs), torch._grouped_mm(a, b.T, offs))
    with pytest.raises(RuntimeError, match="int32"):
        grouped_mm(a, torch.stack([b, b]).mT, offs.long())


def test_linear_refuses_fp8_weights_as_pytorch_does(tensor):
    with pytest.raises(RuntimeError):
        linear(tensor(2, 16, dtype=torch.bfloat16), tensor(16, 16, dtype=FP8))
