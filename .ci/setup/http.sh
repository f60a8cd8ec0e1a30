#!/usr/bin/env bash
# Stock clients for the HTTP tests: Schemathesis, a WebSocket client and the Prometheus parser.
set -euo pipefail

tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/http"
packages=(schemathesis==4.32.5 websockets==17.4 prometheus-client==0.27.0)

if [[ "$(cat "$tools/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
    echo "${packages[*]}" >"$tools/installed"
fi
