//! Imports, exports, live folders and skills.

mod export;
mod folder;
mod import;
mod skill;

pub use export::*;
pub use folder::*;
pub use import::*;
pub use skill::*;
