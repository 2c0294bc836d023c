"""Soft caps, sinks, packed sequences and continuous batching in transformers, against "eager"."""

import contextlib
import inspect

import pytest
import torch
import transformers
from test_transformers import (
    ATTENTION,
    DECODER,
    LEFT_PADDED,
    TOKENS,
    pair,
    relative_error,
)

import hotplan
import hotplan.torch
from hotplan.torch import _transformers_masks
from hotplan.torch._attention_variants import capped_attention, varlen_attention

FAMILIES = {
    "llama": {},
    "gemma2": {
        "head_dim": 32,
        "query_pre_attn_scalar": 32,
        "sliding_window": 6,
        "attn_logit_softcapping": 1.5,
        "tie_word_embeddings": False,
    },
    "gpt_oss": {
        "head_dim": 32,
        "sliding_window": 6,
        "num_local_experts": 2,
        "num_experts_per_tok": 2,
    },
}
EARLY = transformers.__version__.startswith("5.17.")
LENGTHS = [9, 1, 11]
POSITIONS = torch.cat([torch.arange(length) for length in LENGTHS])[None]
families = pytest.mark.parametrize("family", FAMILIES)


def models(family, device, **settings):
    config = transformers.AutoConfig.for_model(
        family, **DECODER, **FAMILIES.get(family, {}), **settings, eos_token_id=None
    )
    both = pair(transformers.AutoModelForCausalLM, config, device)
    for model in both:
        for name, parameter in model.named_parameters():
            if name.endswith("sinks"):
                parameter.data.copy_(torch.tensor([-1.0, 0.5, 2.0, 3.0]))
    return both


def one_by_one(model, tokens, lengths=LENGTHS):
    return torch.cat([model(part).logits for part in tokens.split(lengths, 1)], 1)


def assert_same(actual, expected):
    torch.testing.assert_close(actual.cpu(), expected, rtol=1e-3, atol=2e-4)


def skip_if_positions_are_ignored(family):
    if EARLY and family == "gpt_oss":
        pytest.skip("it makes its masks without position_ids")


def refuse(*arguments):
    raise hotplan.Error("there is no such device", "device_unavailable")


@pytest.fixture
def page_tables(monkeypatch):
    """That of each call that reaches varlen_attention, or None for packed keys."""
    seen, direct = [], varlen_attention.direct

    def spy(*arguments):
        seen.append(arguments[6])
        return direct(*arguments)

    monkeypatch.setattr(varlen_attention, "direct", spy)
    return seen


@torch.no_grad()
@pytest.mark.parametrize("family", ["gemma2", "gpt_oss"])
@pytest.mark.parametrize(
    "mask", [LEFT_PADDED, torch.ones_like(TOKENS)], ids=["padded", "full"]
)
def test_soft_caps_and_sinks_give_the_same_logits(device, calls, family, mask):
    ours, stock = models(family, device)
    cache = transformers.DynamicCache(config=stock.config)
    pieces = [
        ours(
            TOKENS[:, start:end].to(device), mask[:, :end].to(device), None, cache
        ).logits
        for start, end in ((0, 17), (17, 20), (20, 21))
    ]
    expected = stock(TOKENS, mask).logits
    assert relative_error(torch.cat(pieces, 1), expected, mask) < 1e-4
    assert calls() == 6


