//! Several nodes: convergence, conflicts and rights.

mod catching_up;
mod partitions;
mod rights;
