//! The options of each linker. [`Row`](super::table::Row) says how to read them.

mod bfd;
mod coff;
mod gold;
mod lld;
mod mingw;
mod mold;

use super::Kind;
use super::table::Table;

/// A linker's tables. The first that has a name decides.
pub fn of(kind: Kind) -> &'static [&'static Table] {
    match kind {
        Kind::Lld => const { &[&lld::OPTIONS] },
        Kind::Bfd => const { &[&bfd::OPTIONS, &bfd::EMULATIONS] },
        Kind::Gold => const { &[&gold::OPTIONS] },
        Kind::Mold => const { &[&mold::OPTIONS] },
        Kind::LldMingw => const { &[&mingw::OPTIONS] },
        Kind::LldLink => const { &[&coff::OPTIONS] },
        Kind::MsvcLink => const { &[&coff::MICROSOFT, &coff::OPTIONS] },
    }
}
