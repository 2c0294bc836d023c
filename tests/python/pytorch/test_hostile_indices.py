"""Index tensors cannot be checked on the host, so any value must give its documented result.

With PYTORCH_NO_CUDA_MEMORY_CACHING=1 each operand has an allocation of its own, so that
compute-sanitizer sees a stray access.
"""

import itertools
import math
import random

import pytest
import torch
from sequence_attention import assert_matches, joined, reference, run

import hotplan

BF16 = torch.bfloat16
FP8 = torch.float8_e4m3fn
ROUNDS = 12


@pytest.fixture
def context(device):
    return hotplan.Context(device)


@pytest.fixture
def hostile(device):
    """Draws indices of which about half lie in 0..limit-1. The others are near an edge of that
    range or of their type, or become small again if a product of theirs wraps around."""
    draw = random.Random(0)

    def make(limit, *shape, dtype=torch.int32, sort=False):
        top = torch.iinfo(dtype).max
        edges = [-1, limit, limit + 1, top, top - 63, -top, -top - 1]
        wrapping = [2**bits + 1 for bits in (24, 26, 28, 30, 32, 62) if 2**bits < top]

        def one():
            if draw.random() < 0.55:
                return draw.randrange(limit)
            return draw.choice([*edges, *wrapping, draw.randint(-top, top)])

        values = [one() for _ in range(math.prod(shape))]
        if sort:  # Else the first huge start would leave nothing to the others.
            values.sort()
            at = draw.randrange(len(values))
            values[at] = one()
        return torch.tensor(values, dtype=dtype, device=device).view(shape)

    return make


def on_each(*kernels):
    """The CPU's choice, and each of these kernels of the GPU."""
    gpu = [
        pytest.param("cuda", f"cuda/{kernel}", marks=pytest.mark.gpu)
        for kernel in kernels
    ]
    return pytest.mark.parametrize(("device", "use"), [("cpu", "cpu"), *gpu])


@pytest.fixture(autouse=True)
def skip_without_hopper(request):
    wanted = request.node.callspec.params.get("use") == "cuda/hopper"
    if wanted and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")


def spans(starts, rows):
    """The rows before the first group, those of each group, and those after the last."""
    edges = itertools.accumulate(starts.clamp(0, rows).tolist(), max)
    return [slice(*pair) for pair in itertools.pairwise([0, *edges, rows])]


def attend(q, q_starts, keys_of, **options):
    before, *sequences, after = spans(q_starts, len(q))
    parts = [
        reference(q[rows], **keys_of(number), **options)
        for number, rows in enumerate(sequences)
    ]
    none = {name: x[:0] for name, x in keys_of(0).items()}
    return joined([reference(q[before], **none), *parts, reference(q[after], **none)])


@on_each("hopper", "flash", "general")
@pytest.mark.parametrize("options", [{}, {"causal": "bottom_right", "window": 70}])
def test_packed_attention(context, tensor, hostile, use, options):
    q = tensor(300, 4, 64, dtype=BF16)
    k, v = (tensor(700, 2, 64, dtype=BF16) for _ in range(2))

    def check(q_starts, kv_starts, kv_lengths):
        def keys_of(number):
            first, end = kv_starts[number : number + 2].clamp(0, len(k)).tolist()
            end = min(end, first + max(kv_lengths[number].item(), 0))
            return {"k": k[first:end], "v": v[first:end]}

        given = {"kv_starts": kv_starts, "kv_lengths": kv_lengths, "use": use}
        result = run(context, q, k, v, q_starts, **given, **options)
        assert_matches(result, attend(q, q_starts, keys_of, **options))

    for _ in range(ROUNDS):
        check(hostile(300, 10, sort=True), hostile(700, 10), hostile(700, 9))


@on_each("hopper", "flash", "general")
@pytest.mark.parametrize(
    ("tokens", "page_size", "depth", "cache"),
    [
        (200, 16, 64, BF16),
        (200, 128, 128, FP8),
        (12, 1, 64, BF16),
        (12, 100, 128, FP8),
        (12, 64, 576, BF16),
    ],
)
def test_paged_attention(
    context, tensor, hostile, use, tokens, page_size, depth, cache
):
    pages, most_pages = 9, 1200 // page_size
    q = tensor(tokens, 8, depth, dtype=BF16)
    k = tensor(pages, page_size, 1, depth, dtype=cache)
    v = k[..., :512] if depth > 512 else tensor(*k.shape, dtype=cache)

    def check(q_starts, kv_lengths, page_table):
        def keys_of(number):
            table, length = page_table[number].cpu(), max(kv_lengths[number].item(), 0)
            shown = (table >= 0) & (table < pages)
            parts = {
                "k": k.cpu().float()[table * shown].flatten(0, 1),
                "v": v.cpu().float()[table * shown].flatten(0, 1),
                "shown": shown.repeat_interleave(page_size),
            }
            return {name: x[:length] for name, x in parts.items()}

        given = {"kv_lengths": kv_lengths, "page_table": page_table, "use": use}
        result = run(context, q, k, v, q_starts, causal="bottom_right", **given)
        assert_matches(result, attend(q, q_starts, keys_of, causal="bottom_right"))

    for _ in range(ROUNDS):
        starts = hostile(tokens, 8, sort=True)
        check(starts, hostile(1200, 7), hostile(pages, 7, most_pages))


