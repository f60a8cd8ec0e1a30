//! Removal, audit, backups and repair.
