//! Removal, audit, purging, backups and repair.
