"""What hotplan.torch runs itself."""

import multiprocessing

import pytest
import reference
import torch
from reference import assert_close, wide

import hotplan
import hotplan.torch as drop_in
from hotplan.torch import _contexts

each_type = pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16]
)


@each_type
@pytest.mark.parametrize("rows", [(), (5,), (2, 7), (0,), (2, 3, 4)])
def test_linear(tensor, dtype, rows):
    x = tensor(64, *rows, dtype=dtype).movedim(0, -1)
    weight, bias = tensor(40, 64, dtype=dtype), tensor(40, dtype=dtype)
    assert_close(drop_in.linear(x, weight), wide(x) @ wide(weight).T)
    assert_close(
        drop_in.linear(x, weight, bias), reference.gemm(x, weight.T, bias=bias)
    )


@each_type
@pytest.mark.parametrize(
    "equation", ["bik,bkj->bij", "bik, bkj", "...ik,...kj->...ji", "aij,ajk->"]
)
def test_einsum(tensor, dtype, equation):
    a, b = tensor(3, 8, 16, dtype=dtype), tensor(3, 16, 24, dtype=dtype)
    assert_close(drop_in.einsum(equation, a, b), reference.contract(equation, a, b))
    assert_close(drop_in.einsum(equation, [a, b]), reference.contract(equation, a, b))


@each_type
@pytest.mark.parametrize("shape", [(48,), [5, 48]])
def test_norms(tensor, dtype, shape):
    x = tensor(5, 3, 48, dtype=dtype).transpose(0, 1)
    weight, bias = tensor(*shape, dtype=dtype), tensor(*shape, dtype=dtype)
    axes = tuple(range(-len(shape), 0))
    assert_close(drop_in.layer_norm(x, shape), reference.layer_norm(x, axes=axes))
    assert_close(
        drop_in.layer_norm(x, shape, weight, bias, 0.5),
        reference.layer_norm(x, weight, bias, 0.5, axes),
    )
    assert_close(
        drop_in.rms_norm(x, shape, weight, 0.5),
        reference.rms_norm(x, weight, 0.5, axes),
    )


@each_type
def test_rms_norms_default_epsilon_is_pytorchs(tensor, dtype):
    x = (tensor(3, 64) * 3e-4).to(dtype)
    assert_close(
        drop_in.rms_norm(x, (64,)), wide(torch.nn.functional.rms_norm(x, (64,)))
    )


@each_type
@pytest.mark.parametrize("queries", [1, 37])
@pytest.mark.parametrize("masking", ["none", "causal", "boolean", "additive"])
def test_attention(tensor, dtype, queries, masking):
    q = tensor(2, queries, 4, 32, dtype=dtype).transpose(1, 2)
    k, v = tensor(2, 2, 45, 32, dtype=dtype), tensor(2, 2, 45, 16, dtype=dtype)
    scores = tensor(2, 1, queries, 45, dtype=dtype)
    mask = {"boolean": scores > 0, "additive": scores}.get(masking)
    causal = masking == "causal"
    result = drop_in.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=0.2, enable_gqa=True
    )
    assert result.transpose(1, 2).is_contiguous()
    assert_close(
        result, reference.attention(q, k, v, 0.2, causal and "top_left", mask=mask)
    )


@each_type
def test_a_mask_of_the_least_number_hides_keys_and_gives_no_nan(tensor, dtype):
    q, hidden = tensor(1, 2, 20, 32, dtype=dtype), tensor(20, 20) > 0
    hidden[0] = True
    mask = q.new_zeros(20, 20).masked_fill(hidden, torch.finfo(dtype).min)
    result = drop_in.scaled_dot_product_attention(q, q, q, mask)
    assert result.isfinite().all()
    assert_close(result[:, :, 1:], reference.attention(q, q, q, mask=~hidden)[:, :, 1:])


@pytest.mark.parametrize("leading", [(), (3,), (2, 3)])
def test_attention_of_lower_ranks(tensor, leading):
    q, k, mask = tensor(*leading, 5, 8), tensor(*leading, 7, 8), tensor(*leading, 5, 7)
    result = drop_in.scaled_dot_product_attention(q, k, k, mask)
    assert result.is_contiguous()
    q4, k4 = (x[(None,) * (2 - len(leading))] for x in (q, k))
    assert_close(result, reference.attention(q4, k4, k4, mask=mask).reshape(q.shape))


def test_attention_follows_autocast(device, tensor):
    q = tensor(1, 2, 9, 16)
    with torch.autocast(device, torch.bfloat16):
        result = drop_in.scaled_dot_product_attention(q, q.bfloat16(), q)
    assert result.dtype == torch.bfloat16
    assert_close(result, reference.attention(*[q.bfloat16()] * 3))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_run_when_no_gradient_is_wanted(device, tensor, mode):
    x, weight = tensor(3, 8), torch.nn.Parameter(tensor(4, 8))
    with mode(), torch.device(device):
        result = drop_in.linear(x, weight)
    assert_close(result, reference.gemm(x, weight.T))
    assert result.device == x.device
    assert result.is_inference() == (mode is torch.inference_mode)
    assert result.untyped_storage().resizable()


def test_a_context_can_be_chosen_and_else_follows_determinism(
    device, tensor, monkeypatch
):
    monkeypatch.setattr(_contexts, "_contexts", {})
    usual = drop_in.get_context(device)
    torch.set_deterministic_debug_mode("error")
    try:
        drop_in.rms_norm(tensor(3, 8), (8,))
        assert drop_in.get_context(device).stats()["misses"] == 1
    finally:
        torch.set_deterministic_debug_mode("default")
    mine = hotplan.Context(device)
    drop_in.set_context(mine)
    drop_in.rms_norm(tensor(3, 8), (8,))
    assert (mine.stats()["misses"], usual.stats()["misses"]) == (1, 0)


def normalize_twos():
    return drop_in.rms_norm(torch.full((2,), 2.0), (2,), eps=12).tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_gets_its_own_context():
    assert normalize_twos() == [0.5, 0.5]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(normalize_twos).get(120) == [0.5, 0.5]
