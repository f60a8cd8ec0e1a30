//! Git as a carrier of records.
