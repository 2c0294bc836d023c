"""Every architecture of transformers, as a tiny model: it gives eager's results, or is refused."""

import copy
import functools
import inspect
import warnings

import pytest
import torch
import transformers
from model_inputs import PADDING_MASKS, inputs_for
from tiny_configs import tiny_config
from torch.utils._pytree import tree_leaves
from tiny_models import model_class, reference_model, twin
from architecture_exceptions import (
    LEFT_TO_PYTORCH,
    RANKS_NEAR_TIES,
    READS_PADDING,
    UNTESTED,
    WITHOUT_EAGER,
)

import hotplan
import hotplan.torch

# One of each way of using attention.
SAMPLE = {
    "aimv2_text_model",
    "paligemma",
    "phi4_multimodal_vision",
    "bart",
    "bert",
    "deepseek_v3",
    "gemma4_text",
    "gpt2",
    "gpt_oss",
    "modernbert",
    "qwen2_vl_vision",
    "siglip_vision_model",
    "t5",
    "whisper",
}
TOLERANCE = 1e-3
GENERATION = {
    "max_new_tokens": 3,
    "min_new_tokens": 3,
    "do_sample": False,
    "num_beams": 1,
    "output_logits": True,
    "return_dict_in_generate": True,
    "disable_compile": True,
}


def forward(model, inputs, **options):
    """Each output, without the positions that are padding."""
    outputs = model(**inputs, **options)
    masks = [
        inputs[name].bool() for name in PADDING_MASKS if inputs.get(name) is not None
    ]
    results = []
    for output in tree_leaves(outputs):
        if (
            isinstance(output, torch.Tensor)
            and output.is_floating_point()
            and output.numel()
        ):
            real = (mask for mask in masks if mask.shape == output.shape[:2])
            results.append(output[next(real, ...)])
    return results


def generate(model, inputs, **options):
    if model.config.is_encoder_decoder:
        options["decoder_start_token_id"] = 1
    else:
        inputs.pop("decoder_input_ids", None)
    return list(model.generate(**inputs, **GENERATION, **options).logits)


def uses_of(model):
    """Each with the side that is padded."""
    for side in (None, "left", "right"):
        yield "forward", side, forward
    for side in (None, "left"):
        if "logits_to_keep" in inspect.signature(model.forward).parameters:
            yield "logits_to_keep", side, functools.partial(forward, logits_to_keep=4)
        if model.can_generate():
            for cache in ("dynamic", "static"):
                yield (
                    f"{cache} cache",
                    side,
                    functools.partial(generate, cache_implementation=cache),
                )


def run(use, model, inputs):
    # A few models write to their inputs, or draw noise.
    torch.manual_seed(0)
    return use(model, copy.deepcopy(inputs))


def assert_close(actual, expected):
    assert expected, "there is no output to compare"
    for ours, eager in zip(actual, expected, strict=True):
        finite = eager.isfinite()
        assert not eager.isnan().any()
        assert torch.equal(ours[~finite], eager[~finite])
        scale = eager[finite].abs().max().item() if finite.any() else 0
        torch.testing.assert_close(
            ours[finite], eager[finite], rtol=0, atol=TOLERANCE * scale
        )


def is_refusal(error):
    if isinstance(error, hotplan.Error):
        return error.code == "unsupported"
    return 'does not support attn_implementation="hotplan"' in str(error)


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize(
    "model_type",
    [
        pytest.param(name, marks=[] if name in SAMPLE else pytest.mark.slow)
        for name in sorted(transformers.CONFIG_MAPPING.keys())
    ],
)
@torch.no_grad()
def test_it_gives_eagers_results_or_is_refused(model_type, subtests, calls):
    if model_type in UNTESTED:
        pytest.skip(UNTESTED[model_type])
    try:
        if (kind := model_class(model_type)) is None:
            pytest.skip("this config has no model of its own")
        # Most refusals need no more than the class.
        object.__new__(kind).get_correct_attn_implementation("hotplan")
        config = tiny_config(model_type)
        eager = reference_model(
            kind, config, "sdpa" if model_type in WITHOUT_EAGER else "eager"
        )
        ours = twin(eager, config, "hotplan")
        inputs = {side: inputs_for(eager, side) for side in (None, "left", "right")}
        assert calls() == 0
        run(forward, ours, inputs[None])
    except ImportError:
        pytest.skip("it needs a library that is not installed")
    except (ValueError, hotplan.Error) as error:
        if not is_refusal(error):
            raise
        assert model_type not in SAMPLE
        pytest.skip("refused")
    assert calls() > 0 or model_type in LEFT_TO_PYTORCH

    for name, side, use in uses_of(eager):
        with subtests.test(f"{name}, padding: {side}"):
            reads_padding = side in READS_PADDING.get(model_type, ())
            stock = twin(eager, config, "sdpa") if reads_padding else eager
            try:
                expected = run(use, stock, inputs[side])
            except Exception:
                if use is forward or model_type in SAMPLE:
                    raise
                pytest.skip(f"eager itself fails: {name}")
            assert_close(run(use, ours, inputs[side]), expected)


def first_k(scores, k, dim=-1):
    """In place of torch.topk."""
    return scores.narrow(dim, 0, k), torch.zeros_like(scores).sort(
        dim=dim, stable=True
    )[1].narrow(dim, 0, k)


# One of each kind of norm, MLP and experts.
PATCHED_SAMPLE = {"bert", "cohere", "gemma2", "gpt2", "gpt_oss", "phi3", "qwen3_moe"}


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize(
    "model_type",
    [
        pytest.param(name, marks=[] if name in PATCHED_SAMPLE else pytest.mark.slow)
        for name in sorted(transformers.CONFIG_MAPPING.keys() - UNTESTED.keys())
    ],
)
@torch.no_grad()
def test_patching_changes_no_result(model_type, calls, monkeypatch):
    if model_type in RANKS_NEAR_TIES:
        monkeypatch.setattr(torch, "topk", first_k)
    if model_type not in PATCHED_SAMPLE:
        warnings.simplefilter("ignore", hotplan.torch.FallbackWarning)
    try:
        if (kind := model_class(model_type)) is None:
            pytest.skip("this config has no model of its own")
        # patch leaves eager attention alone.
        as_sdpa = model_type in WITHOUT_EAGER or kind._supports_sdpa
        model = reference_model(
            kind, tiny_config(model_type), "sdpa" if as_sdpa else "eager"
        )
        inputs = inputs_for(model, None)
        expected = run(forward, model, inputs)
        assert_close(expected, expected)
    except Exception:
        if model_type in PATCHED_SAMPLE:
            raise
        pytest.skip("it has no tiny form that runs without hotplan")
    names = list(model.state_dict())
    assert_close(run(forward, hotplan.torch.patch(model), inputs), expected)
    assert list(model.state_dict()) == names
    assert calls() > 0 or model_type not in PATCHED_SAMPLE
