"""The installed module, on the library of tests/new_op, which has one more op."""

import os
from pathlib import Path

import pytest
from child import run_python


@pytest.fixture
def with_scan(monkeypatch):
    if "HOTPLAN_BUILD_DIR" not in os.environ:
        pytest.skip("it needs the build tree that make test-python names")
    folder = Path(os.environ["HOTPLAN_BUILD_DIR"]).resolve() / "tests/new_op"
    monkeypatch.setenv("LD_PRELOAD", str(folder / "libhotplan.so.1"))
    monkeypatch.setenv("HOTPLAN_PROVIDER_PATH", str(folder / "current.so"))
    return lambda code: run_python("import hotplan", code).split("\n")


def test_it_gets_a_method_with_a_signature(with_scan):
    signature, _, summary = with_scan("print(hotplan.Context.scan.__doc__)")
    assert signature.startswith("scan(self, x: _Array, x2: _Array | None = None, *, x3")
    assert "mode: Literal['plain', 'negated', 'absolute'] | None = None" in signature
    assert "hint: int | None = None, cap: float | None = None" in signature
    assert signature.endswith("-> tuple[_Array, _Array]")
    assert summary == "A capped sum, and its running total"


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_its_outputs_are_made_in_their_own_sizes_and_types(with_scan, library):
    code = f"""
        import {library} as arrays
        x = arrays.asarray([1, -2, 3], dtype=arrays.float32)
        for options in dict(x13=x), dict(mode="absolute", cap=2.5):
            out, offsets = hotplan.Context().scan(x, **options)
            print(out.tolist(), offsets.tolist(), offsets.dtype == arrays.float64)
    """
    assert with_scan(code) == [
        "[2.0, -4.0, 6.0] [0.0, 2.0, -2.0, 4.0] True",
        "[1.0, 2.0, 2.5] [0.0, 1.0, 3.0, 5.5] True",
    ]
