//! The command line on one machine.
