//! Getting in front of the linker: drivers, shims and whole builds.
