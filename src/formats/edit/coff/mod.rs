//! COFF objects, with the ordinary header or bigobj's.

mod read;
mod write;

pub(super) use read::read;
pub(super) use write::write;

use super::object::{Place, Symbol};
use crate::formats::coff::BIG_OBJECT;

// Storage classes.
pub const EXTERNAL: u64 = 2;
const STATIC: u64 = 3;
const FILE: u64 = 103;
const WEAK_EXTERNAL: u64 = 105;

const UNINITIALIZED: u64 = 0x80;
/// The first relocation then holds their number.
const MANY_RELOCATIONS: u64 = 0x0100_0000;
const ASSOCIATIVE: u8 = 5;

/// An auxiliary record, without the padding that bigobj adds.
const RECORD: usize = 18;
const SECTION_FIELDS: [usize; 9] = [4, 4, 4, 4, 4, 4, 2, 2, 4];

#[derive(Clone, Debug)]
pub struct Header {
    machine: u64,
    flags: u64,
    big: bool,
}

impl Header {
    /// A symbol's fields after its name.
    fn symbol_fields(&self) -> [usize; 5] {
        [4, if self.big { 4 } else { 2 }, 2, 1, 1]
    }

    fn symbol_size(&self) -> usize {
        if self.big { RECORD + 2 } else { RECORD }
    }
}

/// The section that this symbol's auxiliary record describes, if it does.
fn described_section(symbol: &Symbol) -> Option<usize> {
    match symbol.place {
        Place::Section(at) if symbol.class == [STATIC, 0] && !symbol.extra.is_empty() => Some(at),
        _ => None,
    }
}
