import pickle

import numpy as np
import pytest
import reference
from reference import assert_close, random

import hotplan

W = random(16, 24)


@pytest.fixture
def graph():
    return (
        hotplan.Graph()
        .size("s", 1, 40)
        .scalar("epsilon", default=0.5)
        .scalar("gain")
        .input("x", "f32", ["s", 16])
        .input("w", "f32", [16, 24])
        .virtual_tensor("normed", "f32", ["s", 16])
        .output("y", "f32", ["s", 24])
        .output("last", "f32", [24])
        .view("last_row", "y", [24], offset="24*s-24")
        .add("rms_norm", x="x", epsilon="epsilon", out="normed")
        .add("gemm", a="normed", b="w", alpha="gain", activation="silu", out="y")
        .add("copy", x="last_row", alpha=-2, out="last")
    )


def arrays(rows):
    y, last = (np.full(shape, np.nan, np.float32) for shape in [(rows, 24), 24])
    return {"x": random(rows, 16), "w": W, "y": y, "last": last}


def run_and_check(program, rows, **scalars):
    values = arrays(rows)
    program.run(scalars | values)
    normed = reference.rms_norm(values["x"], epsilon=scalars.get("epsilon", 0.5))
    expected = reference.gemm(normed, W, alpha=scalars["gain"], activation="silu")
    assert_close(values["y"], expected)
    assert_close(values["last"], -2 * expected[-1])


def test_a_program_runs_at_every_size_without_building(context, graph):
    program = context.compile(graph)
    builds = context.stats()["builds"]
    for rows in range(1, 41):
        run_and_check(program, rows, gain=rows, s=rows)
    run_and_check(program, 7, gain=np.float32(0.5), epsilon=2.0, s=np.int64(7))
    assert context.stats()["builds"] == builds
    assert program.workspace_size >= 40 * 16 * 4
    assert (
        hotplan.Context().load(program.serialize())["loaded"] >= program.plan_count > 0
    )


def test_a_graph_survives_a_file_json_and_pickle(graph, tmp_path):
    graph.set_range("s", 2, 9).save(tmp_path / "graph.json")
    for copy in (
        hotplan.Graph.load(tmp_path / "graph.json"),
        hotplan.Graph.from_json(graph.to_json()),
        pickle.loads(pickle.dumps(graph)),
    ):
        assert (copy.sizes, copy.op_names) == (
            {"s": (2, 9)},
            ["rms_norm", "gemm", "copy"],
        )
        run_and_check(hotplan.Context().compile(copy), 5, gain=1.5)


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("gain", arrays(3)),
        ("41", arrays(41) | {"gain": 1}),
        ("stranger", arrays(3) | {"gain": 1, "stranger": 1}),
        ("run: w must be an array", arrays(3) | {"gain": 1, "w": "w"}),
        ("values must be a mapping", [W]),
        ("each key of values must be a str", {0: W}),
    ],
)
def test_bad_values_are_named(context, graph, message, values):
    with pytest.raises((TypeError, hotplan.Error), match=message):
        context.compile(graph).run(values)


@pytest.mark.parametrize(
    ("message", "change"),
    [
        ("dtype is 'float32', not one of f32", lambda g: g.input("z", "float32", [1])),
        (
            "sizes must be a list or a tuple, not str",
            lambda g: g.input("z", "f32", "s"),
        ),
        (
            "each of sizes must be an int or an expression",
            lambda g: g.input("z", "f32", [1.5]),
        ),
        (
            "constant and default exclude",
            lambda g: g.scalar("z", default=1, constant=1),
        ),
        ("x must be a name or a number", lambda g: g.add("copy", x=[], out="y")),
        ("nowhere", lambda g: g.add("copy", x="nowhere", out="y")),
        (
            "graph must be a hotplan.Graph",
            lambda g: hotplan.Context().compile(g.to_json()),
        ),
    ],
)
def test_a_bad_declaration_is_named(graph, message, change):
    with pytest.raises((TypeError, hotplan.Error), match=message):
        change(graph)


def vectors(dtype):
    return hotplan.Graph().input("x", dtype, [2, 3]).output("y", dtype, [2])


def test_only_a_complex_op_takes_a_named_imaginary_part(context):
    arguments = {"spec": "ij->i", "x": "x", "out": "y", "alpha_imag": "part"}
    with pytest.raises(
        hotplan.Error, match="alpha_imag is an imaginary part, but y is f32"
    ):
        vectors("f32").scalar("part", "f32").add("reduce", **arguments)
    graph = vectors("c64").scalar("part", "f32").add("reduce", **arguments)
    x, y = np.arange(6).reshape(2, 3).astype("F"), np.full(2, np.nan, "F")
    context.compile(graph).run({"x": x, "y": y, "part": 2.0})
    np.testing.assert_array_equal(y, (1 + 2j) * x.sum(1))


@pytest.mark.parametrize("keyword", ["op", "reduction"])
def test_a_reduction_is_chosen_by_either_keyword(context, keyword):
    graph = vectors("f32").add(
        "reduce", spec="ij->i", x="x", out="y", **{keyword: "max"}
    )
    x, y = np.arange(6, dtype="f").reshape(2, 3), np.full(2, np.nan, "f")
    context.compile(graph).run({"x": x, "y": y})
    np.testing.assert_array_equal(y, x.max(1))
