//! The checksums that pseudo probes leave in a module's metadata.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{
    BLOCKINFO_BLOCK, METADATA_BLOCK, METADATA_NAME, METADATA_NAMED_NODE, METADATA_NODE,
    METADATA_STRINGS, METADATA_WITHOUT_ID, MODULE_FUNCTION, read_blockinfo, strings,
};
use crate::formats::Source;
use crate::formats::bitcode::stream::{Abbreviation, Cursor, Entry};
use crate::formats::bitcode::{Bitcode, MODULE_BLOCK, STRTAB_BLOCK};
use crate::formats::fields::slice;
use crate::formats::source::Window;
use crate::formats::table::Table;

/// Variables, functions, aliases and indirect functions.
const MODULE_VALUES: [u64; 4] = [7, MODULE_FUNCTION, 14, 18];
const CONSTANTS_BLOCK: u64 = 11;
const CONSTANT_SET_TYPE: u64 = 1;
const CONSTANT_ZERO: u64 = 2;
const CONSTANT_INTEGER: u64 = 4;
const METADATA_VALUE: u64 = 2;
const EXTERNAL_LINKAGE: u64 = 0;

const LIST: &[u8] = b"llvm.pseudo_probe_desc";

/// A function that was given probes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub guid: u64,
    pub checksum: u64,
    pub name: Vec<u8>,
    /// Whether a program can have no other function of this name.
    pub is_unique: bool,
}

/// Those of every module in a bitcode file. None if it is damaged.
pub fn checksums(source: &Source, object: Range<u64>) -> Option<Vec<Checksum>> {
    let window = Window::new(source, object)?;
    let bitcode = Bitcode::parse(&window)?;
    let names = bitcode
        .blob(STRTAB_BLOCK)
        .and_then(|blob| bitcode.read(&blob));
    let mut all = None;
    for block in bitcode
        .blocks
        .iter()
        .filter(|block| block.id == MODULE_BLOCK)
    {
        let body = bitcode.read(&block.body)?;
        let module = Module::read(&body, block.width, names.as_deref().unwrap_or_default())?;
        all.get_or_insert_with(Vec::new).extend(module);
    }
    all
}

/// What a metadata id stands for, as far as a descriptor can refer to it.
#[derive(Clone, Copy)]
enum Item<'a> {
    Text(&'a [u8]),
    Integer(u64),
    Triple([u32; 3]),
    Other,
}

#[derive(Default)]
struct Module<'a> {
    /// The integer that each value id stands for.
    values: Vec<Option<u64>>,
    items: Vec<Item<'a>>,
    unique: HashSet<&'a [u8]>,
}

impl<'a> Module<'a> {
    fn read(body: &'a [u8], width: u32, names: &'a [u8]) -> Option<Vec<Checksum>> {
        let mut module = Self::default();
        let mut shared: HashMap<u64, Vec<Abbreviation>> = HashMap::new();
        let mut cursor = Cursor::new(body, width, &[]);
        while let Some(entry) = cursor.next() {
            match entry {
                Entry::Record(code) if MODULE_VALUES.contains(&code) => {
                    module.values.push(None);
                    if let (MODULE_FUNCTION, &[offset, size, _, _, 0, EXTERNAL_LINKAGE, ..]) =
                        (code, &cursor.operands[..])
                    {
                        module.unique.extend(slice(names, offset, size));
                    }
                }
                Entry::Record(_) => {}
                Entry::Block {
                    id,
                    width,
                    body: part,
                } => {
                    let body = &body[part];
                    let inner =
                        Cursor::new(body, width, shared.get(&id).map_or(&[][..], Vec::as_slice));
                    match id {
                        BLOCKINFO_BLOCK => shared = read_blockinfo(inner),
                        CONSTANTS_BLOCK => module.read_constants(inner),
                        METADATA_BLOCK => {
                            if let Some(list) = module.read_metadata(inner, body) {
                                return module.descriptors(&list, body.len());
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
        Some(Vec::new())
    }

    fn read_constants(&mut self, mut cursor: Cursor) {
        while let Some(entry) = cursor.next() {
            self.values.push(match (entry, &cursor.operands[..]) {
                (Entry::Record(CONSTANT_SET_TYPE) | Entry::Block { .. }, _) => continue,
                (Entry::Record(CONSTANT_ZERO), _) => Some(0),
                // The lowest bit is the sign, and "minus zero" the least number.
                (Entry::Record(CONSTANT_INTEGER), [1]) => Some(1 << 63),
                (Entry::Record(CONSTANT_INTEGER), [n]) if n & 1 == 1 => {
                    Some((n >> 1).wrapping_neg())
                }
                (Entry::Record(CONSTANT_INTEGER), [n]) => Some(n >> 1),
                _ => None,
            });
        }
    }

    /// Numbers the metadata up to the list of descriptors, and returns their ids.
    fn read_metadata(&mut self, mut cursor: Cursor, body: &'a [u8]) -> Option<Vec<u64>> {
        let mut is_list = false;
        while let Some(entry) = cursor.next() {
            let Entry::Record(code) = entry else { continue };
            match (code, &cursor.operands[..]) {
                (METADATA_STRINGS, operands) => {
                    let each = |span| self.items.push(Item::Text(&body[span]));
                    strings(
                        operands,
                        &Table::Held(body.into()),
                        cursor.blob.clone()?,
                        each,
                    )?;
                }
                (METADATA_NAME, name) => {
                    is_list = name.iter().copied().eq(LIST.iter().map(|c| u64::from(*c)))
                }
                (METADATA_NAMED_NODE, ids) if is_list => return Some(ids.to_vec()),
                (METADATA_NAMED_NODE, _) => {}
                _ if METADATA_WITHOUT_ID.contains(&code) => {}
                (METADATA_VALUE, &[_, value]) => {
                    let integer = self.values.get(value as usize).copied().flatten();
                    self.items.push(integer.map_or(Item::Other, Item::Integer));
                }
                (METADATA_NODE, &[a, b, c]) => {
                    self.items
                        .push(Item::Triple([a, b, c].map(|id| id.wrapping_sub(1) as u32)));
                }
                _ => self.items.push(Item::Other),
            }
        }
        None
    }

    fn descriptors(&self, list: &[u64], block_size: usize) -> Option<Vec<Checksum>> {
        // A list may repeat one long name, so what it expands to is limited.
        let mut room = 64 * block_size;
        let item = |id: u64| self.items.get(id as usize).copied();
        let descriptor = |id: &u64| {
            let Item::Triple(ids) = item(*id)? else {
                return None;
            };
            let [
                Some(Item::Integer(guid)),
                Some(Item::Integer(checksum)),
                Some(Item::Text(name)),
            ] = ids.map(|id| item(id.into()))
            else {
                return None;
            };
            room = room.checked_sub(name.len())?;
            Some(Checksum {
                guid,
                checksum,
                name: name.to_vec(),
                is_unique: self.unique.contains(name),
            })
        };
        list.iter().map(descriptor).collect()
    }
}
