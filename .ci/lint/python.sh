#!/usr/bin/env bash
# Lints all Python, and checks the types of all but the tests.
set -euo pipefail
tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/linters/python/bin"

"$tools/ruff" check --no-cache .
"$tools/ruff" format --no-cache --check --exclude '*.md' .
# Each folder is a program of its own, with its own module names.
git ls-files '*.py' ':!tests' | xargs dirname | sort -u | while read -r folder; do
  "$tools/mypy" --strict --cache-dir /dev/null --no-error-summary "$folder"/*.py
done
