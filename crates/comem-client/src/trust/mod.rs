//! Taking access back, seeing who did what, undoing it, and recovering from damage.

mod audit;
mod recovery;
mod removal;

pub use audit::*;
pub use recovery::*;
pub use removal::*;
