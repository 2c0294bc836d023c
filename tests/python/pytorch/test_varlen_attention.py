"""varlen_attention, and attention's softcap, sinks and lse, against plain PyTorch in f64."""

import itertools
import math

import pytest
import torch
from sequence_attention import TOLERANCE, assert_matches, joined, reference, run

import hotplan

FP8 = torch.float8_e4m3fn


@pytest.fixture
def context(device):
    return hotplan.Context(device)


@pytest.fixture
def indices(device):
    return lambda values: torch.tensor(values, dtype=torch.int32, device=device)


def starts_of(lengths):
    return [0, *itertools.accumulate(lengths)]


VARIANTS = [
    {},
    {"causal": "bottom_right"},
    {"causal": "top_left", "softcap": 1.5},
    {"causal": "bottom_right", "window": 21, "sinks": True},
]


@pytest.fixture(params=VARIANTS, ids=str)
def variant(request, tensor):
    sinks = {"sinks": 2 * tensor(4)} if "sinks" in request.param else {}
    return request.param | sinks


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_packed_sequences(context, tensor, indices, variant, dtype):
    queries, keys = [70, 0, 1, 33, 5], [70, 9, 1300, 20, 0]
    q = tensor(sum(queries), 4, 32, dtype=dtype)
    k, v = tensor(sum(keys), 2, 32, dtype=dtype), tensor(sum(keys), 2, 24, dtype=dtype)
    starts = indices(starts_of(queries))
    result = run(
        context, q, k, v, starts, kv_starts=indices(starts_of(keys)), **variant
    )
    sequences = zip(q.split(queries), k.split(keys), v.split(keys), strict=True)
    assert_matches(result, joined(reference(*one, **variant) for one in sequences))


