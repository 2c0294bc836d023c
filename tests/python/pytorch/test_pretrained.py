"""Published models on padded batches, against their stock selves. It downloads them."""

import pytest
import torch
from torch.nn import functional
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

import hotplan.torch

pytestmark = pytest.mark.slow
TEXTS = [
    "The",
    "A cache is only as good as",
    "When the lighthouse keeper came down to the harbour on the first morning of spring, he found",
    "Multiplying two matrices takes time, and " * 9,
]


@pytest.fixture(params=["attention", "every function"])
def run_with_hotplan(request, monkeypatch):
    """Also sends a model's linear layers and norms to hotplan, in the second case."""

    def run(function):
        with monkeypatch.context() as patch:
            if request.param == "every function":
                patch.setattr(functional, "linear", hotplan.torch.linear)
                patch.setattr(functional, "layer_norm", hotplan.torch.layer_norm)
            return function()

    return run


def load(kind, name, device, side):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt").to(device)
    ours = kind.from_pretrained(name, attn_implementation="hotplan")
    # distilgpt2's file is mapped at odd addresses, and such weights would go to PyTorch.
    for parameter in ours.parameters():
        parameter.data = parameter.data.clone()
    return ours.to(device), kind.from_pretrained(name).to(device), batch


@torch.no_grad()
def test_distilgpt2_gives_the_stock_logits_and_tokens(device, calls, run_with_hotplan):
    ours, stock, batch = load(
        AutoModelForCausalLM, "distilbert/distilgpt2", device, "left"
    )
    real = batch.attention_mask.bool()
    logits = run_with_hotplan(lambda: ours(**batch).logits)
    assert calls() >= ours.config.n_layer
    torch.testing.assert_close(
        logits[real], stock(**batch).logits[real], rtol=0, atol=1e-3
    )

    greedy = {
        "max_new_tokens": 32,
        "do_sample": False,
        "pad_token_id": ours.config.eos_token_id,
    }
    tokens = run_with_hotplan(lambda: ours.generate(**batch, **greedy))
    assert tokens.tolist() == stock.generate(**batch, **greedy).tolist()


@torch.no_grad()
def test_minilm_gives_the_stock_embeddings(device, calls, run_with_hotplan):
    ours, stock, batch = load(
        AutoModel, "sentence-transformers/all-MiniLM-L6-v2", device, "right"
    )
    states = run_with_hotplan(lambda: ours(**batch).last_hidden_state)
    assert calls() >= ours.config.num_hidden_layers
    torch.testing.assert_close(
        states, stock(**batch).last_hidden_state, rtol=0, atol=1e-4
    )
