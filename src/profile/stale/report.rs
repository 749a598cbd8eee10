//! The result of a comparison.

use std::ops::AddAssign;

/// How well a profile fits some code. The figures cover the profile's top-level functions that the
/// code has, and all contexts of a function count as one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Staleness {
    /// The figures in a word.
    pub verdict: Verdict,
    /// A function is stale if its own checksum differs.
    pub functions: Share,
    /// The samples of stale functions, and of stale inlinees in the others.
    pub samples: Share,
    /// Only a binary has call sites to compare.
    pub call_sites: CallSites,
    /// Each function or inlinee whose checksum or call sites differ: the stale ones, hottest
    /// first, and then the rest.
    pub changed: Vec<Changed>,
}

/// See [`Staleness::verdict`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Something could be compared, and it agrees. Where checksums do, call sites need not.
    Fresh,
    /// A checksum differs.
    Stale,
    /// The profile has no checksums, and some call sites differ.
    Shifted,
    /// The code has none of the profile's functions.
    Unrelated,
    /// The code has neither the checksums nor the debug information that this profile needs, or
    /// the profile is line-based and has no call sites to compare.
    Unknown,
}

/// A number of functions or of samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// Those with another checksum than the code's.
    pub stale: u64,
    /// Those for which the code has nothing to compare.
    pub unknown: u64,
    /// All of them.
    pub total: u64,
}

/// A number of places at which a profile records calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSites {
    /// Those where the code calls something else, or nothing.
    pub mismatched: u64,
    /// The mismatched ones that LLVM's matcher would find again.
    pub recovered: u64,
    /// All of them.
    pub total: u64,
}

impl AddAssign for CallSites {
    fn add_assign(&mut self, other: Self) {
        self.mismatched += other.mismatched;
        self.recovered += other.recovered;
        self.total += other.total;
    }
}

/// A function that is not as the profile has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changed {
    /// As the profile has it.
    pub name: Vec<u8>,
    /// Its stale samples, or all of them if only call sites differ.
    pub samples: u64,
    /// The profile's checksum and the code's, if they differ.
    pub checksums: Option<(u64, u64)>,
    /// Its own.
    pub call_sites: CallSites,
}
