//! The command line on one machine.

mod bad_input;
mod durability;
mod entries;
mod lifecycle;
mod readme;
#[cfg(target_os = "linux")]
mod service;
mod terminal;
mod upgrade;
