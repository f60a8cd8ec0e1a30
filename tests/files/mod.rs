//! Imports, exports, mirrored folders and skills.
