"""A program written against release 1.0. It passes every argument by position where it can, and by name."""

import pickle

import numpy as np
import pytest

import hotplan

A = np.float32([[1, 2, 3], [4, 5, 6]])
B = np.float32([[1, -1], [0, 2], [-2, 1]])
PRODUCT = np.float32([[-5, 6], [-8, 12]])
X = np.float32([[1, 2], [3, 4]])
WEIGHT, BIAS = np.float32([2, 3]), np.float32([20, -20])
LINE = "gemm m=2 n=2 k=3"
OPTIONS = dict(
    stream=None,
    workspace=np.empty(1 << 16, np.uint8),
    workspace_limit=1 << 20,
    tag=3,
    cache=True,
    tuning="off",
    candidates=2,
    tf32=True,
    use="cpu",
)


def check(method, positional, keywords, expected):
    """Calls it once with `positional` by position, and once with everything by name."""
    np.testing.assert_allclose(
        method(*positional.values(), **keywords), expected, atol=1e-4
    )
    out = np.full(np.shape(expected), np.nan, np.float32)
    assert method(**positional, **keywords, out=out, **OPTIONS) is out
    np.testing.assert_allclose(out, expected, atol=1e-4)


def test_products_and_copies():
    context = hotplan.Context()
    epilogue = dict(c=X, bias=BIAS, activation="relu", alpha=2.0, beta=3.0)
    check(context.gemm, dict(a=A, b=B), epilogue, [[13, 0], [13, 16]])
    for activation in None, "none", "gelu_tanh", "gelu", "silu":
        assert context.gemm(A, B, activation=activation)[1, 1] == pytest.approx(
            12, 1e-4
        )
    check(
        context.contract,
        dict(spec="mk,kn->nm", a=A, b=B),
        dict(c=X, alpha=2.0, beta=1.0),
        2 * PRODUCT.T + X,
    )
    check(context.copy, dict(x=A.T), dict(alpha=-2.0), -2 * A.T)


def test_attention():
    attention = hotplan.Context().attention
    qkv = dict(q=X[None, None], k=B[None, None], v=A.reshape(1, 1, 3, 2))
    banded = dict(scale=0.0, causal="bottom_right", window=2)
    check(attention, qkv, banded, [[[[2, 3], [4, 5]]]])
    check(attention, qkv, dict(scale=0, causal="top_left"), [[[[1, 2], [2, 3]]]])
    mask = np.array([[True, False, True], [True, True, True]])
    hidden = dict(scale=0.0, causal="none", mask=mask, kv_lengths=np.int32([2]))
    check(attention, qkv, hidden, [[[[1, 2], [2, 3]]]])


def test_norms():
    context = hotplan.Context()
    total = np.full_like(X, np.nan)
    added = dict(residual=X, sum_out=total)
    affine = dict(weight=WEIGHT, bias=BIAS)
    check(
        context.layer_norm,
        dict(x=X, **affine),
        dict(epsilon=3.0, **added),
        [[19, -18.5]] * 2,
    )
    rms = 2 * X * WEIGHT / np.sqrt([[16], [56]])
    check(context.rms_norm, dict(x=X, weight=WEIGHT), dict(epsilon=6.0, **added), rms)
    np.testing.assert_array_equal(total, 2 * X)

    mean = np.float32([0, 1])
    operands = dict(x=X, running_mean=mean, running_var=np.float32([1, 6]), **affine)
    check(context.batch_norm, operands, dict(epsilon=3.0), [[21, -19], [23, -17]])
    training = dict(training=True, momentum=0.5, epsilon=3.0)
    check(context.batch_norm, operands, training, [[19, -21.5], [21, -18.5]])
    np.testing.assert_allclose(mean, [1.5, 2.5])


def test_contexts_and_their_plans(tmp_path):
    path = tmp_path / "plans"
    context = hotplan.Context(
        device="cpu",
        capacity=8,
        plan_file=path,
        tuning="incremental",
        deterministic=False,
        candidates=2,
        providers=[],
        prepare_budget=64,
        refine_after=0.05,
        tuning_scratch=None,
    )
    assert (context.device, context.capacity) == ("cpu", 8)
    prepared = context.prepare(line=LINE, **OPTIONS)
    assert isinstance(prepared, hotplan.Prepared) and prepared.plan_count > 0
    assert prepared.workspace_size == 0
    context.wait()
    assert context.save(path=path) is None and context.save(str(path)) is None

    other = hotplan.Context("cpu", None, None, "off", False)
    for source in path, context.save(), context.save(None), prepared.serialize():
        loaded = other.load(source)
        assert loaded["loaded"] > 0 and loaded["foreign"] == loaded["damaged"] == 0
    assert other.load(path=path)["loaded"] > 0 and other.capacity is None
    other.resize(4)
    other.resize(n=2)
    other.clear()
    other.freeze()
    np.testing.assert_array_equal(other.gemm(A, B), PRODUCT)
    assert (other.capacity, other.stats()["misses"]) == (2, 1)


