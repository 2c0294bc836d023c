#!/usr/bin/env bash
# Usage: lint.sh format [PATH...]
#        lint.sh check BUILD_DIR JOBS [PATH...]
set -euo pipefail
cd "$(dirname "$0")/.."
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
  [[ -f $file ]] || continue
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
  [[ $file == *.cpp || $file == *.c ]] || continue
  if grep --quiet --fixed-strings "/$file\"" "$build/compile_commands.json"; then
    compiled+=("$file")
  else
    echo "Not part of $build, so not given to clang-tidy: $file"
  fi
done

status=0
on_files clang-format --dry-run --Werror -- "${sources[@]}" || status=1
on_files ruff format --check -- "${python[@]}" || status=1
on_files ruff check -- "${python[@]}" || status=1
if [[ " ${python[*]}" == *" python/hotplan/"* ]]; then mypy || status=1; fi
python3 scripts/check_layers.py || status=1
# omp.h comes from GCC: as the last place to look, and less an attribute that Clang lacks.
openmp=("--extra-arg=-idirafter$(g++ -print-file-name=include)" '--extra-arg=-D__malloc__(f)=')
echo "Running clang-tidy on ${#compiled[@]} files"
echo "${compiled[@]}" | xargs --no-run-if-empty --max-args=1 --max-procs="$jobs" \
  clang-tidy --quiet -p "$build" "${openmp[@]}" || status=1
exit $status
