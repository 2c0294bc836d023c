"""What tiny_configs.py cannot work out from names: fields without a default, and fields that depend
on each other. They apply after the shrinking, also where the type is part of another model."""

FULL, SLIDING, LINEAR = "full_attention", "sliding_attention", "linear_attention"
EXPERTS = {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2}
MAMBA = {"mamba_n_heads": 16, "mamba_d_head": 64}
# The last layers reuse the keys of earlier ones, and may drop queries.
SHARED_KEYS = {
    "num_hidden_layers": 4,
    "layer_types": [SLIDING, FULL] * 2,
    "num_kv_shared_layers": 2,
}
HALF_ROTARY = {"rope_parameters": {"mrope_section": [16, 24, 24]}}
VOCABULARY_MAP = {"vocabulary_map": {"<image>": 150, "<|extra_200|>": 151}}
QUERY_TOKEN = 150
Q_FORMER = {"num_query_tokens": 2, "image_token_index": QUERY_TOKEN}
ASSISTANT = {
    "text_config": {
        "num_key_value_heads": 1,
        "num_kv_shared_layers": 4,
        "hidden_size_per_layer_input": 0,
        "vocab_size_per_layer_input": 0,
    }
}
CODEC = {"quantization_dim": 512}
THINKER = {"vision_start_token_id": 151}
SAM = {"prompt_encoder_config": {"image_size": 128, "image_embedding_size": 8}}
SOUND_TOKENIZER = {"num_filters": 2, "depths": [1] * 7}
# In place of timm's.
RESNET = {
    "backbone_config": {
        "model_type": "resnet",
        "depths": [1] * 4,
        "hidden_sizes": [32] * 4,
        "out_indices": [2, 3, 4],
    }
}
MOLMO = {"adapter_config": {"vision_feature_layer": [1, 0]}}
ZAMBA = {
    "num_hidden_layers": 3,
    "layers_block_type": [LINEAR, "hybrid", "hybrid"],
    "hidden_size": 64,
    "attention_hidden_size": 128,
    "attention_head_dim": 32,
}

# For the configs that cannot be made without arguments, or whose defaults need another library.
REQUIRED = {
    "conditional_detr": RESNET,
    "deformable_detr": RESNET,
    "detr": RESNET,
    "gemma4_assistant": {
        "text_config": {
            "hidden_size_per_layer_input": 0,
            "vocab_size_per_layer_input": 0,
        }
    },
}

