//! Runs the fuzz target that `COMEM_FUZZ_TARGET` names. Any panic is a finding, even one that the
//! core would have caught.
#![no_main]

use std::sync::LazyLock;

use comem_sim::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("COMEM_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("COMEM_FUZZ_TARGET names no target")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Err(finding) = (TARGET.run)(input) {
        panic!("{finding:#}");
    }
});
