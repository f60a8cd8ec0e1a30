//! Scenarios that drive real `comem` processes.
