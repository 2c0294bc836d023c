"""How the ops' methods, which derive from their schemas, take their arguments."""

import numpy as np
import pytest

X = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("gemm: b is required", lambda c: c.gemm(X)),
        ("contract: spec is required", lambda c: c.contract(a=X, b=X)),
        ("gemm: a is given twice", lambda c: c.gemm(X, X, a=X)),
        (
            "gemm: the call has 3 positional arguments, but only 2",
            lambda c: c.gemm(X, X, X),
        ),
        ("copy: alpha must be a number, not NoneType", lambda c: c.copy(X, alpha=None)),
        (
            "copy: beta is neither an argument nor a call option",
            lambda c: c.copy(X, beta=1),
        ),
        (
            "attention: causal must be a str, not bool: one of none, top_left, bottom_right",
            lambda c: c.attention(X, X, X, causal=True),
        ),
    ],
)
def test_a_call_that_does_not_fit_the_signature_says_how(context, message, call):
    with pytest.raises(TypeError, match=f"^{message}"):
        call(context)


def test_every_argument_goes_by_name_too_and_the_callers_dictionary_stays(context):
    arguments = {"b": 3 * X, "spec": "ij,jk->i", "a": X, "alpha": 2, "tag": 1}
    assert context.contract(**arguments).tolist() == [24, 24]
    assert list(arguments) == ["b", "spec", "a", "alpha", "tag"]
