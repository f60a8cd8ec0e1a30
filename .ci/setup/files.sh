#!/usr/bin/env bash
# Installs the programs whose files the import and export tests exchange with comem.
set -euo pipefail

tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/files"
packages=(@automerge/automerge@3.5.0 @modelcontextprotocol/server-memory@2026.8.31)

if [[ "$(cat "$tools/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
  mkdir -p "$tools"
  npm install --prefix "$tools" --no-audit --no-fund --ignore-scripts --loglevel error "${packages[@]}"
  echo "${packages[*]}" >"$tools/installed"
fi
