"""contract, untuned, beside numpy.einsum(optimize=True) in f32 on every core.

NumPy returns its product as it lies, which may be a permuted view, so it is also timed with the
dense output that hotplan writes.
"""

import argparse
import json
import statistics
import subprocess
import timeit
from pathlib import Path

import numpy as np

from bench.scorecard import Scorecard

CALLS = 3
# A larger product takes many seconds, all of them in the BLAS on either side.
MOST_FLOPS = 1e11


def hotplan_seconds(hotplan: str, spec: str, extent: int) -> float:
    """Fails if the result is wrong."""
    line = f"contract spec={spec} extent={extent}"
    command = [hotplan, "run", line, "--device=cpu", f"--calls={CALLS + 1}", "--json"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return float(json.loads(output)["lines"][0]["runs"][0]["done_us"]["p50"]) / 1e6


def numpy_seconds(spec: str, extent: int, *, dense: bool) -> float:
    random = np.random.default_rng(1)
    a, b = (
        random.random([extent] * len(term), dtype=np.float32)
        for term in spec.split("->")[0].split(",")
    )

    def call() -> object:
        product = np.einsum(spec, a, b, optimize=True)
        return np.ascontiguousarray(product) if dense else product

    return statistics.median(timeit.repeat(call, number=1, repeat=CALLS + 1)[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hotplan", help="the path of the hotplan command")
    parser.add_argument("--set", default="tccg", choices=["tccg", "other"])
    arguments = parser.parse_args()
    print(f"NumPy {np.__version__}")
    print(f"{'ms':30}{'hotplan':>9}{'NumPy':>9}{'dense':>9}")
    speeds: dict[bool, list[float]] = {False: [], True: []}
    for line in (
        (Path(__file__).parents[1] / "contractions.txt").read_text().splitlines()
    ):
        if line.startswith("#") or not line.endswith(arguments.set):
            continue
        spec, given, _ = line.split()
        indices = len(set(filter(str.isalpha, spec)))
        extent = min(int(given), int((MOST_FLOPS / 2) ** (1 / indices)))
        ours = hotplan_seconds(arguments.hotplan, spec, extent)
        row = f"{spec:24}{extent:6}{ours * 1e3:9.1f}"
        for dense, found in speeds.items():
            theirs = numpy_seconds(spec, extent, dense=dense)
            found.append(theirs / ours)
            row += f"{theirs * 1e3:9.1f}"
        print(row, flush=True)
    card = Scorecard()
    for dense, found in speeds.items():
        peer = "NumPy with a dense result" if dense else "NumPy"
        card.at_least(
            f"speed over {peer}, geomean", statistics.geometric_mean(found), 1
        )
    card.print()


if __name__ == "__main__":
    main()
