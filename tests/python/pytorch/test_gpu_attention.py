"""The tensor-core kernels on calls long enough to scan their masks and schedule their keys."""

import math
import random

import pytest
import torch

import hotplan

pytestmark = pytest.mark.gpu

# Of 1 + |result|. The 16-bit kernels round the weights as well as the result.
TOLERANCES = {torch.bfloat16: 1.2e-2, torch.float16: 2e-3, torch.float32: 4e-6}
TF32_TOLERANCE = 4e-3
KERNELS = ["hopper", "flash", "decode"]
UNSHOWN = ["false", "minus_infinity", "lowest"]

# Of the key, the query's position among the keys, the head, and the sequence's padding.
PATTERNS = {
    "right_padding": lambda key, at, head, pad: key < pad,
    "left_padding": lambda key, at, head, pad: key >= pad,
    "causal_left_padding": lambda key, at, head, pad: (key >= pad) & (key <= at),
    "window_and_sinks": lambda key, at, head, pad: (key <= at)
    & ((key < 4) | (key > at - 100)),
    "block_sparse": lambda key, at, head, pad: (head + at // 50 + key // 200) % 3 == 0,
    "stripes": lambda key, at, head, pad: (key + pad) % 7 != 0,
    "one_hole": lambda key, at, head, pad: (key != pad) | (at % 97 != 0),
    "one_key": lambda key, at, head, pad: (key == pad) & (at % 2 == 0),
    "some_queries": lambda key, at, head, pad: (at >= pad) & (key >= 0),
    "nothing": lambda key, at, head, pad: key < 0,
}


@pytest.fixture(autouse=True)
def on_the_gpu():
    torch.manual_seed(0)
    with torch.device("cuda"):
        yield


@pytest.fixture(params=KERNELS)
def kernel(request):
    if request.param == "hopper" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    return request.param


class Call:
    def __init__(self, dtype, batch, heads, kv_heads, queries, keys, d_qk, d_v=None):
        def rows(count, length, depth):
            return torch.randn(batch, length, count, depth, dtype=dtype).transpose(1, 2)

        self.q = rows(heads, queries, d_qk)
        self.k = rows(kv_heads, keys, d_qk)
        self.v = rows(kv_heads, keys, d_v or d_qk)
        self.key = torch.arange(keys)
        self.query = torch.arange(queries)[:, None]
        self.mask = self.lengths = self.causal = self.window = None

    def set_mask(self, pattern, unshown, added_dtype=None, biased=False):
        batch, heads, queries, _ = self.q.shape
        keys = len(self.key)
        shown = PATTERNS[pattern](
            self.key,
            self.query + keys - queries,
            torch.arange(heads)[:, None, None],
            torch.randint(keys + 1, (batch, 1, 1, 1)),
        )
        self.mask = shown
        if unshown != "false":
            dtype = added_dtype or self.q.dtype
            added = (torch.randn if biased else torch.zeros)(shown.shape, dtype=dtype)
            hidden = torch.finfo(dtype).min if unshown == "lowest" else -math.inf
            self.mask = added.masked_fill(~shown, hidden)

    def set_lengths(self, lengths):
        """What lies past them must never be used."""
        self.lengths = torch.tensor(lengths, dtype=torch.int32)
        unused = (self.key >= self.lengths[:, None])[:, None, :, None]
        self.k.masked_fill_(unused, math.nan)
        self.v.masked_fill_(unused, math.nan)

    def reference(self):
        group = self.q.shape[1] // self.k.shape[1]
        k, v = (
            x.double().nan_to_num().repeat_interleave(group, 1)
            for x in (self.k, self.v)
        )
        scores = self.q.double() @ k.mT / math.sqrt(k.shape[-1])
        length = (
            len(self.key) if self.lengths is None else self.lengths[:, None, None, None]
        )
        seen = self.key < length
        if self.causal:
            shift = length - len(self.query) if self.causal == "bottom_right" else 0
            behind = self.query + shift - self.key
            seen = seen & (behind >= 0) & (behind < (self.window or math.inf))
        if self.mask is not None and self.mask.dtype == torch.bool:
            seen = seen & self.mask
        elif self.mask is not None:
            scores += self.mask
        # A row without keys gives zeros.
        return scores.masked_fill(~seen, -math.inf).softmax(-1).nan_to_num() @ v

    def run(self, context, kernel, **options):
        out = torch.full(
            (*self.q.shape[:3], self.v.shape[3]), math.nan, dtype=self.q.dtype
        )
        arguments = {
            "causal": self.causal,
            "window": self.window,
            "mask": self.mask,
            "kv_lengths": self.lengths,
        }
        return context.attention(
            self.q,
            self.k,
            self.v,
            out=out,
            use=f"cuda/{kernel}",
            **arguments,
            **options,
        )

    def error(self, result):
        expected = self.reference()
        return ((result - expected).abs() / (1 + expected.abs())).max().item()

    def check(self, context, kernel, **options):
        tolerance = TF32_TOLERANCE if options.get("tf32") else TOLERANCES[self.q.dtype]
        if self.mask is not None and self.mask.dtype == torch.float16:
            # An f32 score beside f16's lowest number keeps 8 bits of its fraction.
            tolerance *= 4
        assert self.error(self.run(context, kernel, **options)) <= tolerance


@pytest.fixture
def context():
    return hotplan.Context("cuda")


def padded_batch(kernel, dtype=torch.bfloat16):
    sizes = (3, 3001) if kernel == "decode" else (509, 709)
    return Call(dtype, 12, 16, 8, *sizes, 64)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_mask_with_structure(context, kernel, pattern):
    call = padded_batch(kernel)
    for unshown in UNSHOWN:
        call.set_mask(pattern, unshown)
        call.check(context, kernel)
    call.set_mask(pattern, "lowest", torch.float32, biased=True)
    call.check(context, kernel)
    # These can leave a query only keys with the lowest number, which it then weighs alike.
    call.set_lengths([len(call.key) * index // 11 for index in range(12)])
    call.causal = "bottom_right"
    call.set_mask(pattern, "lowest")
    call.check(context, kernel)


@pytest.mark.parametrize("unshown", UNSHOWN[:2])
def test_hidden_tiles_are_not_read(context, kernel, unshown):
    """0 times NaN is NaN, so a NaN in v shows that its key was multiplied."""
    call = padded_batch(kernel)
    keys = len(call.key)
    shown = (call.key < 30) | (call.key >= keys - 30)
    call.mask = shown if unshown == "false" else shown.float().log()
    call.v[:, :, 256 : keys - 256] = math.nan
    call.check(context, kernel)


def test_one_long_sequence_among_short_ones(context, kernel):
    call = Call(torch.float16, 20, 8, 2, 2 if kernel == "decode" else 40, 9000, 128)
    call.set_lengths([200, 0, 9000, 1, 4100, *range(100, 250, 10)])
    call.check(context, kernel)
    assert torch.equal(call.run(context, kernel), call.run(context, kernel))


def test_a_captured_call_follows_its_mask(context, kernel):
    call = padded_batch(kernel)
    call.set_mask("causal_left_padding", "false")
    captured = call.mask
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call.run(context, kernel)
    for pattern in ("nothing", "stripes", "right_padding"):
        call.set_mask(pattern, "false")
        captured.copy_(call.mask)
        graph.replay()
        assert call.error(result) <= TOLERANCES[torch.bfloat16]


def test_f32_is_rounded_to_tf32_only_on_request(context):
    call = Call(torch.float32, 2, 4, 4, 300, 300, 64)
    exact, rounded = (
        call.error(call.run(context, "flash", tf32=tf32)) for tf32 in (False, True)
    )
    assert exact <= TOLERANCES[torch.float32] < rounded <= TF32_TOLERANCE


def random_call(choose, kernel):
    def up_to(*limits):
        return choose.randint(1, choose.choice(limits))

    dtype = choose.choice(list(TOLERANCES)[: 2 if kernel == "hopper" else 3])
    depths = [32, 40, 64, 72, 80, 96, 128, 160, 192, 256, 320, 512, 576]
    if kernel != "hopper":
        depths += [1, 7, 20, 50, 100, 126]
    if kernel == "decode":
        depths = [depth for depth in depths if depth * dtype.itemsize <= 512]
    d_qk = choose.choice(depths)
    d_v = d_qk if choose.random() < 0.75 else choose.choice(depths)
    while True:
        batch, kv_heads, keys = (
            up_to(1, 3, 9, 40),
            up_to(1, 4, 8),
            up_to(70, 300, 1500, 9000),
        )
        heads = kv_heads * choose.choice([1, 1, 2, 3, 4, 8, 16])
        queries = up_to(1, 4, 16) if kernel == "decode" else up_to(20, 70, 300, 1200)
        if batch * heads * (queries * keys + (queries + keys) * max(d_qk, d_v)) < 1e8:
            break
    call = Call(dtype, batch, heads, kv_heads, queries, keys, d_qk, d_v)
    call.causal = choose.choice([None, None, "top_left", "bottom_right"])
    if call.causal and choose.random() < 0.3:
        call.window = up_to(50, 500)
    if choose.random() < 0.3:
        call.set_lengths([up_to(keys + 1, keys // 20 + 1) - 1 for _ in range(batch)])
    if choose.random() < 0.7:
        added = choose.choice([dtype, torch.float32])
        call.set_mask(
            choose.choice(list(PATTERNS)),
            choose.choice(UNSHOWN),
            added,
            choose.random() < 0.3,
        )
    return call


@pytest.mark.parametrize("seed", range(4))
def test_random_calls(context, kernel, seed):
    choose = random.Random(seed)
    for _ in range(60):
        call = random_call(choose, kernel)
        call.check(
            context,
            kernel,
            tf32=call.q.dtype == torch.float32 and choose.random() < 0.2,
            workspace_limit=choose.choice([None] * 8 + [0, 100_000]),
        )
