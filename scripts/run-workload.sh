#!/usr/bin/env bash
# Usage: run-workload.sh HOTPLAN [OPTION...]
# Runs Llama 3's GEMMs if HOTPLAN finds a GPU, else GPT-2's on the CPU.
set -euo pipefail
cd "$(dirname "$0")/.."
hotplan=$1
shift

workload=workloads/gpt2.txt
if [[ $("$hotplan" info --json) == *'"name": "cuda:'* ]]; then workload=workloads/llama3-8b.txt; fi
echo "$hotplan run $workload --prepare $*"
exec "$hotplan" run "$workload" --prepare "$@"
