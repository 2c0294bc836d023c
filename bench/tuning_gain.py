"""Measures what a tuned plan file gains over the untuned choices, on any device.

Tunes each workload into a temporary file, then runs it without and with the file in turn:
untuned, tuned, untuned, ... A workload takes 2 * rounds + 2 processes. A line's time is that of
all its calls, which are the same in every run. Its gain compares the medians, and its noise is the
largest difference between two untuned runs that follow one another.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench.scorecard import Scorecard

Json = dict[str, Any]

# A few runs can agree by chance more closely than any machine repeats itself.
LEAST_NOISE = 0.02


def call_hotplan(
    options: argparse.Namespace, *arguments: str, limit: float | None = None
) -> Json:
    """Past `limit` seconds the command is asked to stop, as `tune` does with its work saved."""
    command = [options.hotplan, *arguments, "--device", options.device, "--json"]
    environment = {
        key: value for key, value in os.environ.items() if key != "HOTPLAN_PLAN_FILE"
    }
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment,
    ) as process:
        try:
            output, errors = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            process.terminate()
            output, errors = process.communicate()
    if process.returncode not in (0, 128 + signal.SIGTERM):
        sys.exit(f"{errors}{' '.join(command)} exited with {process.returncode}")
    return json.loads(output)


def tune(options: argparse.Namespace, workload: Path, plans: Path) -> bool:
    """Returns whether all of the workload is tuned."""
    arguments = ["tune", str(workload), "--output", str(plans), "--no-split"]
    if options.candidates:
        arguments += ["--candidates", str(options.candidates)]
    start = time.monotonic()
    result = call_hotplan(options, *arguments, limit=options.tune_seconds)
    total = result["total"]
    print(f"\n{workload} on {result['device']['model']}")
    print(
        f"tuned {total['items']} of {result['share_items']} items in "
        f"{time.monotonic() - start:.1f} s; {total['changed']} changed, "
        f"for a gain of {total['gain_percent'] or 0:.1f}% by the tuner's own timings",
        flush=True,
    )
    return total["items"] == result["share_items"]


def run(options: argparse.Namespace, workload: Path, *extra: str) -> list[Json]:
    """Returns each line's measurements."""
    calls = ["--calls", str(options.calls), "--prepare", "--no-check"]
    result = call_hotplan(options, "run", str(workload), *calls, *extra)
    return [line["runs"][0] | {"line": line["line"]} for line in result["lines"]]


def print_gains(untuned: list[list[Json]], tuned: list[list[Json]]) -> int:
    """Returns how many lines are slower beyond noise."""
    print(
        f"\n{'untuned ms':>10}  {'tuned ms':>10}  {'gain':>7}  {'noise':>6}  verdict  problem"
    )
    ratios: list[float] = []
    slower = 0
    for index, first in enumerate(untuned[0]):
        times = [lines[index]["total_ms"] for lines in untuned]
        before = statistics.median(times)
        after = statistics.median(lines[index]["total_ms"] for lines in tuned)
        noise = max(
            LEAST_NOISE, *(max(pair) / min(pair) - 1 for pair in pairwise(times))
        )
        verdict = "same"
        if after > before * (1 + noise):
            verdict = "SLOWER"
            slower += 1
        elif before > after * (1 + noise):
            verdict = "faster"
        ratios.append(before / after)
        print(
            f"{before:10.2f}  {after:10.2f}  {before / after - 1:+7.1%}  {noise:6.1%}  "
            f"{verdict:7}  {first['line']}"
        )
    gain = statistics.geometric_mean(ratios) - 1
    print(f"\ngeometric mean gain: {gain:+.1%}")
    return slower


def count(runs: list[list[Json]], counter: str) -> int:
    """The most that any run counted, in preparing and in its calls."""
    return max(
        sum(line["cache_with_prepare"][counter] for line in lines) for lines in runs
    )


def measure(
    options: argparse.Namespace, workload: Path, plans: Path, card: Scorecard
) -> None:
    complete = tune(options, workload, plans)
    untuned = [run(options, workload)]
    tuned: list[list[Json]] = []
    for _ in range(options.rounds):
        tuned.append(run(options, workload, "--plan-file", str(plans)))
        untuned.append(run(options, workload))
    slower = print_gains(untuned, tuned)
    card.at_most(
        f"{workload.name}: tuned lines that are slower beyond noise", slower, 0
    )
    for name, runs in (("without the file", untuned), ("restart from the file", tuned)):
        prepare = statistics.median(
            sum(line["prepare_ms"] for line in lines) for lines in runs
        )
        print(
            f"{name}: {count(runs, 'queries')} queries, {count(runs, 'trials')} trials, "
            f"prepared in {prepare:.1f} ms"
        )
    card.at_most(f"{workload.name}: trials after a restart", count(tuned, "trials"), 0)
    if complete:
        card.at_most(
            f"{workload.name}: queries after a restart", count(tuned, "queries"), 0
        )
    else:
        print("Tuning was cut short, so the restart had to query for the rest.")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("hotplan", help="the hotplan binary")
    parser.add_argument("workloads", nargs="+", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--rounds", type=positive, default=5, help="tuned runs (default: 5)"
    )
    parser.add_argument(
        "--calls", type=positive, default=200, help="a line (default: 200)"
    )
    parser.add_argument(
        "--candidates", type=positive, help="how many tuning tries (default: all)"
    )
    parser.add_argument(
        "--tune-seconds", type=positive, help="stop tuning a workload after this"
    )
    parser.add_argument(
        "--plans", type=Path, help="keep the plans in this file, and resume from it"
    )
    options = parser.parse_args()
    card = Scorecard()
    for workload in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            measure(
                options, workload, options.plans or Path(folder, "plans.hotplan"), card
            )
    card.print()


if __name__ == "__main__":
    main()
