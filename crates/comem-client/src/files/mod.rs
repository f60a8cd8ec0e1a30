//! Imports, exports, live folders and skills.
