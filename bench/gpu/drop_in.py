"""hotplan.torch against PyTorch: the host time of a call, and a Llama at unseen lengths.

Every measurement has a fresh process. They all start up together, and then take turns.
"""

import argparse
import functools
import multiprocessing
import random
import statistics
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from bench.scorecard import Scorecard

Figures = dict[str, float]
Measurement = Callable[[], Figures]
# Few enough that the GPU's queue never fills and holds up the host.
CALLS_IN_A_ROUND = 100
ROUNDS = 15


def host_times(options: argparse.Namespace) -> Measurement:
    import torch
    from torch.nn import functional

    import hotplan.torch

    def operand(*shape: int) -> torch.Tensor:
        return torch.randn(shape, dtype=torch.bfloat16, device=options.device)

    x, weight, gain = operand(16, 1024), operand(1024, 1024), operand(1024)
    q, kv = operand(1, 16, 128, 128), operand(1, 4, 128, 128)
    grouped = {"enable_gqa": True}
    cases: dict[str, tuple[str, tuple[Any, ...], dict[str, Any]]] = {
        "linear": ("linear", (x, weight), {}),
        "linear with bias": ("linear", (x, weight, gain), {}),
        "linear, 512 rows": ("linear", (operand(512, 1024), weight), {}),
        "attention, causal": (
            "scaled_dot_product_attention",
            (q, kv, kv),
            grouped | {"is_causal": True},
        ),
        "attention, decoding": (
            "scaled_dot_product_attention",
            (operand(1, 16, 1, 128), kv, kv),
            grouped,
        ),
        "rms_norm": ("rms_norm", (x, (1024,), gain, 1e-5), {}),
        "layer_norm": ("layer_norm", (x, (1024,), gain, gain), {}),
        "einsum": ("einsum", ("bhqd,bhkd->bhqk", kv, kv), {}),
    }
    calls = {
        f"{case}/{who}": functools.partial(
            getattr(module, name), *arguments, **keywords
        )
        for case, (name, arguments, keywords) in cases.items()
        for who, module in [
            ("hotplan", hotplan.torch),
            ("PyTorch", torch if name == "einsum" else functional),
        ]
    }

    def round_of_each() -> Figures:
        times = {}
        for name, call in calls.items():
            torch.get_device_module(options.device).synchronize()
            start = time.perf_counter()
            for _ in range(CALLS_IN_A_ROUND):
                call()
            times[name] = (time.perf_counter() - start) * 1e6 / CALLS_IN_A_ROUND
        return times

    # Both sides end on the plans that they would keep.
    settled = time.monotonic() + 0.5
    round_of_each()
    while time.monotonic() < settled:
        round_of_each()
    round_of_each()
    hotplan.torch.get_context(options.device).wait()
    return lambda: medians([round_of_each() for _ in range(ROUNDS)])


def random_model(model_type: str, attention: str, options: argparse.Namespace) -> Any:
    """Four layers. A Mixtral has 8 experts, of which a token takes 2."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    import hotplan.torch  # noqa: F401

    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        model_type,
        num_hidden_layers=4,
        hidden_size=options.hidden,
        intermediate_size=options.hidden * 11 // 4,
        num_attention_heads=16,
        num_key_value_heads=4,
        max_position_embeddings=options.longest + options.steps,
    )
    with torch.device(options.device):
        return AutoModelForCausalLM.from_config(
            config, attn_implementation=attention, dtype=torch.bfloat16
        ).eval()


def llama(contender: str, options: argparse.Namespace) -> Measurement:
    attention = "hotplan" if contender == "hotplan" else "sdpa"
    model = random_model("llama", attention, options)
    return prompts_and_decoding(model, contender == "flash", options)


def prompts_and_decoding(
    model: Any, forces_flash: bool, options: argparse.Namespace
) -> Measurement:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    tokens = torch.randint(model.config.vocab_size, (1, options.longest))
    tokens = tokens.to(options.device)
    synchronize = torch.get_device_module(options.device).synchronize

    def generate(lengths: list[int], steps: int) -> Figures:
        start = time.perf_counter()
        for length in lengths:
            state = model(tokens[:, :length], logits_to_keep=1)
        synchronize()
        prompts_done = time.perf_counter()
        for _ in range(steps):
            state = model(
                state.logits.argmax(-1), past_key_values=state.past_key_values
            )
        synchronize()
        return {
            "prompts": prompts_done - start,
            "decoding": time.perf_counter() - prompts_done,
        }

    if forces_flash:
        generate = sdpa_kernel(SDPBackend.FLASH_ATTENTION)(generate)
    generate([24], 2)  # Loads the libraries, at lengths that do not come again.
    lengths = random.Random(0).sample(range(32, options.longest), options.prompts)
    return lambda: generate(lengths, options.steps)


def medians(runs: list[Figures]) -> Figures:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def serve(parent: Connection, set_up: Callable[[], Measurement]) -> None:
    try:
        measure = set_up()
        parent.send("ready")
        parent.recv()
        parent.send(measure())
        parent.recv()  # Its exit would disturb the next in turn.
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()


def start(set_up: Callable[[], Measurement]) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(
        target=serve, args=(theirs, set_up)
    ).start()
    theirs.close()
    return ours


def receive(child: Connection) -> Any:
    """None if the child has failed."""
    try:
        return child.recv()
    except EOFError:
        return None


def report_host_times(figures: Figures, card: Scorecard) -> None:
    print("Host time of a call in us: hotplan, PyTorch")
    for case in dict.fromkeys(name.split("/")[0] for name in figures):
        ours, theirs = figures[f"{case}/hotplan"], figures[f"{case}/PyTorch"]
        print(f"  {case:20} {ours:7.1f} {theirs:7.1f}", flush=True)
        card.at_most(f"host time over PyTorch's, {case}", ours / theirs, 1)


def model_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--hidden", type=int, default=2048)
    parser.add_argument("--longest", type=int, default=2048)
    parser.add_argument("--prompts", type=int, default=40)
    parser.add_argument("--steps", type=int, default=64)
    return parser


def main() -> int:
    parser = model_options(__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of hotplan and of flash")
    options = parser.parse_args()

    contenders = ["default"] + ["hotplan", "flash"] * options.runs
    children = [("host", start(functools.partial(host_times, options)))]
    children += [
        (name, start(functools.partial(llama, name, options))) for name in contenders
    ]
    ready = [(name, child) for name, child in children if receive(child)]

    totals: dict[str, list[float]] = {}
    card = Scorecard()
    finished = 0
    for name, child in ready:
        child.send("go")
        if (figures := receive(child)) is None:
            continue
        finished += 1
        if name == "host":
            report_host_times(figures, card)
        else:
            totals.setdefault(name, []).append(sum(figures.values()))
            parts = ", ".join(
                f"{part} {seconds:.3f} s" for part, seconds in figures.items()
            )
            print(f"Llama with {name:8} {parts}", flush=True)
    for peer, target in ("default", 5), ("flash", 1):
        if peer in totals and "hotplan" in totals:
            speed = statistics.median(totals[peer]) / statistics.median(
                totals["hotplan"]
            )
            card.at_least(f"Llama: speed over PyTorch's {peer}", speed, target)
    card.print()
    for _, child in children:
        child.close()
    return 0 if finished == len(children) else 1


if __name__ == "__main__":
    raise SystemExit(main())
