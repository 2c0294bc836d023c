"""Shrinks the default config of any architecture of transformers, going by its fields' names.

Head sizes stay as they are, and so does one layer of each type.
"""

import copy
import re

import transformers
from config_overrides import OVERRIDES, REQUIRED

VOCABULARY = 160
# Inputs use the tokens below this, and special tokens are moved above it.
PLAIN_TOKENS = 100
BATCH = 2
LENGTH = 13
# Shorter than the inputs.
WINDOW = 6
HEADS = 4
WIDEST = 768

WIDTH = re.compile(r"hidden_size|d_model|n_embd|embed_dim|hidden_dim|dim")
QUERY_HEADS = re.compile(
    r"(?!.*(key_value|kv|mamba)).*(attention_heads|(num|n)_heads?)"
)
KV_HEADS = re.compile(r".*(key_value|kv)_heads")
LAYERS = re.compile(
    r"(\w+_)?(num_hidden_layers|num_layers|n_layers?|(en|de)coder_layers)|depth"
)
LARGEST = {
    r".*(intermediate|ffn_hidden|feedforward)_(size|dim)|.*(ffn|mlp)_dim|d_ff|dim_feedforward": 64,
    r".*(sliding_window|sliding_window_size|attention_chunk_size|local_attention)": WINDOW,
    r"(moe_)?(num|n)_(local_|routed_)?experts": 8,
    r"num_experts_per_tok(en)?|moe_top_?k|moe_k|top_k_experts|n_group": 2,
    r"topk_group|first_k_dense_replace|num_dense_layers": 1,
    r".*lora_rank|hidden_size_per_layer_input": 32,
    r"max_position_embeddings": 8192,
    r"num_frames|frames_per_clip": 4,
    r"max_source_positions": 50,
    r"mamba_(d_state|chunk_size)|ssm_state_size": 16,
}


def _is_config(value):
    return isinstance(value, dict) and "model_type" in value


def _parts(fields):
    yield fields
    for value in fields.values():
        if _is_config(value):
            yield from _parts(value)


def _update(fields, changes):
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            _update(fields[name], value)
        else:
            fields[name] = copy.deepcopy(value)


def _numbers(fields, pattern):
    return {
        name: value
        for name, value in fields.items()
        if type(value) is int and re.fullmatch(pattern, name)
    }


def _drop_layers(fields):
    counts = _numbers(fields, LAYERS)
    # A backbone gives the outputs of certain layers. By default that is the last one.
    if len(fields.get("out_indices") or ()) > 1:
        return
    for name in ("out_indices", "out_features", "stage_names", "per_layer_config"):
        fields.pop(name, None)
    lists = {
        name: value
        for name, value in fields.items()
        if isinstance(value, (list, tuple))
        and len(value) in counts.values()
        and (len(value) > 8 or re.search("layer|types", name))
    }
    kinds = list(
        zip(
            *(lists[name] for name in lists if "type" in name or "rope" in name),
            strict=False,
        )
    )
    kept = sorted({0, max(len(kinds), 2) - 1, *(kinds.index(kind) for kind in kinds)})[
        :5
    ]
    fields |= {name: min(count, len(kept)) for name, count in counts.items()}
    fields |= {
        name: [value[at] for at in kept if at < len(value)]
        for name, value in lists.items()
    }


def _drop_heads(fields):
    """Gives the old width with the new one."""
    widths, heads = _numbers(fields, WIDTH), _numbers(fields, QUERY_HEADS)
    width = max(widths.values(), default=0)
    if width <= WIDEST or not heads:
        return {}
    count = heads.get("num_attention_heads", next(iter(heads.values())))
    fields |= dict.fromkeys(heads, HEADS)
    for name, value in _numbers(fields, KV_HEADS).items():
        fields[name] = HEADS if value in heads.values() else min(value, HEADS // 2)
    return {width: width // count * HEADS if width % count == 0 else 256}


def _shrink_images(fields):
    size, patch = fields.get("image_size"), fields.get("patch_size")
    if type(size) is int and type(patch) is int and size > 16 * patch:
        fields["image_size"] = 8 * patch


def tiny_config(model_type):
    kind = transformers.CONFIG_MAPPING[model_type]
    fields = copy.deepcopy(kind(**REQUIRED.get(model_type, {})).to_dict())
    parts = list(_parts(fields))
    # Other fields, also of other parts, must often equal a width or a vocabulary's size.
    replaced, tokens = {}, {}
    for part in parts:
        for pattern, largest in LARGEST.items():
            part |= {
                name: min(n, largest) for name, n in _numbers(part, pattern).items()
            }
        _drop_layers(part)
        _shrink_images(part)
        own = _drop_heads(part)
        part |= {name: own[n] for name, n in _numbers(part, WIDTH).items() if n in own}
        replaced = own | replaced
        part |= {
            name: VOCABULARY
            for name, n in _numbers(part, ".*vocab_size.*").items()
            if n > 5000
        }
    for part in parts:
        for name, n in _numbers(
            part, r".*(hidden|embed|proj|out|model|input).*(size|dim)"
        ).items():
            part[name] = replaced.get(n, n)
        for name, n in _numbers(part, r".*token_(id|index)|pad_index").items():
            if n >= PLAIN_TOKENS:
                part[name] = tokens.setdefault(n, PLAIN_TOKENS + len(tokens))
    for part in reversed(parts):
        _update(part, OVERRIDES.get(part["model_type"], {}))
    return kind.from_dict(fields)
