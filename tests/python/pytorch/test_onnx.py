"""A model that uses the drop-ins exports as one of standard ONNX nodes."""

import io
import warnings

import block
import pytest
import torch
import transformers
from reference import assert_close

import hotplan.torch
from hotplan.flash_attn import flash_attn_func

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture
def device():
    return "cpu"


def exported(model, example):
    """As a function of NumPy arrays, for any length."""
    lengths = [{1: torch.export.Dim.DYNAMIC}]
    program = torch.onnx.export(
        model.eval(), (example,), dynamic_shapes=lengths, verbose=False
    )
    proto = program.model_proto
    assert {node.domain for node in proto.graph.node} == {""}
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return lambda x: session.run(None, {proto.graph.input[0].name: x.numpy()})[0]


@torch.no_grad()
def test_every_drop_in_exports(tensor, calls):
    weight = tensor(16, 16) / 4

    class Block(torch.nn.Module):
        def forward(self, x):
            return block.run(x, weight)

    run = exported(Block(), tensor(2, 5, 16))
    x = tensor(2, 9, 16)
    assert_close(run(x), block.expected(x, weight))
    Block()(x)
    assert calls() == block.CALLS


def exported_by_tracing(model, example):
    file = io.BytesIO()
    lengths = {"input_names": ["x"], "dynamic_axes": {"x": [1]}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model.eval(), (example,), file, dynamo=False, **lengths)
    session = onnxruntime.InferenceSession(file.getvalue())
    return lambda x: session.run(None, {"x": x.numpy()})[0]


needs_jit = pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="it is gone")


@pytest.mark.parametrize("family", ["llama", "gemma2"])
@pytest.mark.parametrize(
    "export", [exported, pytest.param(exported_by_tracing, marks=needs_jit)]
)
@torch.no_grad()
def test_a_patched_model_of_transformers_exports(export, family):
    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            config = transformers.AutoConfig.for_model(
                family,
                vocab_size=16,
                hidden_size=32,
                intermediate_size=24,
                num_hidden_layers=1,
                num_attention_heads=4,
                num_key_value_heads=2,
                head_dim=8,
            )
            self.inner = transformers.AutoModelForCausalLM.from_config(config)

        def forward(self, tokens):
            # Without a mask transformers calls diff(), which the older exporter lacks.
            mask = torch.ones_like(tokens) if export is exported_by_tracing else None
            return self.inner(tokens, attention_mask=mask, use_cache=False).logits

    torch.manual_seed(0)
    model, tokens = Logits().eval(), torch.randint(16, (2, 9))
    expected = model(tokens)
    if family == "gemma2":  # It starts as "eager", which patch() leaves alone.
        model.inner.set_attn_implementation("hotplan")
    hotplan.torch.patch(model.inner)
    assert model.inner.config._attn_implementation == "hotplan"
    run = export(model, torch.randint(16, (2, 5)))
    torch.testing.assert_close(torch.from_numpy(run(tokens)), expected)


@needs_jit
@pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning"
)
def test_a_call_that_a_trace_would_miss_says_so(tensor):
    x = tensor(1, 5, 2, 8)
    for call in (
        lambda q: flash_attn_func(q, q, q),
        lambda q: hotplan.einsum("bshd,bthd->bst", q, q),
        hotplan.transpose,
    ):
        with pytest.raises(hotplan.Error, match="trace cannot record"):
            torch.jit.trace(call, x, check_trace=False)
    context = hotplan.Context()
    with pytest.warns(RuntimeWarning, match="the trace will be wrong"):
        torch.jit.trace(lambda q: context.rms_norm(q), x, check_trace=False)