OVERRIDES = {
    "apertus1p5": {
        "image_token_offset": 128,
        "audio_token_offset": 144,
        "vision_config": {"codebook_size": 16, "base_channels": 32},
        "audio_config": {"codebook_size": 16},
    },
    "bailing_hybrid": {"num_expert_group": 2},
    "bamba": MAMBA | {"attn_layer_indices": [1]},
    "blip-2": Q_FORMER,
    "blt": {
        "encoder_hash_byte_group_vocab": 100,
        "num_hidden_layers": 2,
        "encoder_config": {"hidden_size_global": 512},
        "decoder_config": {"hidden_size_global": 512},
        "global_config": {"encoder_cross_output_size": None},
    },
    "chameleon": VOCABULARY_MAP,
    "cohere_asr_v2": {
        "alignment_head_config": {"word_timestamp_layer": 1, "word_boundary_layer": 1}
    },
    "cohere_compass_text": {
        "rope_parameters": {FULL: {"rope_type": "default", "rope_theta": 1e4}}
    },
    "csm_depth_decoder_model": {"backbone_hidden_size": 256},
    "dbrx": {
        "attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0},
        "ffn_config": {"hidden_size": 512},
    },
    "deepseek_ocr2_text": EXPERTS | {"mlp_layer_types": ["dense", "sparse"]},
    "deepseek_ocr2_encoder": {"hidden_size": 896},
    "depth_pro": {
        "patch_size": 64,
        "scaled_images_ratios": [1],
        "scaled_images_overlap_ratios": [0.0],
        "scaled_images_feature_dims": [32],
        "intermediate_hook_ids": [1, 0],
        "fusion_hidden_size": 32,
    },
    "deepseek_v2": EXPERTS,
    "diffusion_gemma_text": {
        "num_experts": 4,
        "top_k_experts": 2,
        "moe_intermediate_size": 32,
    },
    "dory": {
        "num_hidden_layers": 6,
        "layer_types": [SLIDING, "mlp", FULL, "mlp", SLIDING, "mlp"],
        "n_input_layers": 2,
        "n_recurrent_layers": 2,
        "n_output_layers": 2,
    },
    "dots1": EXPERTS,
    "dots3_note_vision_encoder": {"adapter_in_dim": 256},
    "emu3": VOCABULARY_MAP
    | {"vq_config": {"base_channels": 32, "channel_multiplier": [1, 1]}},
    "eomt": {"num_blocks": 1},
    "eomt_dinov3": {"num_blocks": 1},
    "esm": {"vocab_size": 100, "pad_token_id": 1},
    "fun_asr_nano": {"adaptor_config": {"hidden_size": 256}},
    "gemma3n_text": SHARED_KEYS
    | {"intermediate_size": 64, "activation_sparsity_pattern": None},
    "gemma4_assistant": ASSISTANT,
    "gemma4_text": SHARED_KEYS,
    "gemma4_unified_assistant": ASSISTANT,
    "gemma4_unified_text": SHARED_KEYS,
    "glm4v_moe_text": {"head_dim": 128},
    "glm4v_text": HALF_ROTARY,
    "glm_image_text": HALF_ROTARY,
    "granite4_vision": {
        "deepstack_layer_map": [[-1, 0]],
        "downsample_rate": "1/2",
        "spatial_target_layers": [0, 0, 1, 1],
    },
    "granitemoehybrid": MAMBA | {"layer_types": [LINEAR, FULL]},
    "hrm_text": {"num_layers_per_stack": 1, "num_hidden_layers": 8},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "hunyuan_vl_text": {
        "head_dim": 128,
        "rope_parameters": {"mrope_section": [16, 16, 16, 16]},
    },
    "instructblip": Q_FORMER,
    "instructblipvideo": {"num_query_tokens": 2, "video_token_index": QUERY_TOKEN},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "kolibri1_1": {
        "index_layers": None,
        "kv_source_layers": None,
        "index_num_heads": 2,
    },
    "lfm2_moe": {"layer_types": ["conv", FULL]},
    "llama4_vision_model": {"intermediate_size": 3072},
    "lw_detr": {
        "projector_scale_factors": [1.0],
        "num_feature_levels": 1,
        "projector_in_channels": [256],
        "num_queries": 8,
        "group_detr": 1,
    },
    "lw_detr_vit": {"image_size": 256, "num_windows": 16},
    "mllama_vision_model": {"intermediate_layers_indices": [0]},
    "ministral": {"head_dim": 128},
    "mistral_large4_text": {"kv_source_layers": None},
    "molmo2": MOLMO,
    "molmo3": MOLMO,
    "moonshine_streaming": {"num_key_value_heads": 8},
    "muse_spark_audio": {"num_hidden_layers": 4, "hidden_sizes": [32] * 4},
    "neucodec": CODEC,
    "nemotron": {"num_key_value_heads": 2},
    "nemotron_h": {"mamba_num_heads": 16},
    "paligemma": {"projection_dim": 512, "vision_config": {"projection_dim": 512}},
    "phi4_multimodal_audio": {
        "ext_pw_out_channel": 256,
        "depthwise_separable_out_channel": 256,
    },
    "pix2struct_text_model": {"initializer_range": 0.02},
    "pocket_tts": {"flow_head_config": {"condition_dim": 256}},
    "qwen2_5_omni_thinker": THINKER,
    "qwen3_omni_moe_thinker": THINKER,
    "qwen3_omni_moe_talker_text": {"shared_expert_intermediate_size": 32},
    "qwen4_exp_text": {
        "indexer_n_heads": 2,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 256,
        "indexer_budget": 8,
        "indexer_compress_ratio": 2,
    },
    "recurrent_gemma": {
        "num_hidden_layers": 3,
        "lru_width": 256,
        "attention_window_size": 6,
    },
    "rf_detr": {"num_queries": 8, "group_detr": 1},
    "sam": SAM,
    "sam_hq": SAM | {"vision_config": {"global_attn_indexes": [1]}},
    "sam3_lite_text_text_model": {"num_hidden_layers": 3},
    "sam3_tracker": {
        "prompt_encoder_config": {"image_size": 112},
        "vision_config": {"backbone_feature_sizes": [[32, 32], [16, 16], [8, 8]]},
    },
    "sam3_tracker_video": {"image_size": 112},
    "sapiens2": {"num_key_value_heads_per_layer": [4, 2]},
    "sam2_hiera_det_model": {
        "blocks_per_stage": [1, 2, 2, 2],
        "global_attention_blocks": [4],
        "image_size": [256, 256],
    },
    "sam2_vision_model": {"backbone_feature_sizes": [[64, 64], [32, 32], [16, 16]]},
    "sam2": {"prompt_encoder_config": {"image_size": 256}},
    "sam2_video": {
        "prompt_encoder_config": {"image_size": 256},
        "image_size": 256,
        "memory_attention_rope_feat_sizes": [16, 16],
    },
    "shieldgemma2": {"yes_token_index": 5, "no_token_index": 6},
    "step3p5": {"sliding_window": 6},
    "swin": {"image_size": 224, "depths": [2, 2, 2, 2]},
    "t5gemma2_decoder": {"dropout_rate": 0.0},
    "t5gemma2_text": {"dropout_rate": 0.0},
    "unlimited_ocr_vision_encoder": {"hidden_size": 1024},
    "vibevoice_acoustic_tokenizer": SOUND_TOKENIZER,
    "vibevoice_acoustic_tokenizer_encoder": SOUND_TOKENIZER,
    "weathernext2": {
        "mesh_splits": 1,
        "num_grid_to_mesh_edges": 50,
        "attention_bandwidth": 16,
        "grid_latitudes": 5,
        "grid_longitudes": 8,
    },
    "xcodec2": CODEC,
    "xmod": {"default_language": "en_XX"},
    "zamba": ZAMBA,
    "zamba2": ZAMBA | {"mamba_headdim": 16, "hybrid_layer_ids": [1, 2]},
}
