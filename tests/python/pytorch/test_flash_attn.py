"""hotplan.flash_attn, against its definition in f64."""

import itertools
import math

import pytest
import torch
from reference import assert_close, wide
from torch.utils._python_dispatch import TorchDispatchMode

import hotplan
from hotplan.flash_attn import (
    flash_attn_func,
    flash_attn_varlen_func,
    flash_attn_with_kvcache,
)

variants = pytest.mark.parametrize(
    "variant",
    [
        {},
        {"causal": True},
        {"causal": True, "window_size": (2, 5), "softcap": 1.5},
        {"window_size": (3, 0), "softmax_scale": 0.7},
        {"window_size": (1, 2)},
        {"window_size": (-1, 1)},
        {"window_size": (2, -1)},
        {"window_size": (2**40, 2**40)},
    ],
    ids=str,
)


@pytest.fixture
def indices(device):
    return lambda values: torch.tensor(values, dtype=torch.int32, device=device)


def reference(
    q, k, v, causal=False, window_size=(-1, -1), softcap=0, softmax_scale=None
):
    """For one sequence. Returns out, and lse as [heads, length]."""
    q, k, v = (x.cpu().double() for x in (q, k, v))
    k, v = (x.repeat_interleave(q.size(1) // x.size(1), 1) for x in (k, v))
    scores = torch.einsum("ihd,jhd->hij", q, k) * (softmax_scale or q.size(2) ** -0.5)
    if softcap:
        scores = (scores / softcap).tanh() * softcap
    left, right = (math.inf if side < 0 else side for side in window_size)
    for i, j in itertools.product(range(len(q)), range(len(k))):
        if not -left <= j - (i + len(k) - len(q)) <= (0 if causal else right):
            scores[:, i, j] = -math.inf
    out = torch.einsum("hij,jhd->ihd", scores.softmax(2).nan_to_num(0), v)
    return out, scores.logsumexp(2).nan_to_num(neginf=math.inf)


def assert_matches(out, lse, sequences, variant):
    """`sequences` has q, k and v for each. Four dimensions in `out` mean a batch."""
    outs, lses = zip(*(reference(*one, **variant) for one in sequences), strict=True)
    batched = out.dim() == 4
    assert_close(out, wide(torch.stack(outs) if batched else torch.cat(outs)))
    expected = torch.stack(lses) if batched else torch.cat(lses, 1)
    tolerance = 1e-4 if out.dtype == torch.float32 else 2e-2
    torch.testing.assert_close(lse.cpu(), expected.float(), rtol=0, atol=tolerance)
    assert out.is_contiguous() and lse.is_contiguous()


@variants
@pytest.mark.parametrize(("queries", "keys"), [(5, 9), (9, 4), (1, 6), (3, 0), (0, 3)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_batch(tensor, variant, queries, keys, dtype):
    q = tensor(2, queries, 4, 16, dtype=dtype)
    k, v = tensor(2, keys, 2, 2, 16, dtype=dtype).unbind(2)
    out, lse, probabilities = flash_attn_func(
        q, k, v, **variant, return_attn_probs=True
    )
    assert_matches(out, lse, zip(q, k, v, strict=True), variant)
    assert probabilities.numel() == 0
    assert_close(flash_attn_func(q, k, v, **variant), wide(out))


@variants
@pytest.mark.parametrize("paged", [False, True])
def test_packed_sequences(tensor, indices, variant, paged):
    queries, keys = [4, 0, 6, 2], [7, 2, 3, 0]
    q, k, v = tensor(12, 4, 16), tensor(12, 2, 16), tensor(12, 2, 16)
    sequences = list(zip(q.split(queries), k.split(keys), v.split(keys), strict=True))
    table = None
    if paged:
        table = indices([[3, 1], [0, -1], [4, 99], [2, 2]])
        k, v = k.new_full((2, 5, 4, 2, 16), math.nan)
        for row, (_, *own) in zip(table.tolist(), sequences, strict=True):
            for j in range(len(own[0])):
                k[row[j // 4], j % 4], v[row[j // 4], j % 4] = own[0][j], own[1][j]
    starts = (indices([0, *itertools.accumulate(x)]) for x in (queries, keys))
    out, lse, _ = flash_attn_varlen_func(
        q, k, v, *starts, 6, 7, **variant, return_attn_probs=True, block_table=table
    )
    assert_matches(out, lse, sequences, variant)


def rotated(x, angles, interleaved):
    """As complex numbers. `angles` is [length, pairs]."""
    x, pairs = x.cpu().double(), torch.arange(angles.size(1))
    real, imaginary = (
        (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    )
    turned = (
        torch.complex(x[..., real], x[..., imaginary])
        * (1j * angles.cpu().double()[:, None]).exp()
    )
    x[..., real], x[..., imaginary] = turned.real, turned.imag
    return x


@variants
@pytest.mark.parametrize("layout", ["plain", "indexed", "padded", "paged"])
@pytest.mark.parametrize("step", ["read", "append", "interleaved", "halves"])
def test_a_cache(tensor, indices, variant, layout, step):
    table = {"plain": [[0], [1]], "paged": [[4, 0, 2], [1, 5, 3]]}.get(
        layout, [[3], [1]]
    )
    page_size, lengths = 12 // len(table[0]), [7, 1]
    skipped = [3, 1] if layout == "padded" else [0, 0]
    q, new = tensor(2, 3, 4, 16), tensor(2, 2, 2, 2, 16)
    # Keys and values alternate by page, so neither cache can be flattened in place.
    caches = tensor(6, 2, page_size, 2, 16).transpose(0, 1)
    arguments = variant | {"cache_seqlens": indices(lengths)}
    if layout == "paged":
        arguments["block_table"] = indices(table)
    elif layout != "plain":
        arguments["cache_batch_idx"] = indices(table)[:, 0]
    if layout == "padded":
        arguments["cache_leftpad"] = indices(skipped)
    if step != "read":
        arguments |= {"k": new[0], "v": new[1]}
    rotates, angles = step in ("interleaved", "halves"), tensor(12, 6)
    if rotates:
        arguments |= {"rotary_cos": angles.cos(), "rotary_sin": angles.sin()}
        arguments["rotary_interleaved"] = step == "interleaved"

    expected, sequences = caches.cpu().double(), []
    for i, (row, length) in enumerate(zip(table, lengths, strict=True)):
        own_q, (own_k, own_v) = q[i], new[:, i]
        if rotates:
            ahead = angles[length : length + (3 if variant else 1)]
            own_q = rotated(own_q, ahead, step == "interleaved")
            own_k = rotated(own_k, angles[length : length + 2], step == "interleaved")
        if step != "read":
            for key, value in zip(own_k, own_v, strict=True):
                place = row[length // page_size], length % page_size
                expected[0][place], expected[1][place] = key.cpu(), value.cpu()
                length += 1
        sequences.append(
            (own_q, *expected[:, row].flatten(1, 2)[:, skipped[i] : length])
        )

    with NoSynchronization():
        out, lse = flash_attn_with_kvcache(
            q, *caches, **arguments, return_softmax_lse=True
        )
    assert_matches(out, lse, sequences, variant)
    assert_close(caches, wide(expected))


class NoSynchronization(TorchDispatchMode):
    """Refuses what would make the host wait for a GPU."""

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        assert torch.Tag.data_dependent_output not in function.tags
        if function.overloadpacket in (torch.ops.aten.index, torch.ops.aten.index_put_):
            assert all(x is None or x.dtype != torch.bool for x in arguments[1])
        else:
            assert torch.Tag.dynamic_output_shape not in function.tags
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize(("given", "length"), [(None, 6), (4, 4), (0, 0)])
def test_one_length_serves_a_batch(tensor, given, length):
    q, k, v = tensor(2, 1, 2, 8), tensor(2, 6, 2, 8), tensor(2, 6, 2, 8)
    result = flash_attn_with_kvcache(
        q, k, v, cache_seqlens=given, return_softmax_lse=True
    )
    assert_matches(*result, zip(q, k[:, :length], v[:, :length], strict=True), {})


@pytest.mark.parametrize("last_page", [0, 7])
def test_a_token_without_a_slot_is_not_written(tensor, indices, last_page):
    caches, new = tensor(2, 3, 4, 1, 8), tensor(2, 4, 2, 1, 8)
    expected = caches.clone()
    if last_page == 0:
        expected[:, 0, 3] = new[:, 3, 0]
    table, lengths = indices([[-1], [1], [2], [last_page]]), indices([0, 4, -5, 3])
    out = flash_attn_with_kvcache(
        tensor(4, 2, 1, 8), *caches, *new, cache_seqlens=lengths, block_table=table
    )
    assert torch.equal(caches, expected) and out.isfinite().all()


def test_what_is_not_supported_is_refused(tensor, indices):
    x, starts = tensor(1, 3, 2, 8), indices([0, 3])
    functions = [
        lambda x, **more: flash_attn_func(x, x, x, **more),
        lambda x, **more: flash_attn_varlen_func(
            x[0], x[0], x[0], starts, starts, 3, 3, **more
        ),
        lambda x, **more: flash_attn_with_kvcache(x, x, x, **more),
    ]
    cases = [
        ("alibi_slopes", functions, x, {"alibi_slopes": tensor(2)}),
        ("dropout", functions[:2], x, {"dropout_p": 0.1}),
        ("gradients", functions, x.clone().requires_grad_(), {}),
        ("float64", functions, x.double(), {}),
    ]
    for word, refusing, operand, arguments in cases:
        for function in refusing:
            with pytest.raises(hotplan.Error, match=word) as refusal:
                function(operand, **arguments)
            assert refusal.value.code == "unsupported"


def test_a_bad_call_leaves_the_cache_as_it_was(tensor, indices):
    caches, new = tensor(2, 2, 4, 2, 8), tensor(2, 1, 2, 8)
    before, table = caches.clone(), tensor(4, 4)
    good = {
        "q": new,
        "k_cache": caches[0],
        "v_cache": caches[1],
        "k": new,
        "v": new,
        "cache_seqlens": 1,
    }
    for message, change in [
        ("the cache holds 4", {"cache_seqlens": 4}),
        ("appending needs", {"cache_seqlens": None}),
        ("appending needs", {"v": None}),
        (r"v must be \[2, 1, 2, 8\]", {"v": tensor(2, 1, 1, 8)}),
        ("must divide", {"q": tensor(2, 1, 3, 8)}),
        ("but q has 3", {"q": tensor(3, 1, 2, 8)}),
        (
            "cache_seqlens must be torch.int32",
            {"cache_seqlens": indices([1, 1]).long()},
        ),
        (
            "exclude",
            {"block_table": indices([[0], [1]]), "cache_batch_idx": indices([0, 1])},
        ),
        ("rotation needs", {"rotary_cos": table}),
        ("at least 4 rows", {"rotary_cos": table[:2], "rotary_sin": table[:2]}),
    ]:
        with pytest.raises(hotplan.Error, match=message):
            flash_attn_with_kvcache(**good | change)
        assert torch.equal(caches, before)
