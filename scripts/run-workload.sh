#!/usr/bin/env bash
# Usage: run-workload.sh HOTPLAN [OPTION...]
# Runs a GPT-2 block at random lengths: on the GPU if HOTPLAN finds one, else fewer times on the CPU.
set -euo pipefail
cd "$(dirname "$0")/.."
hotplan=$1
shift

command=("$hotplan" run workloads/gpt2-block.json "$@")
if [[ $* != *--calls* && $("$hotplan" info --json) != *'"name": "cuda:'* ]]; then command+=(--calls 40); fi
echo "${command[*]}"
exec "${command[@]}"
