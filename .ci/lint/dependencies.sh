#!/usr/bin/env bash
# Every dependency is used, comes from the registry, and has a licence that suits ours.
set -euo pipefail
tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/linters/cargo/bin"

"$tools/cargo-machete" crates simulations
"$tools/cargo-deny" --locked --workspace check --hide-inclusion-graph licenses sources
# These two stand outside the workspace, where `cargo fmt` does not look.
rustfmt --check --edition 2024 simulations/fuzz/src/main.rs simulations/speed/peers/iroh/src/main.rs
