//! Imports, exports, live folders and skills.

mod export;
mod import;

pub use export::*;
pub use import::*;
