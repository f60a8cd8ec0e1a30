//! Several nodes: convergence, conflicts and rights.
