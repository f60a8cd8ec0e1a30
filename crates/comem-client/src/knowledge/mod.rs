//! Statistics, reflection, summaries and publishing.
