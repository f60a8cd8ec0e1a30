//! Imports, exports, mirrored folders and skills.

mod document;
mod export;
mod import;
mod mirror;
mod paths;
mod skill;
mod tree;

pub use import::{import, note_push};
pub use mirror::{State, start};

use crate::api::Api;

pub fn routes(api: &mut Api) {
    api.route(import).read(export::export);
    api.read(mirror::add).read(mirror::list).read(mirror::remove);
    api.read(skill::add).read(skill::list).read(skill::get).read(skill::remove);
    api.read(skill::install).read(skill::uninstall);
}
