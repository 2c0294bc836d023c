"""Whole Hugging Face models on padded batches, with "hotplan" attention and with "sdpa".

Both have the same random weights and have seen the length before. A time runs from the call to the
end of its work, so the host's part and the making of masks count.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import (
    AutoModel,
    BertConfig,
    GPT2Config,
    LlamaConfig,
    PreTrainedConfig,
)

import hotplan.torch
from bench import contest
from bench.scorecard import Scorecard


@dataclass(frozen=True)
class Case:
    config: Callable[[], PreTrainedConfig]
    dtype: torch.dtype
    batch: int
    length: int
    pads_left: bool


def four_layers_of_llama3_8b() -> LlamaConfig:
    return LlamaConfig(
        num_hidden_layers=4,
        hidden_size=4096,
        intermediate_size=14336,
        num_attention_heads=32,
        num_key_value_heads=8,
    )


CASES = {
    "llama": Case(four_layers_of_llama3_8b, torch.bfloat16, 8, 2000, pads_left=True),
    "bert": Case(BertConfig, torch.bfloat16, 64, 509, pads_left=False),
    "bert_f32": Case(BertConfig, torch.float32, 32, 509, pads_left=False),
    "gpt2_f32": Case(GPT2Config, torch.float32, 8, 1000, pads_left=True),
}


def measure(case: Case, device: str) -> dict[str, float]:
    lengths = contest.padded_lengths(case.batch, case.length)
    real = contest.real_tokens(lengths, case.length, case.pads_left).to(device)
    inputs = {
        "input_ids": torch.randint(case.config().vocab_size, real.shape, device=device),
        "attention_mask": real.long(),
    }

    def forward_with(attention: str) -> Callable[[], Tensor]:
        torch.manual_seed(0)
        with torch.device(device):
            model = AutoModel.from_config(
                case.config(), attn_implementation=attention, dtype=case.dtype
            ).eval()
        return lambda: model(**inputs).last_hidden_state

    calls = {name: forward_with(name) for name in ("hotplan", "sdpa")}
    ours, theirs = (call()[real] for call in calls.values())
    # Rounding errors add up over the layers.
    contest.check_rows("the last hidden state", ours, theirs, slack=4)
    return contest.take_turns(calls, device)


def main() -> int:
    options = contest.parse_options(argparse.ArgumentParser(description=__doc__), CASES)
    warnings.simplefilter("error", hotplan.torch.FallbackWarning)
    card = Scorecard()

    def run(name: str) -> None:
        times = measure(CASES[name], options.device)
        ours, theirs = times["hotplan"] / 1e3, times["sdpa"] / 1e3
        print(f"{name:10} hotplan {ours:8.2f} ms  sdpa {theirs:8.2f} ms", flush=True)
        card.at_least(f'speed over "sdpa", {name}', theirs / ours, 1)

    status = contest.run_cases(options.cases, run)
    card.print()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
