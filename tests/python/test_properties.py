"""Every op against NumPy, over random sizes, strides and types."""

import numpy as np
import reference
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16
from reference import assert_close, wide

import hotplan

CONTEXT = hotplan.Context()
UP_TO_F32 = st.sampled_from([np.float32, np.float16, bfloat16])
ANY_FLOAT = UP_TO_F32 | st.just(np.float64)
SIZES = st.sampled_from([3, 1, 2, 5, 8, 17, 40, 0])
BATCHES = st.lists(st.integers(1, 3), max_size=2)
SCALARS = st.sampled_from([1.0, -0.5, 2.25])


class Arrays:
    """Draws views in any order of dimensions, with gaps, reversals and offsets."""

    def __init__(self, data, types):
        self.draw = data.draw
        self.dtype = data.draw(types)
        self.numbers = np.random.default_rng(data.draw(st.integers(0, 2**32)))

    def output(self, shape, dtype=None):
        order = self.draw(st.permutations(range(len(shape))))
        steps = [self.draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in shape]
        start = self.draw(st.integers(0, 1))
        whole = [shape[dim] * abs(step) + start for dim, step in zip(order, steps)]
        base = np.full(whole, np.nan).astype(dtype or self.dtype)
        view = base[(*(slice(start, None) for _ in shape), ...)]
        view = view[(*(slice(None, None, step) for step in steps), ...)]
        return view.transpose(np.argsort(order).tolist())

    def filled(self, shape, dtype=None):
        view = self.output(shape, dtype)
        values = self.numbers.standard_normal(shape)
        view[...] = values > -0.5 if dtype is bool else values
        return view

    def input(self, shape, dtype=None):
        view = self.filled(shape, dtype)
        view.flags.writeable = self.draw(st.booleans())
        return view

    def maybe(self, shape, dtype=None):
        return self.input(shape, dtype) if self.draw(st.booleans()) else None

    def broadcast(self, shape):
        kept = shape[self.draw(st.integers(0, len(shape))) :]
        return [size if self.draw(st.booleans()) else 1 for size in kept]

    def check(self, op, expected, *arguments, **keywords):
        out = self.output(np.shape(expected)) if self.draw(st.booleans()) else None
        result = op(*arguments, **keywords, out=out)
        assert result.dtype == self.dtype
        assert_close(result, expected)
        if out is not None:
            assert result is out
            assert np.isnan(wide(out.base)).sum() == out.base.size - out.size

    def scaling(self, shape):
        c = self.maybe(self.broadcast(shape))
        beta = 0.0 if c is None else self.draw(SCALARS)
        return {"c": c, "alpha": self.draw(SCALARS), "beta": beta}


@given(
    st.data(),
    BATCHES,
    SIZES,
    SIZES,
    SIZES,
    st.sampled_from(list(reference.ACTIVATIONS)),
)
def test_gemm(data, batch, m, n, k, activation):
    arrays = Arrays(data, ANY_FLOAT)
    a = arrays.input([*arrays.broadcast(batch), m, k])
    b = arrays.input([*arrays.broadcast(batch), k, n])
    keywords = arrays.scaling([*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), m, n])
    keywords |= {"bias": arrays.maybe([n]), "activation": activation}
    arrays.check(CONTEXT.gemm, reference.gemm(a, b, **keywords), a, b, **keywords)


@given(st.data(), st.lists(st.sampled_from([2, 3, 1, 7, 0]), min_size=5, max_size=5))
def test_contract(data, extents):
    arrays = Arrays(data, ANY_FLOAT)
    extent = dict(zip("ijkBC", extents))
    left, right = (data.draw(st.text("ijkBC", max_size=4)) for _ in range(2))
    letters = data.draw(st.permutations(sorted(set(left + right))))
    kept = "".join(letters[: data.draw(st.integers(0, len(letters)))])
    a, b = (arrays.input([extent[letter] for letter in term]) for term in (left, right))
    keywords = arrays.scaling([extent[letter] for letter in kept])
    arguments = f"{left},{right}->{kept}", a, b
    expected = reference.contract(*arguments, **keywords)
    arrays.check(CONTEXT.contract, expected, *arguments, **keywords)


