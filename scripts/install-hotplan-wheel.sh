#!/usr/bin/env bash
# Usage: install-hotplan-wheel.sh BUILD_DIR
# Builds the wheel in a configured tree, so that nothing is compiled twice, and installs it into .venv
# beside PyTorch.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

scripts/install-wheels.sh python-tests
pip=(.venv/bin/python -m pip --quiet)
rm -rf "$build/wheel"
"${pip[@]}" wheel --no-deps --no-build-isolation --config-settings "build-dir=$build" \
  --wheel-dir "$build/wheel" .
"${pip[@]}" install --no-deps --force-reinstall "$build"/wheel/*.whl
