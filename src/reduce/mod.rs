//! Making an archive smaller.
