import numpy as np
import pytest
import reference
from reference import assert_close, random

import hotplan

cupy = pytest.importorskip("cupy", exc_type=ImportError)
pytestmark = pytest.mark.gpu
A, B = random(33, 64), random(48, 64)


@pytest.fixture(scope="module")
def gpu():
    return hotplan.Context("cuda")


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "bfloat16"])
def test_views_go_in_and_cupy_arrays_come_out(gpu, name):
    dtype = pytest.importorskip("ml_dtypes").bfloat16 if name == "bfloat16" else name
    a, b = A.astype(dtype), B.astype(dtype)
    result = gpu.gemm(cupy.asarray(a)[::-2], cupy.asarray(b).T)
    assert isinstance(result, cupy.ndarray)
    assert_close(result, reference.gemm(a[::-2], b.T))
    assert gpu.gemm(cupy.asarray(a)[:0], cupy.asarray(b).T).shape == (0, 48)


@pytest.mark.parametrize("explicit", [False, True])
def test_calls_land_on_the_current_or_the_given_stream(gpu, explicit):
    x, out = cupy.asarray(A), cupy.asarray(np.full_like(A, np.nan))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        gpu.rms_norm(x, out=out, stream=stream if explicit else None)
        graph = stream.end_capture()
        cupy.cuda.Device().synchronize()
        assert np.isnan(out.get()).all()
        graph.launch()
        assert_close(out, reference.rms_norm(A))


def test_a_program_runs_on_a_callers_workspace(gpu):
    graph = hotplan.Graph().size("s", 1, 64).input("x", "f32", ["s", 64])
    graph.virtual_tensor("t", "f32", ["s", 64]).output("y", "f32", ["s", 64])
    program = gpu.compile(
        graph.add("rms_norm", x="x", out="t").add("copy", x="t", out="y")
    )
    y = cupy.asarray(np.full_like(A, np.nan))
    workspace = cupy.empty(program.workspace_size, "uint8")
    program.run({"x": cupy.asarray(A), "y": y}, workspace=workspace)
    assert_close(y, reference.rms_norm(A))


def test_mixed_devices_are_named(gpu, context):
    with pytest.raises(hotplan.Error, match="b is on cpu but the context is on cuda:0"):
        gpu.gemm(cupy.asarray(A), B.T)
    with pytest.raises(hotplan.Error, match="b is on cuda:0 but the context is on cpu"):
        context.gemm(A, cupy.asarray(B).T)