@given(st.data(), st.lists(SIZES, max_size=3), ANY_FLOAT, SCALARS)
def test_copy(data, shape, to, alpha):
    arrays = Arrays(data, ANY_FLOAT)
    x = arrays.input(shape)
    arrays.check(CONTEXT.copy, alpha * wide(x), x, alpha=alpha)
    assert_close(CONTEXT.copy(x, out=arrays.output(shape, to)), wide(x))


@given(st.data(), st.integers(1, 2), SIZES, SIZES, SIZES.filter(bool), SIZES)
def test_attention(data, batch, s_q, s_kv, d_qk, d_v):
    arrays = Arrays(data, UP_TO_F32)
    k_heads, v_heads = (data.draw(st.sampled_from([1, 2, 4])) for _ in range(2))
    q = arrays.input([batch, 4, s_q, d_qk])
    k = arrays.input([batch, k_heads, s_kv, d_qk])
    v = arrays.input([batch, v_heads, s_kv, d_v])
    causal = data.draw(st.sampled_from([None, "top_left", "bottom_right"]))
    mask_type = data.draw(st.sampled_from([bool, np.float32, None]))
    lengths = arrays.numbers.integers(0, s_kv + 1, batch, np.int32)
    keywords = {
        "scale": data.draw(st.sampled_from([None, 0.3])),
        "causal": causal,
        "window": causal and data.draw(st.sampled_from([None, 1, 4])),
        "mask": arrays.maybe(arrays.broadcast([batch, 4, s_q, s_kv]), mask_type),
        "kv_lengths": lengths if data.draw(st.booleans()) else None,
    }
    arrays.check(
        CONTEXT.attention, reference.attention(q, k, v, **keywords), q, k, v, **keywords
    )


@given(st.data(), st.lists(SIZES, max_size=2), SIZES.filter(bool), st.booleans())
def test_layer_and_rms_norm(data, rows, width, centred):
    arrays = Arrays(data, UP_TO_F32)
    x, residual = arrays.input([*rows, width]), arrays.maybe([*rows, width])
    total = (wide(x) + wide(residual)).astype(x.dtype)
    sum_out = None if residual is None else arrays.output(x.shape)
    vectors = [arrays.maybe([width]) for _ in range(1 + centred)]
    name = "layer_norm" if centred else "rms_norm"
    expected = getattr(reference, name)(total, *vectors, epsilon=0.1)
    keywords = {"epsilon": 0.1, "residual": residual, "sum_out": sum_out}
    arrays.check(getattr(CONTEXT, name), expected, x, *vectors, **keywords)
    if sum_out is not None:
        assert_close(sum_out, wide(total))


@given(st.data(), st.integers(2, 5), SIZES.filter(bool), BATCHES, st.booleans())
def test_batch_norm(data, batch, channels, spatial, training):
    arrays = Arrays(data, UP_TO_F32)
    x = arrays.input([batch, channels, *spatial])
    weight, bias = arrays.maybe([channels]), arrays.maybe([channels])
    running = [arrays.filled([channels], np.float32) for _ in range(2)]
    np.abs(running[1], out=running[1])
    mean, variance = after = [wide(statistic) for statistic in running]
    last = np.moveaxis(wide(x), 1, -1)
    if training:
        samples = last.reshape(-1, channels)
        after = (
            0.75 * mean + 0.25 * samples.mean(0),
            0.75 * variance + 0.25 * samples.var(0, ddof=1),
        )
        mean, variance = samples.mean(0), samples.var(0)
    normed = (last - mean) / np.sqrt(variance + 0.1) * wide(weight, 1) + wide(bias)
    keywords = {"training": training, "momentum": 0.25, "epsilon": 0.1}
    expected = np.moveaxis(normed, -1, 1)
    arrays.check(CONTEXT.batch_norm, expected, x, *running, weight, bias, **keywords)
    for statistic, value in zip(running, after):
        assert_close(statistic, value)
