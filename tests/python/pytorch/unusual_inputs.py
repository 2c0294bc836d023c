"""The inputs that a few architectures need beyond the usual ones. Each function gets the config and
a usual set of inputs, and gives what to add or replace."""

import importlib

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


def _pooled_patches(config, inputs):
    width = config.hidden_size * len(config.vision_feature_layer)
    patches = torch.arange(12).view(3, 4)
    patches[-1, 2:] = -1
    return {"image_features": torch.randn(2, 6, width), "pooled_patches_idx": patches}


def _molecules(config, inputs):
    from transformers.models.esmfold2.modeling_esmfold2 import EsmFold2AtomInputs

    positions = torch.arange(LENGTH).repeat(BATCH, 1)
    tokens = positions.repeat_interleave(2, 1)
    atoms = EsmFold2AtomInputs(
        ref_pos=torch.randn(*tokens.shape, 3),
        ref_charge=torch.zeros(tokens.shape),
        atom_attention_mask=inputs["attention_mask"].bool().repeat_interleave(2, 1),
        ref_element=torch.randint(9, tokens.shape),
        ref_atom_name_chars=torch.randint(9, (*tokens.shape, config.max_chars)),
        ref_space_uid=tokens,
        atom_to_token=tokens,
    )
    chains = ["asym_id", "sym_id", "entity_id", "mol_type"]
    return (
        dict.fromkeys(chains, torch.zeros_like(positions))
        | dict.fromkeys(["token_index", "residue_index", "res_type"], positions)
        | {
            "token_bonds": torch.zeros(BATCH, LENGTH, LENGTH, 1),
            "atom_inputs": atoms,
            "input_ids": None,
            "num_loops": 0,
        }
    )


def _speech_codes(config, inputs):
    return {
        "hidden_states": torch.randn(BATCH, 60, config.mel_dim),
        "condition_vector": torch.randn(BATCH, 20, config.mel_dim),
        "speaker_embedding": torch.randn(BATCH, 60, config.enc_emb_dim),
        "quantized_code": torch.randint(100, (BATCH, 60 // config.repeats)),
        "time_step": torch.tensor(0.5),
    }


def _weather(config, inputs):
    grid = config.num_grid_input_channels, config.grid_latitudes, config.grid_longitudes
    size = config.attention_bandwidth
    blocks = -(-config.num_mesh_nodes // size)
    return {
        "grid_features": torch.randn(
            BATCH, grid[0] - config.num_node_spatial_features, *grid[1:]
        ),
        "global_features": torch.randn(
            BATCH, config.num_mesh_input_channels - config.num_node_spatial_features
        ),
        "noise": torch.randn(BATCH, config.noise_channels),
        "attention_mask": torch.rand(blocks, 1, size, 3 * size) < 0.7,
    }


def _second_frame(config, inputs):
    """Of a video in whose first frame an object was seen."""
    models = importlib.import_module(
        type(config).__module__.replace("configuration_", "modeling_")
    )
    kind = getattr(models, type(config).__name__.replace("Config", "InferenceSession"))
    size = config.image_size
    session = kind(torch.randn(2, 3, size, size), size, size, dtype=torch.float32)
    height, width = config.memory_attention_rope_feat_sizes
    memory = height * width, 1, config.memory_encoder_output_channels
    session.output_dict_per_obj[session.obj_id_to_idx(1)]["cond_frame_outputs"][0] = {
        "maskmem_features": torch.randn(memory),
        "maskmem_pos_enc": torch.randn(memory),
        "object_pointer": torch.randn(1, 1, config.memory_attention_hidden_size),
    }
    return {"inference_session": session, "frame_idx": 1}


UNUSUAL = {
    "blip-2": _with_image_tokens,
    "decision_transformer": _trajectories,
    "dia": _codebooks,
    "dots3_note_audio_encoder": lambda config, _: {
        "chunk_sample_lengths": torch.tensor([15000, 9000])
    },
    "esmfold2": _molecules,
    "gemma4_assistant": _shared_keys,
    "gemma4_unified_assistant": _shared_keys,
    "idefics": lambda config, _: {
        "image_attention_mask": torch.ones(BATCH, LENGTH, 2, dtype=torch.bool)
    },
    "idefics2_perceiver": lambda config, _: {
        "context": torch.randn(BATCH, LENGTH, config.hidden_size)
    },
    "inkling2_vision": lambda config, _: {
        "pixel_values": torch.randn(10, *[2 * config.patch_size] * 2, 3),
        "image_grid_thw": torch.tensor([[1, 2, 2], [1, 2, 3]]),
    },
    "instructblip": _with_image_tokens,
    "instructblipvideo": _with_image_tokens,
    "jev": lambda config, inputs: {
        "input_ids": inputs["input_ids"][:1],
        "marks": torch.tensor([[5, LENGTH]]),
        "num_options": torch.tensor([[2, 2]]),
        "question_type_ids": torch.tensor([[0, 1]]),
    },
    "kosmos-2": lambda config, _: {
        "image_embeds": torch.randn(0, config.text_config.embed_dim)
    },
    "lw_detr_vit": lambda config, _: {
        "hidden_states": torch.randn(config.num_windows, LENGTH, config.hidden_size)
    },
    "molmo2_adapter": _pooled_patches,
    "molmo3_adapter": _pooled_patches,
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
    "qwen2_5_omni_dit": _speech_codes,
    "qwen3_omni_moe_talker_text": lambda config, _: {
        "input_ids": None,
        "inputs_embeds": torch.randn(BATCH, LENGTH, config.hidden_size),
    },
    "sam2_video": _second_frame,
    "sam3_tracker_video": _second_frame,
    "voxtral_realtime": lambda config, _: {
        "input_features": torch.randn(BATCH, 128, 8 * LENGTH)
    },
    "weathernext2": _weather,
    "xcodec2": _codec,
}
