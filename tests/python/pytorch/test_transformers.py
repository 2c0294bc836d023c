"""Small models with random weights, against transformers' own eager attention."""

import ast
import copy
import inspect
import types
from pathlib import Path

import pytest
import torch
import transformers
from child import run_python
from reference import wide
from torch._subclasses.fake_tensor import FakeTensorMode
from transformers.models.gemma2.modeling_gemma2 import (
    eager_attention_forward as gemma2_attention,
)

import hotplan
import hotplan.torch
from hotplan.torch._functional import attention_by_position
from hotplan.torch._transformers import _UNSUPPORTED
from hotplan.torch._transformers_masks import ImplicitMask

ATTENTION = transformers.AttentionInterface()["hotplan"]
SMALL = {
    "vocab_size": 100,
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
# Weights large enough for attention to be far from uniform.
DECODER = SMALL | {
    "intermediate_size": 64,
    "num_key_value_heads": 2,
    "initializer_range": 0.1,
}
TOKENS = torch.randint(3, 100, (3, 21), generator=torch.Generator().manual_seed(0))
LEFT_PADDED = (torch.arange(21) >= torch.tensor([[0], [4], [18]])).long()


def pair(kind, config, device, dtype=torch.float32):
    """The same weights with hotplan on the device, and as the reference on the CPU."""
    torch.manual_seed(0)
    ours = kind.from_config(
        copy.deepcopy(config), attn_implementation="hotplan", dtype=dtype
    )
    stock = kind.from_config(config, attn_implementation="eager", dtype=torch.float32)
    stock.load_state_dict(ours.state_dict())
    return ours.to(device).eval(), stock.eval()


def relative_error(actual, expected, mask):
    actual, expected = (wide(x)[mask.bool().numpy()] for x in (actual, expected))
    return abs(actual - expected).max() / abs(expected).max()


@torch.no_grad()
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 5e-2)]
)
@pytest.mark.parametrize(
    "mask", [LEFT_PADDED, torch.ones_like(TOKENS)], ids=["padded", "full"]
)
def test_llama_gives_the_same_logits(device, calls, dtype, tolerance, mask):
    config = transformers.LlamaConfig(**DECODER)
    ours, stock = pair(transformers.AutoModelForCausalLM, config, device, dtype)
    cache, pieces = transformers.DynamicCache(config=config), []
    for start, end in (0, 17), (17, 20), (20, 21):
        # By position, since releases differ in the cache's name.
        step = ours(
            TOKENS[:, start:end].to(device), mask[:, :end].to(device), None, cache
        )
        pieces.append(step.logits)
    assert (
        relative_error(torch.cat(pieces, 1), stock(TOKENS, mask).logits, mask)
        < tolerance
    )
    assert calls() == 3 * config.num_hidden_layers


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_sliding_window_gives_the_same_greedy_tokens(device, cache, rows):
    config = transformers.MistralConfig(**DECODER, sliding_window=24, eos_token_id=None)
    ours, stock = pair(transformers.AutoModelForCausalLM, config, device)
    tokens = [
        model.generate(
            TOKENS[:rows].to(model.device),
            attention_mask=LEFT_PADDED[:rows].to(model.device),
            max_new_tokens=8,
            pad_token_id=0,
            cache_implementation=cache,
            disable_compile=True,
        ).tolist()
        for model in (ours, stock)
    ]
    assert tokens[0] == tokens[1]


@torch.no_grad()
def test_t5_adds_its_position_bias_and_attends_across(device, calls):
    config = transformers.T5Config(
        vocab_size=100, d_model=32, d_kv=8, d_ff=32, num_layers=1
    )
    ours, stock = pair(transformers.AutoModel, config, device)
    actual, expected = (
        model(*(x.to(model.device) for x in (TOKENS, LEFT_PADDED, TOKENS[:, :5])))[0]
        for model in (ours, stock)
    )
    assert relative_error(actual, expected, torch.ones(3, 5)) < 1e-4
    assert calls() == 3


