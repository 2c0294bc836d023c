"""A Llama and a Mixtral after hotplan.torch.patch, against the same models with flash forced.

Each run has a fresh process, in which the prompts' lengths are unseen. The processes start up
together, and then take turns.
"""

import argparse
import functools
import statistics
import warnings

from bench.gpu import drop_in
from bench.gpu.drop_in import Figures, Measurement
from bench.scorecard import Scorecard

MODELS = ["llama", "mixtral"]
TARGET = 1.3
# Of the median token's logits. Rounding gives a few tokens other experts, and those differ by more.
TOLERANCE = 0.05


def set_up(model_type: str, contender: str, options: argparse.Namespace) -> Measurement:
    import torch

    import hotplan.torch

    model = drop_in.random_model(model_type, "sdpa", options)
    if contender == "flash":
        return drop_in.prompts_and_decoding(model, True, options)
    warnings.simplefilter("error", hotplan.torch.FallbackWarning)
    measure = drop_in.prompts_and_decoding(hotplan.torch.patch(model), False, options)

    def measure_and_check() -> Figures:
        figures = measure()
        stock = drop_in.random_model(model_type, "eager", options)
        tokens = torch.arange(24, device=options.device)[None]
        ours, theirs = (one(tokens).logits.float() for one in (model, stock))
        error = ((ours - theirs).norm(dim=-1) / theirs.norm(dim=-1)).median().item()
        if not error <= TOLERANCE:
            raise RuntimeError(f"{model_type}: the logits are off by {error:.3g}")
        return figures

    return measure_and_check


def main() -> int:
    parser = drop_in.model_options(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--runs", type=int, default=2, help="of each contender")
    options = parser.parse_args()

    runs = [
        (model, contender)
        for model in options.models
        for contender in ["patched", "flash"] * options.runs
    ]
    children = [drop_in.start(functools.partial(set_up, *run, options)) for run in runs]
    ready = [drop_in.receive(child) for child in children]
    totals: dict[tuple[str, str], list[float]] = {}
    for run, child, is_ready in zip(runs, children, ready, strict=True):
        if not is_ready:
            continue
        child.send("go")
        if (figures := drop_in.receive(child)) is not None:
            totals.setdefault(run, []).append(sum(figures.values()))
            parts = ", ".join(f"{part} {time:.3f} s" for part, time in figures.items())
            print(f"{run[0]:8} {run[1]:8} {parts}", flush=True)

    card = Scorecard()
    for model in options.models:
        ours, theirs = (totals.get((model, name)) for name in ("patched", "flash"))
        if ours and theirs:
            speed = statistics.median(theirs) / statistics.median(ours)
            card.at_least(f"patched {model}: speed over flash", speed, TARGET)
    card.print()
    for child in children:
        child.close()
    return 0 if sum(map(len, totals.values())) == len(runs) else 1


if __name__ == "__main__":
    raise SystemExit(main())
