#!/usr/bin/env bash
# Usage: configure.sh PRESET ON|OFF|AUTO
# Configures a preset with or without the CUDA providers. AUTO builds them if there is a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=$1
cuda=$2

readonly oldest_driver_for_wheels=580
nvcc=$(command -v "${CUDACXX:-nvcc}" || command -v /usr/local/cuda/bin/nvcc || true)
# Such as that of Debian 12 or Ubuntu 24.04.
if [[ $cuda != OFF && -n $nvcc && $("$nvcc" --version) =~ release\ (1[01]\.|12\.0) ]]; then
  echo "Not using $nvcc, which is older than CUDA 12.1."
  nvcc=
fi

if [[ $cuda == AUTO ]]; then
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null || true)
  if [[ ! $driver =~ ^([0-9]+)\. ]]; then
    echo "No NVIDIA GPU found: building for the CPU."
    cuda=OFF
  elif [[ -z $nvcc ]] && ((BASH_REMATCH[1] < oldest_driver_for_wheels)); then
    echo "Building for the CPU: the GPU needs driver $oldest_driver_for_wheels, or CUDA 12.1 to 12.9."
    cuda=OFF
  fi
fi

options=("-DHOTPLAN_CUDA=$cuda")
if [[ $cuda != OFF && -z $nvcc ]]; then
  scripts/install-cuda.sh
  nvcc=$PWD/.venv/cuda/bin/nvcc
  options+=("-DCMAKE_CUDA_COMPILER=$nvcc")
fi
if [[ $cuda != OFF ]]; then
  scripts/install-wheels.sh cudnn-frontend
  toolkit=$(dirname "$(readlink -f "$nvcc")")/..
  if [[ -z ${CUDNN_ROOT:-} && ! -f $toolkit/include/cudnn.h && ! -f /usr/include/cudnn.h &&
    ! -f /usr/include/$(uname -m)-linux-gnu/cudnn.h && $("$nvcc" --version) == *"release 13."* ]]; then
    scripts/install-wheels.sh cudnn
  fi
fi
if [[ $preset == dev || $preset == ci ]]; then
  scripts/install-wheels.sh python
  options+=(-DHOTPLAN_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/.venv/bin/python")
fi
if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
cmake --preset "$preset" "${options[@]}"