@on_each("hopper", "flash", "decode", "general")
@pytest.mark.parametrize("causal", [None, "bottom_right"])
def test_dense_attention(context, tensor, hostile, use, causal):
    q = tensor(9, 4, 5 if use == "cuda/decode" else 70, 64, dtype=BF16)
    k, v = (tensor(9, 2, 900, 64, dtype=BF16) for _ in range(2))
    for _ in range(ROUNDS):
        lengths, out = hostile(900, 9), torch.full_like(q, math.nan)
        context.attention(q, k, v, kv_lengths=lengths, causal=causal, out=out, use=use)
        for number, length in enumerate(lengths.clamp(min=0).tolist()):
            rows, keys, values, got = (
                x[number].transpose(0, 1) for x in (q, k, v, out)
            )
            wanted = reference(rows, keys[:length], values[:length], causal=causal)
            assert_matches([got], wanted[:1])


@on_each("hopper", "portable", "general")
@pytest.mark.parametrize("rows", [20, 900])
def test_grouped_gemm(context, tensor, hostile, use, rows):
    a, b = tensor(rows, 64, dtype=BF16) / 16, tensor(9, 136, 64, dtype=BF16).mT
    for _ in range(ROUNDS):
        starts, out = hostile(rows, 10, sort=True), a.new_full((rows, 136), math.nan)
        context.grouped_gemm(a, b, starts, out=out, use=use)
        wanted = torch.zeros(rows, 136, dtype=torch.float64)
        for group, its in enumerate(spans(starts, rows)[1:-1]):
            wanted[its] = a[its].cpu().double() @ b[group].cpu().double()
        assert_matches([out], [wanted])


def inside(indices, rows):
    return (indices.cpu() >= 0) & (indices.cpu() < rows)


def rotated(x, cos, sin, positions):
    wanted, known = x.cpu().double(), inside(positions, len(cos))
    turns = torch.complex(cos, sin).cpu()[positions.cpu()[known], None]
    pairs = torch.complex(*wanted[known].chunk(2, dim=2)) * turns
    wanted[known] = torch.cat([pairs.real, pairs.imag], dim=2)
    return wanted


def scattered(x, indices, before):
    wanted, known = before.cpu().double(), inside(indices, len(before))
    wanted[indices.cpu()[known]] = x.cpu().double()[known]
    return wanted


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("width", [6, 32])
def test_rope_gather_and_scatter(context, tensor, hostile, dtype, width):
    cos, sin = (tensor(50, width // 2) for _ in range(2))
    table = tensor(50, 2, width)
    for _ in range(ROUNDS):
        indices = hostile(50, 40, dtype=dtype)
        # Equal indices have equal rows, since a scatter may take either.
        x, known = tensor(50, 2, width)[indices % 50], inside(indices, 50)

        out = torch.full_like(x, math.nan)
        context.rope(x, cos, sin, positions=indices, out=out)
        assert_matches([out], [rotated(x, cos, sin, indices)])

        context.gather(table, indices, out=out.fill_(math.nan))
        rows = table.cpu().double()[indices.cpu() * known]
        assert_matches([out], [rows * known[:, None, None]])

        out = context.scatter(x, indices, out=table.clone())
        assert_matches([out], [scattered(x, indices, table)])


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
@pytest.mark.parametrize("dtype", ["i32", "i64"])
def test_rope_fused_with_scatter(context, tensor, hostile, dtype):
    graph = hotplan.Graph().size("s", 1, 40).input("x", "f32", ["s", 2, 32])
    graph.input("cos", "f32", [50, 16]).input("sin", "f32", [50, 16])
    graph.input("positions", dtype, ["s"]).input("slots", dtype, ["s"])
    graph.virtual_tensor("k", "f32", ["s", 2, 32]).output("cache", "f32", [60, 2, 32])
    graph.add("rope", x="x", cos="cos", sin="sin", positions="positions", out="k")
    graph.add("scatter", x="k", indices="slots", out="cache")
    program = context.compile(graph)
    assert len(program.steps) == 1
    kind = {"i32": torch.int32, "i64": torch.int64}[dtype]
    tables, before = {"cos": tensor(50, 16), "sin": tensor(50, 16)}, tensor(60, 2, 32)
    for _ in range(ROUNDS):
        slots = hostile(60, 40, dtype=kind)
        x, positions = (
            tensor(60, 2, 32)[slots % 60],
            hostile(50, 60, dtype=kind)[slots % 60],
        )
        cache = before.clone()
        program.run(
            tables | {"x": x, "positions": positions, "slots": slots, "cache": cache}
        )
        k = rotated(x, **tables, positions=positions)
        assert_matches([cache], [scattered(k, slots, before)])
