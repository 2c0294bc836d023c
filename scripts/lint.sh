#!/usr/bin/env bash
# Usage: lint.sh format [PATH...]
#        lint.sh check BUILD_DIR JOBS [PATH...]
set -euo pipefail
cd "$(dirname "$0")/.."
# Other releases of these tools format and judge differently.
scripts/install-wheels.sh lint
PATH=$PWD/.venv/bin:$PATH

mode=$1
shift
if [[ $mode == check ]]; then
  build=$1
  jobs=$2
  shift 2
fi

listing=$(git ls-files --cached --others --exclude-standard -- "$@")
sources=()
python=()
while IFS= read -r file; do
  # What a release left behind stays byte for byte.
  [[ -f $file && $file != tests/*/fixtures/* ]] || continue
  case $file in
    *.c | *.h | *.cpp | *.hpp | *.cu | *.cuh) sources+=("$file") ;;
    *.py | *.pyi) python+=("$file") ;;
  esac
done <<<"$listing"

# Runs a command on the files after "--", unless there are none.
on_files() {
  [[ ${*: -1} == -- ]] || "$@"
}

if [[ $mode == format ]]; then
  on_files clang-format -i -- "${sources[@]}"
  on_files ruff format -- "${python[@]}"
  exit
fi

# clang-tidy reads headers through the files that include them, and cannot parse this CUDA version.
compiled=()
for file in "${sources[@]}"; do
  if [[ $file == *.cpp || $file == *.c ]]; then compiled+=("$file"); fi
done

status=0
on_files clang-format --dry-run --Werror -- "${sources[@]}" || status=1
on_files ruff format --check -- "${python[@]}" || status=1
on_files ruff check -- "${python[@]}" || status=1
if [[ " ${python[*]}" == *" python/hotplan/"* ]]; then mypy || status=1; fi
python3 scripts/check_layers.py || status=1
python3 scripts/tidy.py "$build" "$jobs" "${compiled[@]}" || status=1
exit $status