@pytest.mark.parametrize("mask", [LEFT_PADDED, None], ids=["padded", "full"])
@pytest.mark.parametrize("checkpoints", [False, True])
def test_training_goes_to_pytorch(mask, checkpoints):
    models = pair(transformers.AutoModel, transformers.LlamaConfig(**DECODER), "cpu")
    with pytest.warns(hotplan.torch.FallbackWarning, match="gradients"):
        for model in models:
            if checkpoints:
                model.train().gradient_checkpointing_enable()
            model(TOKENS, mask)[0][:, -1, 0].sum().backward()
    ours, stock = (model.layers[0].self_attn.q_proj.weight.grad for model in models)
    torch.testing.assert_close(ours, stock, rtol=1e-3, atol=1e-4)


@torch.no_grad()
def test_a_model_runs_on_fake_tensors():
    ours, _ = pair(transformers.AutoModel, transformers.LlamaConfig(**DECODER), "cpu")
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        assert ours(mode.from_tensor(TOKENS))[0].shape == (3, 21, 128)


@torch.no_grad()
@pytest.mark.slow
def test_a_model_compiles_into_one_graph(device, calls):
    ours, stock = pair(
        transformers.AutoModel, transformers.LlamaConfig(**DECODER), device
    )
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True)
    actual = compiled(TOKENS.to(device), LEFT_PADDED.to(device))[0]
    assert relative_error(actual, stock(TOKENS, LEFT_PADDED)[0], LEFT_PADDED) < 1e-4
    assert calls() == 2


@pytest.mark.parametrize("name", ["bloom", "gpt_neox_japanese", "deepseek_v4"])
def test_a_model_that_would_be_wrong_is_refused(name):
    config = transformers.AutoConfig.for_model(name, **SMALL)
    with pytest.raises(
        ValueError, match='does not support attn_implementation="hotplan"'
    ):
        transformers.AutoModel.from_config(config, attn_implementation="hotplan")


@pytest.mark.parametrize("name", ["indices", "block_indices", "sinks"])
def test_a_sparse_selection_or_a_sink_for_each_query_is_not_ignored(name):
    x = torch.ones(1, 1, 2, 8)
    with pytest.raises(hotplan.Error, match=f"needs '{name}'"):
        ATTENTION(torch.nn.Module(), x, x, x, None, **{name: torch.zeros(1)})


@pytest.mark.slow
def test_every_keyword_that_a_model_passes_is_accounted_for():
    # The mask holds the window and the sequences' bounds, and the rest only steers flash attention.
    harmless = {"sliding_window", "position_ids", "deterministic", "output_attentions"}
    harmless |= {
        f"{name}_{side}" for name in ("cu_seq_lens", "max_length") for side in "qk"
    }
    passed = {
        keyword.arg
        for path in Path(transformers.__file__).parent.glob("models/*/modeling_*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "attention_interface"
        for keyword in node.keywords
        if keyword.arg
    }
    assert "scaling" in passed
    assert passed <= {
        *harmless,
        *_UNSUPPORTED,
        *inspect.signature(ATTENTION).parameters,
    }


@pytest.mark.parametrize("kind", ["none", "boolean", "additive"])
def test_a_soft_cap_is_applied(tensor, kind):
    q, k, v = 3 * tensor(2, 4, 5, 8), tensor(2, 2, 5, 8), tensor(2, 2, 5, 8)
    shown = torch.ones(1, 1, 5, 5, dtype=torch.bool, device=q.device).tril()
    added = torch.where(shown, 0, -torch.inf)
    mask = {"none": None, "boolean": shown, "additive": added}[kind]
    layer = types.SimpleNamespace(num_key_value_groups=2, training=False)
    actual, _ = ATTENTION(layer, q, k, v, mask, scaling=0.4, softcap=1.5)
    expected, _ = gemma2_attention(layer, q, k, v, added, scaling=0.4, softcap=1.5)
    torch.testing.assert_close(actual, expected)


def test_the_result_is_not_copied_whatever_the_querys_layout(tensor):
    q = tensor(2, 4, 5, 8)
    result, _ = ATTENTION(torch.nn.Module(), q, q, q, None)
    assert result.is_contiguous() and result._is_view()
    expected = torch.nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True)
    torch.testing.assert_close(result, expected.transpose(1, 2))


