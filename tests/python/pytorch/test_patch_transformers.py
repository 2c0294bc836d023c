"""hotplan.torch.patch on small models of transformers, against their eager code in f32."""

import copy
import pickle

import huggingface_hub
import pytest
import safetensors.torch
import torch
import transformers
from reference import assert_close, wide

from hotplan.torch import FallbackWarning, patch

SIZES = {
    "vocab_size": 100,
    "hidden_size": 64,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "initializer_range": 0.15,
}
TOKENS = torch.randint(3, 100, (2, 11), generator=torch.Generator().manual_seed(0))
# Of a layer: two norms, four projections, attention and two for the MLP. Experts have a router too.
CALLS = {"llama": 2 * 9 + 2, "mixtral": 2 * 10 + 2}


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def pair(model_type, device, dtype=torch.float32, **sizes):
    """The patched model, and the reference on the CPU."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **SIZES | sizes)
    make = transformers.AutoModelForCausalLM.from_config
    ours = make(copy.deepcopy(config), dtype=dtype).eval()
    stock = make(config, attn_implementation="eager", experts_implementation="eager")
    stock.load_state_dict(ours.state_dict())
    return patch(ours.to(device)), stock.float().eval()


def assert_same_logits(ours, stock, tolerance=1e-4):
    actual = wide(ours(TOKENS.to(ours.device)).logits)
    expected = wide(stock(TOKENS).logits)
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


@pytest.mark.parametrize("model_type", CALLS)
def test_every_layer_runs_on_hotplan(device, calls, model_type):
    ours, stock = pair(model_type, device)
    assert_same_logits(ours, stock)
    assert calls() == CALLS[model_type]
    options = {"max_new_tokens": 4, "do_sample": False}
    generated = ours.generate(TOKENS.to(device), **options)
    assert generated.tolist() == stock.generate(TOKENS, **options).tolist()


@pytest.mark.parametrize("model_type", CALLS)
def test_bf16(device, model_type):
    # With every expert chosen, rounding cannot change the choice.
    sizes = {"num_local_experts": 3, "num_experts_per_tok": 3}
    assert_same_logits(*pair(model_type, device, torch.bfloat16, **sizes), 6e-2)


@pytest.mark.parametrize("model_type", CALLS)
def test_it_is_saved_as_the_model_that_it_was(device, calls, tmp_path, model_type):
    ours, stock = pair(model_type, device)
    ours.save_pretrained(tmp_path)
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert_same_logits(loaded, stock)
    assert calls() == 0
    assert_same_logits(patch(loaded.to(device)), stock)
    assert_same_logits(pickle.loads(pickle.dumps(ours)), stock)
    assert calls() == 2 * CALLS[model_type]


def test_training_reaches_the_experts(device, calls):
    ours, stock = pair("mixtral", device)
    with torch.enable_grad(), pytest.warns(FallbackWarning, match="gradients"):
        for model in stock, ours:
            tokens = TOKENS.to(model.device)
            model.train()(tokens, labels=tokens).loss.backward()
    assert calls() == 0
    for one, other in zip(ours.parameters(), stock.parameters(), strict=True):
        assert_close(one.grad, wide(other.grad))


def test_experts_compile_whole_and_skip_those_of_other_ranks(device, tensor, calls):
    ours, stock = (m.model.layers[0].mlp.experts for m in pair("mixtral", device))
    torch.compiler.reset()
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True)
    x, shares = tensor(4, 64), tensor(4, 2)
    chosen = torch.tensor([[7, 0], [8, 3], [8, 8], [3, 7]])
    here = chosen < 8
    expected = stock(x.cpu(), chosen * here, shares.cpu() * here)
    assert_close(compiled(x, chosen.to(device), shares), wide(expected))
    assert calls() == 2


def test_a_model_whose_attention_is_refused_keeps_it(device, calls):
    config = transformers.BloomConfig(
        vocab_size=100, hidden_size=64, n_layer=1, n_head=2
    )
    stock = transformers.AutoModelForCausalLM.from_config(config).eval()
    ours = patch(copy.deepcopy(stock).to(device))
    assert_same_logits(ours, stock)
    assert ours.config._attn_implementation == "eager"
    assert calls() > 0


def test_the_hub_saves_every_weight(device, tmp_path):
    ours, stock = pair("llama", device)
    huggingface_hub.save_torch_model(ours, tmp_path)
    saved = safetensors.torch.load_file(tmp_path / "model.safetensors")
    torch.testing.assert_close(saved, dict(stock.state_dict()), rtol=0, atol=0)


@pytest.mark.parametrize(
    "alter",
    [
        lambda experts: setattr(experts, "act_fn", torch.nn.Tanh()),
        lambda experts: setattr(experts.act_fn, "forward", torch.tanh),
        lambda experts: experts.act_fn.register_forward_hook(lambda _, x, y: -y),
    ],
    ids=["replace", "rebind", "hook"],
)
def test_experts_follow_their_activation(device, calls, alter):
    models = pair("mixtral", device)
    for model in models:
        alter(model.model.layers[0].mlp.experts)
    assert_same_logits(*models)
    assert calls() == CALLS["mixtral"]


def test_an_eager_model_still_gives_attention_weights(device):
    model = patch(pair("llama", device)[1].to(device))
    assert len(model(TOKENS.to(device), output_attentions=True).attentions) == 2
