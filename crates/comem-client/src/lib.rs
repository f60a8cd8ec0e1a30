//! A typed client for comem, shared memory for AI agents.