@pytest.mark.parametrize("page_size", [1, 16, 100])
@pytest.mark.parametrize("cache_dtype", [torch.float32, FP8])
def test_prompts_chunks_and_decoding_over_pages(
    context, tensor, indices, variant, page_size, cache_dtype
):
    queries, keys = [40, 1, 17, 1], [40, 2100, 130, 19]
    most_pages = -(-max(keys) // page_size)
    order = torch.randperm(4 * most_pages, generator=torch.Generator().manual_seed(0))
    table = order.view(4, most_pages)
    q = tensor(sum(queries), 4, 32)
    # Keys and values share one pool, with the heads outside the slots.
    pool = torch.full((len(order), 2, 2, page_size, 32), math.nan).transpose(2, 3)
    expected = []
    for rows, length, pages in zip(q.split(queries), keys, table, strict=True):
        cached = tensor(length, 2, 2, 32).cpu().to(cache_dtype).float()
        at = torch.arange(length)
        pool[pages[at // page_size], :, at % page_size] = cached
        expected.append(
            reference(rows, 0.5 * cached[:, 0], 3 * cached[:, 1], **variant)
        )
    k, v = pool.to(cache_dtype).to(q.device).unbind(1)
    paged = {"kv_lengths": indices(keys), "page_table": indices(table.tolist())}
    scales = {"k_scale": 0.5, "v_scale": 3}
    result = run(
        context, q, k, v, indices(starts_of(queries)), **paged, **scales, **variant
    )
    assert_matches(result, joined(expected))


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("fp8", [False, True])
def test_latent_attention_takes_its_values_from_its_keys(
    context, tensor, indices, dtype, fp8
):
    q, k = tensor(4, 16, 576, dtype=dtype), tensor(3, 16, 1, 576, dtype=dtype)
    k = k.to(FP8) if fp8 else k
    paged = {"kv_lengths": indices([40, 40]), "page_table": indices([[0, 1, 2]] * 2)}
    result = run(context, q, k, k[..., :512], indices([0, 1, 4]), **paged)
    keys = k.flatten(0, 1)[:40]
    assert_matches(result, reference(q, keys, keys[..., :512]))


@pytest.mark.parametrize("size", [2.0**-60, 2.0**60])
def test_bf16_queries_of_any_size_meet_an_fp8_cache(context, tensor, indices, size):
    q = tensor(2, 4, 64, dtype=torch.bfloat16)
    q[1] *= 2.0**-40
    k, v = (tensor(50, 1, 64).to(FP8) for _ in range(2))
    packed = {"kv_starts": indices([0, 50]), "k_scale": 1 / size}
    result = run(context, q * size, k, v, indices([0, 2]), **packed)
    assert_matches(result, reference(q, k, v))


@pytest.mark.parametrize("queries", [1, 40])
def test_every_fp8_number_is_read_as_itself(context, device, indices, queries):
    v = torch.arange(256, dtype=torch.uint8, device=device).view(FP8).view(1, 1, 256)
    q = torch.zeros(queries, 1, 256, dtype=torch.bfloat16, device=device)
    k = torch.zeros_like(v)
    out, _ = run(context, q, k, v, indices([0, queries]), kv_starts=indices([0, 1]))
    expected = v.bfloat16().expand_as(out)
    torch.testing.assert_close(out, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
@pytest.mark.parametrize("use", [None, "cuda/flash"])
@pytest.mark.parametrize("cache_dtype", [torch.bfloat16, FP8])
def test_one_captured_graph_serves_any_later_batch(
    context, tensor, indices, use, cache_dtype
):
    sequences, tokens, most_pages = 80, 400, 128
    q = tensor(tokens, 8, 32, dtype=torch.bfloat16)
    k, v = (tensor(300, 16, 4, 32).to(cache_dtype) for _ in range(2))
    table = (tensor(sequences, most_pages).abs() * 1e5 % len(k)).int()
    starts, lengths = indices([0] * (sequences + 1)), indices([0] * sequences)
    options = {"kv_lengths": lengths, "page_table": table, "causal": "bottom_right"}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run(context, q, k, v, starts, use=use, **options)
    pools = k.float().cpu(), v.float().cpu()

    decoding = [(1, 10 * at) for at in range(70)]
    for batch in decoding, [(1, 2048)], [*decoding, (130, 900), (200, 200)], []:
        queries, keys = zip(*batch, *[(0, 0)] * (sequences - len(batch)), strict=True)
        starts.copy_(indices(starts_of(queries)))
        lengths.copy_(indices(keys))
        graph.replay()
        rows = q.split([*queries, tokens - sum(queries)])
        expected = [
            reference(
                own,
                *(
                    pool[pages[: length // 16 + 1]].flatten(0, 1)[:length]
                    for pool in pools
                ),
                causal="bottom_right",
            )
            for own, length, pages in zip(
                rows, [*keys, 0], [*table.cpu(), [0]], strict=True
            )
        ]
        assert_matches(result, joined(expected))


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
@pytest.mark.parametrize("use", ["cuda/hopper", "cuda/flash"])
def test_lengths_that_the_kernel_before_writes_count(context, tensor, indices, use):
    """A launch starts early, and in a graph no time on the host keeps it from the last."""
    if use == "cuda/hopper" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    q, k, v = (tensor(n, 1, 64, dtype=torch.bfloat16) for n in (100, 900, 900))
    starts, kv_starts = indices([0, 100]), indices([0, 900])
    wanted = [900, 7, 500, 0, 333, 900, 64, 800]
    sources = [indices([[length] * 64] * 64).view(torch.float32) for length in wanted]
    lengths = torch.zeros(64, 64, device=q.device)
    options = {"kv_starts": kv_starts, "kv_lengths": lengths.view(torch.int32)[0, :1]}
    outs = q.new_full((len(wanted), *q.shape), math.nan)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for source, out in zip(sources, outs, strict=True):
            context.copy(source.T, out=lengths)
            context.varlen_attention(q, k, v, starts, out=out, use=use, **options)
    graph.replay()
    for length, out in zip(wanted, outs, strict=True):
        assert_matches([out], reference(q, k[:length], v[:length])[:1])


def test_bad_indices_have_their_defined_result(context, tensor, indices):
    q, k, v = tensor(9, 2, 8), tensor(3, 4, 2, 8), tensor(3, 4, 2, 8)
    big = 2**31 - 1
    paged = {
        "kv_lengths": indices([big, 5, -big, 11]),
        "page_table": indices([[2, big, 0], [0, 0, 0], [1, 1, 1], [-big - 1, 3, 1]]),
    }
    result = run(
        context, q, k, v, indices([1, 4, -big, 6, 8]), causal="bottom_right", **paged
    )

    def over(rows, pages, length):
        shown = torch.tensor([page is not None for page in pages]).repeat_interleave(4)
        keys, values = (
            x[[page or 0 for page in pages]].flatten(0, 1)[:length] for x in (k, v)
        )
        return reference(
            q[rows], keys, values, causal="bottom_right", shown=shown[:length]
        )

    def nothing(rows):
        return over(rows, [0], 0)

    parts = [nothing([0]), over([1, 2, 3], [2, None, 0], 12), nothing([4, 5])]
    assert_matches(
        result, joined([*parts, over([6, 7], [None, None, 1], 11), nothing([8])])
    )


def test_a_start_that_descends_gives_a_sequence_no_keys_of_another(
    context, tensor, indices
):
    q, k, v = (tensor(6, 1, 8) for _ in range(3))
    sequences = zip(*(x.split([4, 2]) for x in (q, k, v)), strict=True)
    result = run(context, q, k, v, indices([0, 4, 2, 6]))
    assert_matches(result, joined(reference(*one) for one in sequences))


def test_a_page_may_lie_past_two_to_the_32_elements(context, device, indices):
    # Only the two pages that are written are ever touched.
    pool = torch.empty(262145, 16, 8, 128, dtype=torch.uint8, device=device)
    pool[0], pool[-1] = 0, torch.tensor(7.0).to(FP8).view(torch.uint8)
    q, cache = torch.zeros(1, 8, 128, device=device), pool.view(FP8)
    paged = {"kv_lengths": indices([16]), "page_table": indices([[262144]])}
    assert (run(context, q, cache, cache, indices([0, 1]), **paged)[0] == 7).all()


def test_the_scales_of_an_fp8_cache_count(context, device, indices):
    k, v = (torch.tensor([0.0, top]).to(FP8).view(2, 1, 1).to(device) for top in (2, 8))
    q, packed = torch.ones(1, 1, 1, device=device), {"kv_starts": indices([0, 2])}
    out, _ = run(context, q, k, v, indices([0, 1]), k_scale=0.5, v_scale=0.25, **packed)
    assert out.item() == pytest.approx(1.462, abs=1e-3)


def test_any_mix_of_sequences_needs_no_further_plan(context, tensor, indices):
    k = tensor(8, 16, 2, 32)
    for sequences, tokens in itertools.product(range(2, 30), (30, 77)):
        paged = {
            "kv_lengths": indices([9] * sequences),
            "page_table": indices([[3] * 4] * sequences),
        }
        run(
            context,
            tensor(tokens, 4, 32),
            k,
            k,
            indices(list(range(sequences + 1))),
            **paged,
        )
    assert context.stats()["builds"] == 1


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_dense_attention_with_a_soft_cap_sinks_and_lse(context, tensor, variant, dtype):
    q, k, v = (
        tensor(2, length, heads, 32, dtype=dtype)
        for length, heads in ((50, 4), (41, 2), (41, 2))
    )
    lse = torch.full((2, 50, 4), math.nan, device=q.device)
    by_head = [x.transpose(1, 2) for x in (q, k, v)]
    out = context.attention(*by_head, lse=lse.transpose(1, 2), **variant).transpose(
        1, 2
    )
    expected = joined(reference(*one, **variant) for one in zip(q, k, v, strict=True))
    assert_matches((out.flatten(0, 1), lse.flatten(0, 1)), expected)


@pytest.mark.parametrize(
    ("spread", "mean"), [(1, 0), (6, 0), (30, 0), (1, 25), (1, -12), (3, -40)]
)
def test_a_soft_cap_is_right_near_to_zero_and_far_from_it(
    context, tensor, indices, spread, mean
):
    q, k, v = (tensor(n, 1, 64, dtype=torch.bfloat16) for n in (80, 250, 250))
    q[..., 0], k[..., 0] = 1, 8 * mean
    k[..., 1:] *= spread
    k, v = k.repeat(3, 1, 1), torch.cat([v, -v, 2 * v])
    expected = reference(q, k, v, softcap=50)
    packed = {"kv_starts": indices([0, len(k)]), "softcap": 50, "workspace_limit": 0}
    assert_matches(run(context, q, k, v, indices([0, len(q)]), **packed), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_copy_to_fp8_rounds_to_even_and_saturates(context, device, dtype):
    every = torch.arange(256, dtype=torch.uint8).view(FP8)
    wide = context.copy(
        every.to(device), out=torch.empty(256, dtype=dtype, device=device)
    )
    torch.testing.assert_close(
        wide.cpu(), every.to(dtype), rtol=0, atol=0, equal_nan=True
    )

    steps = every[:127].float()
    ties = (steps[1:] + steps[:-1]) / 2
    extremes = torch.tensor([1e6, 465, 1e-37, math.inf, math.nan])
    x = torch.cat([steps, ties, ties * 1.01, ties * 0.99, extremes])
    x = torch.cat([x, -x]).to(dtype)
    out = context.copy(x.to(device), out=torch.empty(len(x), dtype=FP8, device=device))
    expected = x.clamp(-448, 448).to(FP8).float()
    torch.testing.assert_close(
        out.cpu().float(), expected, rtol=0, atol=0, equal_nan=True
    )