def test_one_set_of_queries_serves_a_batch(tensor):
    q, k = tensor(1, 4, 5, 8), tensor(3, 4, 7, 8)
    result, _ = ATTENTION(torch.nn.Module(), q, k, k, None, is_causal=False)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, k)
    torch.testing.assert_close(result, expected.transpose(1, 2))


@pytest.fixture
def masks(monkeypatch):
    """The mask and the causal flag of each call that reaches the kernels."""
    seen, direct = [], attention_by_position.direct

    def spy(*arguments):
        seen.append(arguments[4:6])
        return direct(*arguments)

    monkeypatch.setattr(attention_by_position, "direct", spy)
    return seen


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_a_prompt_without_padding_needs_no_mask(masks, cache):
    config = transformers.LlamaConfig(**DECODER)
    ours, _ = pair(transformers.AutoModelForCausalLM, config, "cpu")
    ours.generate(
        TOKENS,
        attention_mask=torch.ones_like(TOKENS),
        max_new_tokens=2,
        cache_implementation=cache,
        disable_compile=True,
    )
    assert masks[:2] == [(None, True)] * 2


@torch.no_grad()
def test_an_encoders_mask_is_one_row_or_none(masks):
    config = transformers.BertConfig(**SMALL, intermediate_size=64)
    ours, _ = pair(transformers.AutoModel, config, "cpu")
    ours(TOKENS, torch.ones_like(TOKENS))
    assert masks == [(None, False)] * 2
    ours(TOKENS, LEFT_PADDED)
    mask, _ = masks[-1]
    assert mask.shape == (3, 1, 21, 21) and mask.stride(2) == 0


def test_an_implicit_mask_acts_as_its_elements(masks):
    mask = ImplicitMask.make((2, 1, 3, 5), "cpu", causal=True)
    assert (mask.shape, mask.dtype, mask.dim()) == ((2, 1, 3, 5), torch.bool, 4)
    moved = mask.to("meta")
    assert (type(moved), moved.device.type, moved.causal) == (
        ImplicitMask,
        "meta",
        True,
    )
    assert mask.elements is None and moved.elements is None

    expected = torch.ones(2, 1, 3, 5, dtype=torch.bool).tril()
    assert torch.equal(mask.to(torch.float32), expected.float())
    assert torch.equal(torch.cat([mask, mask]), torch.cat([expected, expected]))
    mask[0, 0, 2, 0] = expected[0, 0, 2, 0] = False
    q, k = torch.ones(2, 1, 3, 8), torch.ones(2, 1, 5, 8)
    ATTENTION(torch.nn.Module(), q, k, k, mask)
    [(given, causal)] = masks
    assert torch.equal(given, expected) and not causal


@pytest.mark.slow
def test_an_implicit_mask_has_its_elements_in_compiled_code():
    last_rows = torch.compile(
        lambda mask: ~mask[:, :, 1:], backend="aot_eager", fullgraph=True
    )
    for causal in (True, False):
        actual = last_rows(ImplicitMask.make((1, 1, 3, 3), "cpu", causal))
        assert actual[0, 0].tolist() == [[False, False, causal], [False] * 3]


@torch.no_grad()
@pytest.mark.slow
def test_layers_compile_one_by_one():
    config = transformers.LlamaConfig(**DECODER)
    ours, stock = pair(transformers.AutoModel, config, "cpu")
    for layer in ours.layers:
        layer.compile(backend="aot_eager", fullgraph=True)
    actual, expected = (model(TOKENS, use_cache=False)[0] for model in (ours, stock))
    assert relative_error(actual, expected, torch.ones_like(TOKENS)) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    "first", ["import hotplan.torch", "import transformers.modeling_utils"]
)
def test_the_order_of_imports_does_not_matter(first):
    code = """
        import sys, hotplan.torch
        print("transformers" in sys.modules)
        from transformers import AttentionInterface
        print("hotplan" in AttentionInterface())
    """
    assert run_python(first, code).split() == [str("transformers" in first), "True"]
