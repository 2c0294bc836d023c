#!/usr/bin/env bash
# Installs nvcc and the CUDA libraries from NVIDIA's wheels, as a toolkit at .venv/cuda.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-wheels.sh cuda
cd .venv
ln -sfn lib/python3*/site-packages/nvidia/cu13 cuda
# Wheels hold no links, but nvcc looks in lib64 and CMake for names without a version.
ln -sfn lib cuda/lib64
for library in cuda/lib/*.so.*; do
  ln -sf "${library##*/}" "${library%%.so.*}.so"
done
