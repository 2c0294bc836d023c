"""A tiny model with random weights, for any architecture of transformers."""

import copy
import importlib
import inspect
import pkgutil

import torch
import transformers

MOST_PARAMETERS = 150e6


def model_class(model_type):
    """The class that generates, if there is one, else the bare model. None for a mere part."""
    config = transformers.CONFIG_MAPPING[model_type]
    if alias := transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(
        config, None
    ) or transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(config, None):
        if alias.__module__.rpartition(".")[0] != config.__module__.rpartition(".")[0]:
            return alias
    package = importlib.import_module(config.__module__.rpartition(".")[0])
    classes = [
        value
        for module in pkgutil.iter_modules(package.__path__)
        if module.name.startswith("modeling_")
        for value in vars(
            importlib.import_module(f"{package.__name__}.{module.name}")
        ).values()
        if inspect.isclass(value)
        and issubclass(value, transformers.PreTrainedModel)
        and value.config_class is config
        and value.forward is not torch.nn.Module.forward
    ]
    # Encoders such as BERT have a class that generates too, for another config.
    decodes = getattr(config, "is_decoder", True) or getattr(
        config, "is_encoder_decoder", False
    )

    def rank(kind):
        name = kind.__name__
        generates = decodes and issubclass(kind, transformers.GenerationMixin)
        return (
            "TextToUnit" in name,
            not generates,
            "Conditional" not in name,
            not name.endswith("Model"),
            len(name),
        )

    return min(classes, key=rank, default=None)


def build(kind, config, attention):
    torch.manual_seed(0)
    return kind._from_config(
        copy.deepcopy(config), attn_implementation=attention, dtype=torch.float32
    ).eval()


@torch.no_grad()
def reference_model(kind, config, attention):
    """Its weights make attention neither uniform nor one-hot, and open the gates that start at zero."""
    with torch.device("meta"):
        count = build(kind, config, attention).num_parameters()
    assert count < MOST_PARAMETERS, f"the tiny model has {count} parameters"
    model = build(kind, config, attention)
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            if isinstance(module, torch.nn.Linear) and parameter.dim() == 2:
                parameter.normal_(std=module.in_features**-0.5)
            # A few models leave their experts' memory as they found it.
            elif (
                parameter.is_floating_point()
                and parameter.numel()
                and not 1e-3 < parameter.abs().max() < 1e6
            ):
                parameter.normal_(std=0.1)
    for module in model.modules():
        # Unscaled scores would give one key all the weight, and keys seen by mistake none.
        if isinstance(scale := getattr(module, "scaling", None), float) and scale == 1:
            for name in "q_norm", "q_proj", "q":
                if hasattr(getattr(module, name, None), "weight"):
                    getattr(module, name).weight.mul_(0.1)
                    break
    return model


def twin(model, config, attention):
    """With the same weights."""
    other = build(type(model), config, attention)
    other.load_state_dict(model.state_dict(), assign=True)
    return other
