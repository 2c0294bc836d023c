"""Small models with random weights, against transformers' own eager attention."""

import copy

import pytest
import torch
import transformers
from child import run_python
from reference import wide

import hotplan
import hotplan.torch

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
    cache, pieces = None, []
    for start, end in (0, 17), (17, 20), (20, 21):
        step = ours(
            TOKENS[:, start:end].to(device),
            mask[:, :end].to(device),
            past_key_values=cache,
        )
        cache, pieces = step.past_key_values, [*pieces, step.logits]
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


def test_training_goes_to_pytorch():
    models = pair(transformers.AutoModel, transformers.LlamaConfig(**DECODER), "cpu")
    with pytest.warns(hotplan.torch.FallbackWarning, match="gradients"):
        for model in models:
            model(TOKENS, LEFT_PADDED)[0][:, -1, 0].sum().backward()
    ours, stock = (model.layers[0].self_attn.q_proj.weight.grad for model in models)
    torch.testing.assert_close(ours, stock, rtol=1e-3, atol=1e-4)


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


@pytest.mark.parametrize("name", ["bloom", "falcon", "gpt_oss"])
def test_a_model_that_would_be_wrong_is_refused(name):
    config = transformers.AutoConfig.for_model(name, **SMALL)
    with pytest.raises(
        ValueError, match='does not support attn_implementation="hotplan"'
    ):
        transformers.AutoModel.from_config(config, attn_implementation="hotplan")


def test_a_sparse_selection_is_not_ignored():
    x, forward = torch.ones(1, 1, 2, 8), transformers.AttentionInterface()["hotplan"]
    with pytest.raises(hotplan.Error, match="needs 'indices'"):
        forward(torch.nn.Module(), x, x, x, None, indices=torch.zeros(1))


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
