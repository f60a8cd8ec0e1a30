#!/usr/bin/env bash
# Fetches the model for the test of recall with soft word matching.
set -euo pipefail

model=sentence-transformers/all-MiniLM-L6-v2
folder="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/search/${model#*/}"
mkdir -p "$folder"
cd "$folder"

while read -r sum file; do
  if ! sha256sum --check --status <<<"$sum  $file" 2>/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$file" \
      "${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/main/$file"
    sha256sum --check --quiet <<<"$sum  $file"
  fi
done <<'FILES'
be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037  tokenizer.json
53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db  model.safetensors
FILES
