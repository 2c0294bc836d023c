"""The inputs that a few architectures need beyond the usual ones. Each function gets the config and
a usual set of inputs, and gives what to add or replace."""

import torch
from config_overrides import QUERY_TOKEN
from tiny_configs import BATCH, LENGTH


def _with_image_tokens(config, inputs):
    """For the models that cannot run on text alone."""
    tokens = inputs["input_ids"].clone()
    images = inputs["pixel_values"].size(1) if inputs["pixel_values"].dim() == 5 else 1
    tokens[:, 5 : 5 + images * config.num_query_tokens] = QUERY_TOKEN
    return {"input_ids": tokens}


def _robot(config, inputs):
    vision = config.vlm_config.vision_config
    count = (vision.image_size // vision.patch_size) ** 2
    image = torch.full((BATCH, count), config.vlm_config.image_token_id)
    return {
        "input_ids": torch.cat([image, inputs["input_ids"]], 1),
        "attention_mask": torch.cat(
            [torch.ones_like(image), inputs["attention_mask"]], 1
        ),
        "pixel_values": torch.randn(BATCH, 1, 3, vision.image_size, vision.image_size),
        "pixel_attention_mask": torch.ones(BATCH, 1, dtype=torch.bool),
        "state": torch.randn(BATCH, 32),
    }


def _codebooks(config, inputs):
    return {"decoder_input_ids": inputs["decoder_input_ids"][..., None].repeat(1, 1, 9)}


def _interleaved(config, inputs):
    return {"input_ids": inputs["input_ids"].repeat_interleave(config.num_codebooks, 0)}


def _trajectories(config, inputs):
    widths = {"states": config.state_dim, "actions": config.act_dim, "returns_to_go": 1}
    steps = {"timesteps": torch.arange(LENGTH).repeat(BATCH, 1)}
    return steps | {name: torch.randn(BATCH, LENGTH, n) for name, n in widths.items()}


def _draft(config, inputs):
    layers = len(config.target_layer_ids)
    return {
        "noise_embeds": torch.randn(BATCH, 4, config.hidden_size),
        "context_hidden_states": torch.randn(
            BATCH, LENGTH - 4, layers * config.hidden_size
        ),
    }


def _shared_keys(config, inputs):
    sizes = {"sliding_attention": 256, "full_attention": 512}
    return {
        "inputs_embeds": torch.randn(BATCH, 1, 2 * config.backbone_hidden_size),
        "position_ids": torch.full((BATCH, 1), LENGTH - 1),
        "shared_kv_states": {
            layer: tuple(torch.randn(2, BATCH, 1, LENGTH, size))
            for layer, size in sizes.items()
        },
    }


def _codec(config, inputs):
    return {
        "input_values": torch.randn(BATCH, 1, 3200),
        "input_features": torch.randn(BATCH, 10, 160),
        "padding_mask": None,
        "input_features_mask": None,
    }


UNUSUAL = {
    "blip-2": _with_image_tokens,
    "decision_transformer": _trajectories,
    "dia": _codebooks,
    "gemma4_assistant": _shared_keys,
    "gemma4_unified_assistant": _shared_keys,
    "idefics": lambda config, _: {
        "image_attention_mask": torch.ones(BATCH, LENGTH, 2, dtype=torch.bool)
    },
    "instructblip": _with_image_tokens,
    "instructblipvideo": _with_image_tokens,
    "kosmos-2": lambda config, _: {
        "image_embeds": torch.randn(0, config.text_config.embed_dim)
    },
    "muse_glimmer_assistant": _draft,
    "musicgen_decoder": _interleaved,
    "musicgen_melody_decoder": _interleaved,
    "neucodec": _codec,
    "phi4_multimodal_audio": lambda config, inputs: {
        "hidden_states": torch.randn(BATCH, 96, 80),
        "mask": None,
    },
    "pi0": _robot,
    "pi05": _robot,
    "voxtral_realtime": lambda config, _: {
        "input_features": torch.randn(BATCH, 128, 8 * LENGTH)
    },
    "xcodec2": _codec,
}
