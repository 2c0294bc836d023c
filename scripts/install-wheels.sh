#!/usr/bin/env bash
# Usage: install-wheels.sh NAME
# Installs scripts/requirements-NAME.txt into .venv, unless that very list is installed already.
set -euo pipefail
cd "$(dirname "$0")/.."

requirements=scripts/requirements-$1.txt
installed=.venv/requirements-$1.txt
if cmp --silent "$requirements" "$installed"; then exit 0; fi

scripts/install-packages.sh python
echo "Installing into .venv: $(grep -v '^#' "$requirements" | xargs)"
[[ -x .venv/bin/pip ]] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --no-compile --only-binary :all: --requirement "$requirements"
cp "$requirements" "$installed"
