#!/usr/bin/env bash
# Usage: test-wheel.sh BUILD_DIR [PYTEST_OPTION...]
# Builds the wheel in a configured tree, so that nothing is compiled twice, and tests it installed.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
shift

scripts/install-wheels.sh python-tests
pip=(.venv/bin/python -m pip --quiet)
rm -rf "$build/wheel"
"${pip[@]}" wheel --no-deps --no-build-isolation --config-settings "build-dir=$build" \
  --wheel-dir "$build/wheel" .
"${pip[@]}" install --no-deps --force-reinstall "$build"/wheel/*.whl
OMP_WAIT_POLICY=passive .venv/bin/pytest --quiet "$@"
