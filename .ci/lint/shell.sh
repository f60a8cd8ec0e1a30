#!/usr/bin/env bash
set -euo pipefail

git grep -lE '^#!.*\b(ba)?sh$' -- ':!*.rs' ':!*.md' | xargs shellcheck
