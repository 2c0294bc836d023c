"""Finds inputs that a model of transformers runs on, going by its arguments' names."""

import copy
import inspect

import torch
from tiny_configs import BATCH, LENGTH, PLAIN_TOKENS
from unusual_inputs import UNUSUAL

# Two images in patches, for the encoders that take them packed into one sequence.
GRID = torch.tensor([[1, 4, 4], [1, 4, 8]])
PATCHES = 48
PADDING_MASKS = (
    "attention_mask",
    "input_features_mask",
    "pixel_attention_mask",
    "padding_mask",
    "audio_mel_mask",
    "latents_mask",
)


def padding_mask(side, length=LENGTH):
    """A third of the last sequence is padding, on the "left" or "right", or for None is not."""
    mask = torch.ones(BATCH, length, dtype=torch.long)
    mask[-1, : length // 3] = side is None
    return mask.flip(1) if side == "right" else mask


def _field(config, *names, default=None):
    """From the config, or else from one of its parts."""
    parts = [config, *(getattr(config, name, None) for name in config.sub_configs)]
    values = (getattr(part, name, None) for part in parts for name in names)
    return next((value for value in values if value), default)


def _pair(size):
    if isinstance(size, dict):
        size = list(size.values())
    return tuple(size[-2:]) if isinstance(size, (list, tuple)) else (size, size)


def _with_masks(name, data, side):
    """Either of the first dimensions, or the last, may be the one that is padded."""
    for length in dict.fromkeys([data.size(1), data.size(-1)]):
        if length > 1:
            yield {name: data} | dict.fromkeys(
                PADDING_MASKS, padding_mask(side, length)
            )
    yield {name: data}


def _images(config, side):
    config = getattr(config, "vision_config", None) or config
    size = _pair(_field(config, "image_size", "img_size", default=128))
    channels = _field(config, "num_channels", default=3)
    frames = _field(config, "num_frames", "frames_per_clip", default=2)
    for leading in (BATCH,), (BATCH, frames), (BATCH * frames,):
        yield {"pixel_values": torch.randn(*leading, channels, *size)}
    tiles = _field(config, "max_num_tiles", default=1)
    yield {
        "pixel_values": torch.randn(BATCH, 1, tiles, channels, *size),
        "aspect_ratio_ids": torch.ones(BATCH, 1, dtype=torch.long),
        "aspect_ratio_mask": padding_mask(side, tiles)[:, None],
    }

    patch = _pair(_field(config, "patch_size", default=16))[0]
    values = channels * patch**2
    square = {
        "spatial_shapes": torch.tensor([[4, 4]] * BATCH),
        "pixel_position_ids": torch.cartesian_prod(*[torch.arange(6)] * 2).expand(
            BATCH, -1, -1
        ),
    }
    for count in 36, (size[0] // patch) ** 2:
        for inputs in _with_masks(
            "pixel_values", torch.randn(BATCH, count, values), side
        ):
            yield inputs | square
    depth = _field(config, "temporal_patch_size", "patch_temporal", default=1)
    packed = dict.fromkeys(["grid_thw", "image_grid_thw"], GRID) | {
        "merge_sizes": torch.ones(2, dtype=torch.long),
        "target_sizes": GRID[:, 1:].int(),
    }
    for shape in (
        (PATCHES, depth * values),
        (PATCHES, channels, patch, patch),
        (1, PATCHES, channels, patch, patch),
        (1, channels, patch, PATCHES * patch),
    ):
        yield {"pixel_values": torch.randn(shape)} | packed


def _sounds(config, side):
    names = "num_mel_bins", "feature_projection_input_dim", "input_feat_per_channel"
    bins = _field(config, *names, "input_size", "input_dim", "feature_size", default=80)
    frames = 2 * _field(config, "max_source_positions", default=50)
    for shape in (
        (_field(config, "max_length", default=96), bins),
        (96, 4 * bins),
        (bins, frames),
        (4000,),
        (1, 4000),
    ):
        yield from _with_masks("input_features", torch.randn(BATCH, *shape), side)
    for shape in (50, 560), (1923, 48), (1, 3840):
        yield from _with_masks("input_features", torch.randn(BATCH, *shape), side)
    yield {
        "input_features": torch.randn(bins, 90),
        "feature_lens": torch.tensor([60, 30]),
    }


def _series(config, side):
    length = _field(config, "context_length", default=32)
    yield {"past_values": torch.randn(BATCH, length, 1)}
    yield {
        "past_values": torch.randn(BATCH, length),
        "past_values_padding": 1 - padding_mask(side, length),
        "freq": torch.zeros(BATCH, 1, dtype=torch.long),
    }


def _documents(config, side):
    width = _field(config, "patch_embed_hidden_size", default=1)
    patches = torch.randn(BATCH, LENGTH, 2 + width)
    patches[..., :2] = torch.randint(1, 5, (BATCH, LENGTH, 2))
    return _with_masks("flattened_patches", patches, side)


def _states(config, side):
    width = _field(config, "hidden_size", default=1)
    for shape in (LENGTH, width), (width, LENGTH):
        yield from _with_masks("inputs_embeds", torch.randn(BATCH, *shape), side)


# For each kind of input, the names that models have for it. The makers use the first.
MAKERS = {
    ("pixel_values", "pixel_values_videos", "hidden_states"): _images,
    ("input_features", "input_values", "audio_mel"): _sounds,
    ("past_values",): _series,
    ("flattened_patches",): _documents,
    ("inputs_embeds", "hidden_states", "query_embeds", "latents"): _states,
}


def _candidates(config, takes, side):
    vocabulary = min(_field(config, "vocab_size", default=PLAIN_TOKENS), PLAIN_TOKENS)
    tokens = torch.randint(min(3, vocabulary - 1), vocabulary, (BATCH, LENGTH))
    prompt = {"decoder_input_ids": tokens[:, :7].flip(1)}
    text = {}
    if "input_ids" in takes:
        text = {
            "input_ids": tokens,
            "qformer_input_ids": tokens,
            "attention_mask": padding_mask(side),
            "bbox": torch.randint(100, (BATCH, LENGTH, 4)).sort().values,
            "image_embeds_position_mask": torch.zeros_like(tokens),
        }
    yield prompt | {"attention_mask": padding_mask(side)} | text
    for names, make in MAKERS.items():
        for name in filter(takes.__contains__, names):
            for inputs in make(config, side):
                inputs[name] = inputs.pop(names[0])
                yield prompt | inputs | text


@torch.no_grad()
def inputs_for(model, side):
    """The first of the usual kinds of input that the model runs on."""
    takes = set(inspect.signature(model.forward).parameters)
    torch.manual_seed(0)
    errors = []
    for candidate in _candidates(model.config, takes, side):
        try:
            if complete := UNUSUAL.get(model.config.model_type):
                candidate |= complete(model.config, candidate)
            inputs = {name: value for name, value in candidate.items() if name in takes}
            model(**copy.deepcopy(inputs))
        except Exception as error:
            errors.append(repr(error)[:150])
        else:
            return inputs
    raise AssertionError(f"no usual input suits it: {list(dict.fromkeys(errors))}")
