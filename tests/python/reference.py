"""The ops by their definitions, in NumPy and f64."""

import math

import numpy as np

# Of a result's magnitude: a few roundings to the type.
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 3e-3, "bfloat16": 2e-2}
ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf, otypes="d")(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x
    * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    / 2,
}


def wide(array, absent=0.0):
    """From NumPy, PyTorch or CuPy."""
    if array is None:
        return absent
    if hasattr(array, "detach"):
        array = array.detach().cpu().double()
    elif hasattr(array, "get"):
        array = array.get()
    return np.asarray(array).astype(np.float64)


def random(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def assert_close(actual, expected):
    tolerance = TOLERANCES[str(actual.dtype).removeprefix("torch.")]
    assert tuple(actual.shape) == np.shape(expected)
    assert np.isfinite(expected).all()
    scale = max(np.abs(expected).max(initial=0), 1e-2)
    np.testing.assert_allclose(wide(actual), expected, rtol=0, atol=tolerance * scale)


def gemm(a, b, c=None, bias=None, activation=None, alpha=1.0, beta=0.0):
    return ACTIVATIONS[activation](
        alpha * wide(a) @ wide(b) + beta * wide(c) + wide(bias)
    )


def contract(spec, a, b, c=None, alpha=1.0, beta=0.0):
    return alpha * np.einsum(spec, wide(a), wide(b)) + beta * wide(c)


def attention(
    q, k, v, scale=None, causal=None, window=None, mask=None, kv_lengths=None
):
    q, k, v = wide(q), wide(k), wide(v)
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    if mask is not None:
        boolean = "bool" in str(mask.dtype)
        scores = scores + (np.where(wide(mask), 0, -np.inf) if boolean else wide(mask))

    query, key = np.arange(q.shape[2])[:, None], np.arange(k.shape[2])
    lengths = np.reshape(wide(kv_lengths, k.shape[2]), (-1, 1, 1, 1))
    seen = key < lengths
    if causal:
        last = query + (lengths - q.shape[2] if causal == "bottom_right" else 0)
        seen = seen & (key <= last) & (key > last - (window or np.inf))
    scores = np.where(seen, scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True, initial=-1e300))
    return weights @ v / np.maximum(weights.sum(axis=3, keepdims=True), 1e-300)


def rms_norm(x, weight=None, epsilon=1e-5, axes=-1):
    x = wide(x)
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + epsilon) * wide(weight, 1)


def layer_norm(x, weight=None, bias=None, epsilon=1e-5, axes=-1):
    x = wide(x)
    return rms_norm(x - x.mean(axes, keepdims=True), weight, epsilon, axes) + wide(bias)
