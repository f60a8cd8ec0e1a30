#!/usr/bin/env bash
# The official MCP client, and the real clients that `comem setup` connects.
set -euo pipefail

tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/agents"
packages=(
    @modelcontextprotocol/sdk@1.32.3
    @anthropic-ai/claude-code@2.1.358
    @openai/codex@0.177.3
    @google/gemini-cli@0.72.0
    opencode-ai@1.19.5
)

if [[ "$(cat "$tools/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
    mkdir -p "$tools"
    npm install --prefix "$tools" --no-audit --no-fund --loglevel=error "${packages[@]}"
    echo "${packages[*]}" >"$tools/installed"
fi
