"""The architectures that test_architectures.py cannot treat like the rest."""


def _by_name(groups):
    return {name: key for key, names in groups.items() for name in names.split()}


UNTESTED = _by_name(
    {
        "it is a part that runs in the test of its whole model": """
        blip_2_qformer blt_global_transformer blt_local_decoder blt_local_encoder
        deepseek_ocr2_encoder dia_decoder liquid_codec_decoder moshi_depth sam3_detr_decoder
        sam3_detr_encoder sam3_lite_text_detr_decoder sam3_lite_text_detr_encoder
        sam3_lite_text_mask_decoder sam3_mask_decoder t5gemma2_decoder
        unlimited_ocr_vision_encoder voxtral_realtime_text
    """,
        "it has no attention through transformers' interface": """
        edgetam_vision_model gemma3n_audio inkling_audio inkling_vision janus_vqgan
        muse_spark_audio qwen2_5_omni_bigvgan timm_backbone timm_wrapper
    """,
        "it holds a model of timm, which has no tiny form": """
        edgetam edgetam_video gemma3n pe_audio_video pe_audio_video_encoder pe_video
        pe_video_encoder perception_lm
    """,
        "it only drives models that have tests of their own": """
        qwen2_5_omni_token2wav rag sam3_video
    """,
    }
)

# Image encoders with attention code of their own, which are accepted for their whole model's sake.
LEFT_TO_PYTORCH = {
    "deepseek_ocr2_sam_vision_model",
    "kosmos_2_5_vision_model",
    "pp_formulanet_vision",
    "sam_hq_vision_model",
    "sam_vision_model",
    "unlimited_ocr_sam_vision_model",
}

# These cannot run with "eager", so they are compared with "sdpa".
WITHOUT_EAGER = {"qwen2_5_omni_dit"}

# A padding token that sees no key gets zeros, as with "sdpa", where "eager" gives the mean of all
# values or NaN. These models mix such tokens' states into others, or return them where the test
# cannot tell them apart. So with padding on these sides, they are compared with "sdpa".
READS_PADDING = _by_name(
    {
        ("left",): """
        aimv2 aimv2_text_model blt clip clip_text_model clipseg clipseg_text_model
        csm_depth_decoder_model decision_transformer diffusion_gemma metaclip_2
        metaclip_2_text_model owlv2 owlv2_text_model owlvit owlvit_text_model pe_audio timesfm2_5
        voxtral_realtime_encoder xclip xclip_text_model
    """,
        (None, "left", "right"): """
        moonshine_streaming moonshine_streaming_encoder nemotron3_5_asr nemotron_asr_streaming
        nemotron_asr_streaming_encoder
    """,
    }
)

# These detectors take the best of many proposals, whose random scores lie within a rounding error.
RANKS_NEAR_TIES = """
    d_fine deimv2 grounding-dino mm-grounding-dino pp_doclayout_v2 pp_doclayout_v3 pp_doclayout_v4
    rt_detr rt_detr_v2
""".split()
