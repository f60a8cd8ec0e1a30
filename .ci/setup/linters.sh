#!/usr/bin/env bash
# The linters for Python, shell and the dependency tree.
set -euo pipefail
tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/linters"

if [ ! -x "$tools/python/bin/mypy" ]; then
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
fi
if ! command -v shellcheck >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq shellcheck
fi
if [ ! -x "$tools/cargo/bin/cargo-machete" ]; then
  # Ready-made builds save several minutes of compiling.
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$tools/cargo" --channel conda-forge cargo-deny=0.19.0 cargo-machete=0.9.1
  else
    cargo install --locked --root "$tools/cargo" cargo-deny@0.19.0 cargo-machete@0.9.1
  fi
fi
