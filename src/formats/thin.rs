//! Changing the paths in a thin archive.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use bstr::{BString, ByteSlice};

use super::fields::big;
use super::library::{Entries, Entry, HEADER_SIZE, NAME_FIELD, Role, SIZE_FIELD, THIN_MAGIC};
use super::{LONGEST_NAME, Source};

/// The archive with each path for which `new_name` has an answer replaced; it is asked once for
/// each path. What follows a damaged header is kept, so that a linker meets the same damage.
pub fn rename_thin(
    bytes: &[u8],
    mut new_name: impl FnMut(&[u8]) -> Option<BString>,
) -> Result<Vec<u8>> {
    ensure!(bytes.starts_with(THIN_MAGIC), "it is not a thin archive");
    let source = Source::bytes(bytes.to_vec());
    let mut walk = Entries::new(&source, true);
    let entries: Vec<Entry> = walk.by_ref().collect();

    let (mut table, mut places) = (Vec::new(), HashMap::new());
    let (mut changed, mut unwritable) = (false, None);
    for entry in &entries {
        if let Role::Member { name, .. } = &entry.role
            && !places.contains_key(name)
        {
            let new = new_name(name).unwrap_or_else(|| name.clone());
            if new.len() + 2 > LONGEST_NAME || new.find_byteset(b"\n\0").is_some() {
                unwritable = Some(new.clone());
            }
            changed |= new != *name;
            places.insert(name, table.len());
            table.extend([&new[..], b"/\n"].concat());
        }
    }
    if !changed {
        return Ok(bytes.to_vec());
    }
    if let Some(path) = unwritable {
        bail!("a thin archive cannot hold the path {path:?}");
    }
    table.resize(table.len().next_multiple_of(2), b'\n');

    let (mut out, mut table) = (THIN_MAGIC.to_vec(), Some(table));
    let (mut moved, mut indexes) = (HashMap::new(), Vec::new());
    for entry in &entries {
        let whole = &bytes[entry.offset as usize..entry.data.end as usize];
        match &entry.role {
            Role::Names => {}
            Role::Member { name, position } => {
                if let Some(table) = table.take() {
                    let mut header = format!("{:58}`\n", "//").into_bytes();
                    fill(&mut header[SIZE_FIELD], &table.len().to_string())?;
                    out.extend(header.into_iter().chain(table));
                }
                moved.insert(entry.offset, out.len() as u64);
                let mut header = whole[..HEADER_SIZE].to_vec();
                let position = position.map(|at| format!(":{at}")).unwrap_or_default();
                fill(
                    &mut header[NAME_FIELD],
                    &format!("/{}{position}", places[name]),
                )?;
                out.extend(header);
            }
            Role::Index(_) | Role::Other => {
                if let Role::Index(width) = entry.role {
                    indexes.push((out.len() + HEADER_SIZE..out.len() + whole.len(), width));
                }
                out.extend(whole);
                out.resize(out.len().next_multiple_of(2), b'\n');
            }
        }
    }
    moved.insert(walk.offset, out.len() as u64);
    out.extend(bytes.get(walk.offset as usize..).unwrap_or_default());
    for (nth, (index, width)) in indexes.into_iter().enumerate() {
        shift(&mut out[index], width, nth > 0, &moved)?;
    }
    Ok(out)
}

fn fill(field: &mut [u8], text: &str) -> Result<()> {
    ensure!(text.len() <= field.len(), "its paths are too long in all");
    field.fill(b' ');
    field[..text.len()].copy_from_slice(text.as_bytes());
    Ok(())
}

/// An index starts with a count and that many offsets of headers. They are big-endian, except in
/// the second index that Microsoft's dialect has.
fn shift(index: &mut [u8], width: usize, is_second: bool, moved: &HashMap<u64, u64>) -> Result<()> {
    let turn = |number: &mut [u8]| {
        if is_second && width == 4 {
            number.reverse();
        }
    };
    let mut numbers = index.chunks_exact_mut(width);
    let mut count = numbers
        .next()
        .map(|count| count.to_vec())
        .unwrap_or_default();
    turn(&mut count);
    for number in numbers.take(big(&count, 0, width).unwrap_or(0) as usize) {
        turn(number);
        if let Some(new) = big(number, 0, width).and_then(|old| moved.get(&old)) {
            ensure!(
                width == 8 || *new >> 32 == 0,
                "it outgrows its symbol index"
            );
            number.copy_from_slice(&new.to_be_bytes()[8 - width..]);
        }
        turn(number);
    }
    Ok(())
}
