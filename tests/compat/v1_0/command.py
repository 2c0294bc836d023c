"""Usage: command.py HOTPLAN [FIXTURE]

Lists what scripts rely on in the command, one fact a line: subcommands, flags, the keys and types
of each JSON output, and the CPU's candidates. With a fixture, fails if any of its facts is gone.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

GRAPH = Path(__file__).parents[2] / "graph/fixtures/v2.json"
LINE = "'gemm m=1..3 n=8 k=8'"
# In order, since the later ones read the plan file.
COMMANDS = [
    "info",
    f"run {LINE} --calls 3 --seed 1 --prepare --tuning incremental --candidates 2",
    f"run {LINE} --calls 2 --compare",
    f"run {LINE} --calls 2 --strategy plan-per-shape --no-check",
    "run graph.json --calls 2 --size s=1..4 --scalar alpha=2",
    f"tune {LINE} -o plans --candidates 2 --scratch 1 --no-split",
    f"run {LINE} --calls 2 --plan-file plans",
    "explain gemm m=3 n=8 k=8 --plan-file plans",
    "explain contract 'spec=ak,kb->ab' extent=4 --tune",
    "plans plans",
    "plans plans --from cpu --match gemm --prune --dry-run",
    "plans plans --foreign --untuned --prune",
    "check cpu --op rms_norm",
]
PROBLEMS = [
    "gemm m=64 n=64 k=64",
    "attention s_q=64 s_kv=64 d_qk=16",
    "contract 'spec=akb,kc->cab' extent=8",
    "copy size=8",
    "layer_norm width=8",
    "rms_norm width=8",
    "batch_norm batch=2 channels=2",
]


def keys(value, path):
    """A number may be null where nothing was measured, so the two count as one type."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean"}
    yield f"{path} {kinds.get(type(value), 'number or null')}"


def facts(hotplan, folder):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.match("HOTPLAN_|RANK|OMPI_|PMI_|SLURM_", name)
    }
    environment["OMP_NUM_THREADS"] = "2"

    def output(arguments):
        return subprocess.check_output(
            [hotplan, *shlex.split(arguments)], cwd=folder, env=environment, text=True
        )

    def flags(text):
        for names in re.findall(r"^ +(-[-\w]+(?:, *-[-\w]+)*)", text, re.MULTILINE):
            yield from re.split(", *", names)

    usage = output("--help")
    yield from (f"flag {flag}" for flag in flags(usage))
    for name in re.findall(r"^  ([a-z]+)  ", usage, re.MULTILINE):
        yield from (f"flag {name} {flag}" for flag in flags(output(f"{name} --help")))

    (folder / "graph.json").write_bytes(GRAPH.read_bytes())
    for number, command in enumerate(COMMANDS):
        result = json.loads(output(f"{command} --device cpu --json"))
        yield from keys(result, f"key {command.split()[0]}#{number} ")

    for line in PROBLEMS:
        result = json.loads(output(f"explain {line} --device cpu --json"))
        for candidate in result["candidates"] + result["refusals"]:
            if "/" in candidate["name"]:
                yield f"candidate {line.split()[0]} {candidate['name']}"


def main(hotplan, fixture=None):
    with tempfile.TemporaryDirectory() as folder:
        found = set(facts(Path(hotplan).resolve(), Path(folder)))
    if fixture is None:
        print(*sorted(found), sep="\n")
        return
    released = set(Path(fixture).read_text().splitlines())
    assert released, f"{fixture} is empty"
    if gone := released - found:
        sys.exit("\n".join(["The command no longer has:", *sorted(gone)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
