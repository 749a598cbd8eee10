//! LLVM's sample profiles.