def test_reports():
    context = hotplan.Context()
    assert set(context.stats()) >= set(
        "hits covered misses builds queries envelope_rejects refinements trials evictions entries "
        "pinned failed_builds workspace_bytes wrong_candidates restored stale_decisions".split()
    )
    for candidates in context.explain(LINE), context.explain(line=LINE, **OPTIONS):
        (current,) = (one for one in candidates if one["current"])
        assert (current["provider"], current["grade"]) == ("cpu", "preferred")
        assert set(current) >= set("name refusal reach seconds remark estimate".split())
    for providers in context.providers(), hotplan.providers():
        (cpu,) = (one for one in providers if one["name"] == "cpu")
        assert "gemm" in cpu["ops"]
        assert set(cpu) >= set("path device_kind version abi_version skipped".split())
    assert hotplan.devices()[-1] == "cpu" and hotplan.__version__.startswith("1.")


def test_errors():
    with pytest.raises(RuntimeError) as caught:
        hotplan.Context().prepare("gemm m=")
    assert (type(caught.value), caught.value.code) == (hotplan.Error, "syntax")
    assert hotplan.Error("text").code == "invalid_argument"
    assert hotplan.Error(message="text", code="forked").code == "forked"
    with pytest.raises(TypeError):
        hotplan.Context().gemm(A, "b")


def graph_by_position():
    return (
        hotplan.Graph()
        .size("m", 1, 2)
        .set_range("m", 1, 4)
        .scalar("alpha", "f32", default=1.0)
        .scalar("one", constant=1.0)
        .input("x", "f32", ["m", 3], None)
        .input("w", "f32", [3, 2], [2, 1])
        .virtual_tensor("flat", "f32", ["2*m"], [1])
        .view("product", "flat", ["m", 2], None, 0)
        .output("y", "f32", ["m", 2], None)
        .add("gemm", a="x", b="w", c=None, alpha="one", beta=0.0, out="product")
        .add("copy", x="product", alpha="alpha", out="y")
    )


def graph_by_name():
    return (
        hotplan.Graph()
        .size(name="m", least=1, most=2)
        .set_range(name="m", least=1, most=4)
        .scalar(name="alpha", dtype="f32", default=1.0, constant=None)
        .scalar(name="one", constant=1.0)
        .input(name="x", dtype="f32", sizes=["m", 3])
        .input(name="w", dtype="f32", sizes=[3, 2], strides=[2, 1])
        .virtual_tensor(name="flat", dtype="f32", sizes=["2*m"], strides=[1])
        .view(name="product", of="flat", sizes=["m", 2], strides=None, offset=0)
        .output(name="y", dtype="f32", sizes=["m", 2], strides=None)
        .add(op="gemm", a="x", b="w", alpha="one", beta=0.0, out="product")
        .add(op="copy", x="product", alpha="alpha", out="y")
    )


def test_graphs_and_programs(tmp_path):
    graph = graph_by_position()
    graph.save(tmp_path / "first")
    graph_by_name().save(path=tmp_path / "second")
    for same in (
        hotplan.Graph.load(tmp_path / "first"),
        hotplan.Graph.load(path=tmp_path / "second"),
        hotplan.Graph.from_json(graph.to_json()),
        hotplan.Graph.from_json(text=graph.to_json()),
        pickle.loads(pickle.dumps(graph)),
    ):
        assert same.to_json() == graph.to_json()
    assert (graph.sizes, graph.op_names) == ({"m": (1, 4)}, ["gemm", "copy"])

    context = hotplan.Context()
    program = context.compile(graph)
    assert isinstance(program, hotplan.Program) and program.plan_count > 0
    assert program.workspace_size >= 32 and program.serialize()
    y = np.full_like(X, np.nan)
    program.run({"x": A, "w": B, "y": y})
    np.testing.assert_array_equal(y, PRODUCT)
    program = context.compile(graph=graph, **OPTIONS)
    program.run(values={"x": A, "w": B, "y": y, "m": 2, "alpha": -1.0}, **OPTIONS)
    np.testing.assert_array_equal(y, -PRODUCT)


@pytest.mark.filterwarnings("error")
def test_the_drop_ins():
    torch = pytest.importorskip("torch")
    import hotplan.torch as ours

    stock = torch.nn.functional
    x, weight, bias = map(torch.from_numpy, (X, WEIGHT, BIAS))
    heads = x.expand(1, 2, 2, 2)
    before = ours.get_context("cpu")
    context = hotplan.Context()
    ours.set_context(context=context)
    assert ours.get_context(device=torch.device("cpu")) is context
    qkv = dict(query=heads, key=heads[:, :1], value=heads[:, :1])
    normed = dict(input=x, normalized_shape=[2], weight=weight)
    for name, positional, keywords in (
        ("linear", dict(input=x, weight=x, bias=bias), {}),
        ("layer_norm", dict(**normed, bias=bias, eps=0.5), {}),
        ("rms_norm", dict(**normed, eps=0.5), {}),
        (
            "scaled_dot_product_attention",
            dict(**qkv, attn_mask=None, dropout_p=0.0, is_causal=True),
            dict(scale=0.1, enable_gqa=True),
        ),
    ):
        function, expected = (
            getattr(ours, name),
            getattr(stock, name)(**positional, **keywords),
        )
        torch.testing.assert_close(function(*positional.values(), **keywords), expected)
        torch.testing.assert_close(function(**positional, **keywords), expected)
    torch.testing.assert_close(ours.einsum("ik,kj->ij", x, x), x @ x)
    torch.testing.assert_close(torch.ops.hotplan.linear(x, x, None), x @ x.T)
    assert sum(context.stats()[path] for path in ("hits", "covered", "misses")) == 10
    assert issubclass(ours.FallbackWarning, UserWarning)
    ours.set_context(before)