@families
@pytest.mark.parametrize("packed", [False, True])
def test_gradients_are_eagers(family, packed):
    inputs = {"position_ids": POSITIONS, "use_cache": False} if packed else {}
    both = models(family, "cpu")
    with pytest.warns(hotplan.torch.FallbackWarning, match="gradients"):
        for model in both:
            model(TOKENS, labels=TOKENS, **inputs).loss.backward()
    for ours, stock in zip(*(model.parameters() for model in both), strict=True):
        torch.testing.assert_close(ours.grad, stock.grad, rtol=1e-3, atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize("family", ["gemma2", "gpt_oss"])
def test_dropout_is_eagers(family):
    results = []
    with pytest.warns(hotplan.torch.FallbackWarning, match="dropout"):
        for model in models(family, "cpu", attention_dropout=0.5):
            torch.manual_seed(1)
            results.append(model.train()(TOKENS).logits)
    assert_same(*results)


@torch.no_grad()
@families
def test_positions_that_restart_need_no_mask(device, family, page_tables, monkeypatch):
    skip_if_positions_are_ignored(family)
    ours, stock = models(family, device)
    monkeypatch.delattr(_transformers_masks, "mask_elements")
    positions = torch.cat([POSITIONS, torch.arange(21)[None]])
    actual = ours(
        TOKENS[:2].to(device), position_ids=positions.to(device), use_cache=False
    )
    expected = torch.cat([one_by_one(stock, TOKENS[:1]), stock(TOKENS[1:2]).logits])
    assert_same(actual.logits, expected)
    assert page_tables == [None] * 2


@torch.no_grad()
@families
@pytest.mark.parametrize("use_cache", [False, True])
def test_a_flattened_batch_keeps_its_sequences_apart(
    device, family, use_cache, page_tables
):
    if not use_cache:
        skip_if_positions_are_ignored(family)
    ours, stock = models(family, device)
    collate = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    batch = collate([{"input_ids": x.tolist()} for x in TOKENS[0].split(LENGTHS)])
    batch = {
        name: x.to(device) if torch.is_tensor(x) else x for name, x in batch.items()
    }
    assert_same(
        ours(**batch, use_cache=use_cache).logits, one_by_one(stock, TOKENS[:1])
    )
    # With a cache, transformers has made the sliding layer's mask already.
    assert len(page_tables) == (1 if use_cache and family != "llama" else 2)


@pytest.mark.parametrize("kind", ["causal", "sliding_window_causal", "chunked_causal"])
@pytest.mark.parametrize("overlay", [None, "and_mask_function", "or_mask_function"])
def test_a_packed_mask_has_the_elements_of_sdpas(kind, overlay):
    def make(name):
        config = transformers.LlamaConfig(
            sliding_window=4, attention_chunk_size=4, attn_implementation=name
        )
        create = getattr(transformers.masking_utils, f"create_{kind}_mask")
        extra = {overlay: lambda batch, head, q, k: k % 3 == 0} if overlay else {}
        embeddings = torch.ones(2, 21, 1)
        return create(config, embeddings, None, None, position_ids=POSITIONS, **extra)

    assert torch.equal(make("hotplan"), make("sdpa"))


def batch_configs(**settings):
    kind = transformers.ContinuousBatchingConfig
    page = (
        "page_size"
        if "page_size" in inspect.signature(kind).parameters
        else "block_size"
    )
    return (
        transformers.GenerationConfig(
            max_new_tokens=6, do_sample=False, eos_token_id=-1
        ),
        kind(num_blocks=64, max_batch_tokens=16, **{page: 4}, **settings),
    )


def generate_batch(model, prompts, **settings):
    results = model.generate_batch(prompts, *batch_configs(**settings))
    return [result.generated_tokens for result in results.values()]


def assert_batch_is_greedy(ours, stock, **settings):
    # The first is split into chunks, and the last shares its prefix.
    prompts = [TOKENS[0], TOKENS[1, :1], TOKENS[2, :7], TOKENS[0, :13]]
    expected = [
        stock.generate(x[None], max_new_tokens=6)[0, len(x) :].tolist() for x in prompts
    ]
    assert generate_batch(ours, [x.tolist() for x in prompts], **settings) == expected


@families
def test_continuous_batching_gives_the_greedy_tokens(device, family, page_tables):
    ours, stock = models(family, device)
    assert_batch_is_greedy(ours, stock)
    assert ours.config._attn_implementation == "hotplan" and page_tables
    in_place = family == "llama" and not EARLY
    assert any(table is not None for table in page_tables) == in_place


@pytest.mark.parametrize("family", ["llama", "gpt_oss"])
@pytest.mark.parametrize("usable", [True, False])
def test_padded_batches_and_unusable_devices_give_them_too(family, usable, monkeypatch):
    """Inputs are padded for CUDA graphs and for compiled models."""
    runner = transformers.generation.continuous_batching.model_runner.ModelRunner
    monkeypatch.setattr(
        runner, "pad_inputs", property(lambda _: True, lambda *_: None), raising=False
    )
    warns = contextlib.nullcontext()
    if not usable:
        monkeypatch.setattr(varlen_attention, "direct", refuse)
        warns = pytest.warns(hotplan.torch.FallbackWarning, match="this device")
    with warns:
        assert_batch_is_greedy(
            *models(family, "cpu"),
            q_padding_interval_size=8,
            kv_padding_interval_size=16,
        )


@pytest.mark.skipif(EARLY, reason="it never reads pages in place")
def test_values_that_change_after_the_cache_are_not_read_from_it():
    ours, stock = models("diffllama", "cpu")
    assert_batch_is_greedy(ours, stock, max_blocks_per_request=0)
    [result] = ours.generate_batch([[3, 4]], *batch_configs()).values()
    assert "max_blocks_per_request=0" in result.error


def test_a_batch_does_not_lose_a_position_bias():
    x = torch.ones(1, 1, 2, 2)
    with pytest.raises(hotplan.Error, match="position bias"):
        ATTENTION(torch.nn.Module(), x, x, x, None, position_bias=x, write_index=[])


def test_a_model_that_needs_a_mask_is_not_batched():
    ours, _ = models("doge", "cpu")
    with pytest.raises(ValueError, match="needs a mask"):
        generate_batch(ours, [[3, 4]])


@torch.no_grad()
@pytest.mark.parametrize("family", ["gemma2", "gpt_oss"])
def test_an_unusable_device_gives_the_same_logits(family, monkeypatch):
    ours, stock = models(family, "cpu")
    monkeypatch.setattr(capped_attention, "direct", refuse)
    with pytest.warns(hotplan.torch.FallbackWarning, match="this device"):
        actual = ours(TOKENS, LEFT_PADDED).logits
    assert relative_error(actual, stock(TOKENS, LEFT_PADDED).logits, LEFT_PADDED) < 1e-4


@torch.no_grad()
@pytest.mark.slow
@pytest.mark.parametrize("whole", [True, False], ids=["model", "layers"])
def test_packed_sequences_with_a_soft_cap_compile(device, calls, whole):
    ours, stock = models("gemma2", device)
    for module in [ours] if whole else ours.model.layers:
        module.compile(backend="aot_eager", fullgraph=True)
    actual = ours(
        TOKENS[:1].to(device), position_ids=POSITIONS.to(device), use_cache=False
    )
    assert_same(actual.logits, one_by_one(stock, TOKENS[:1]))
    assert calls() == 2


def test_the_custom_ops_pass_pytorchs_checks(tensor, device):
    q, k, v, sinks = (
        tensor(2, 4, 5, 8),
        tensor(2, 2, 5, 8),
        tensor(2, 2, 5, 16),
        tensor(4),
    )
    checks = {"test_utils": ("test_schema", "test_faketensor")}
    torch.library.opcheck(
        capped_attention.custom_op, (q, k, v, None, sinks, True, None, 2.0), **checks
    )
    starts = torch.tensor([0, 1, 4], dtype=torch.int32, device=device)
    table = torch.tensor([[1, -1], [0, 1]], dtype=torch.int32, device=device)
    arguments = tensor(4, 5, 8), k, v, starts, starts, table, None, True, 2, None, None
    torch.library.opcheck(varlen_attention.custom_op, arguments, **checks)
