//! Changing the paths in a thin archive.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use bstr::{BString, ByteSlice};

use super::fields::big;
use super::library::{Entries, Entry, HEADER_SIZE, NAME_FIELD, Role, SIZE_FIELD, THIN_MAGIC};
use super::{LONGEST_NAME, Source};

/// Writes the archive with each path for which `new_name` has an answer replaced; it is asked once
/// for each path. What follows a damaged header is kept, so that a linker meets the same damage.
pub fn rename_thin<W: Write>(
    source: &Source,
    mut new_name: impl FnMut(&[u8]) -> Option<BString>,
    mut out: W,
) -> Result<W> {
    let is_thin = source.read(0..8).is_ok_and(|magic| *magic == *THIN_MAGIC);
    ensure!(is_thin, "it is not a thin archive");
    let mut walk = Entries::new(source, true);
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
        copy(source, 0..source.len(), &mut out)?;
        return Ok(out);
    }
    if let Some(path) = unwritable {
        bail!("a thin archive cannot hold the path {path:?}");
    }
    table.resize(table.len().next_multiple_of(2), b'\n');

    // An index comes before the headers whose new places it has.
    let (mut moved, mut at) = (HashMap::new(), THIN_MAGIC.len() as u64);
    for entry in &entries {
        match entry.role {
            Role::Names => {}
            Role::Member { .. } => {
                if moved.is_empty() {
                    at += (HEADER_SIZE + table.len()) as u64;
                }
                moved.insert(entry.offset, at);
                at += HEADER_SIZE as u64;
            }
            Role::Index(_) | Role::Other => {
                at += (entry.data.end - entry.offset).next_multiple_of(2);
            }
        }
    }
    moved.insert(walk.offset, at);

    out.write_all(THIN_MAGIC)?;
    let (mut table, mut is_second) = (Some(table), false);
    for entry in &entries {
        let header = entry.offset..entry.offset + HEADER_SIZE as u64;
        match &entry.role {
            Role::Names => continue,
            Role::Member { name, position } => {
                if let Some(table) = table.take() {
                    let mut header = format!("{:58}`\n", "//").into_bytes();
                    fill(&mut header[SIZE_FIELD], &table.len().to_string())?;
                    out.write_all(&header)?;
                    out.write_all(&table)?;
                }
                let mut header = source.read(header)?.into_owned();
                let position = position.map(|at| format!(":{at}")).unwrap_or_default();
                fill(
                    &mut header[NAME_FIELD],
                    &format!("/{}{position}", places[name]),
                )?;
                out.write_all(&header)?;
                continue;
            }
            &Role::Index(width) => {
                copy(source, header, &mut out)?;
                let turned = std::mem::replace(&mut is_second, true) && width == 4;
                let mut left = None;
                for piece in source.pieces(entry.data.clone()) {
                    let mut piece = piece?.into_owned();
                    shift(&mut piece, width, turned, &mut left, &moved)?;
                    out.write_all(&piece)?;
                }
            }
            Role::Other => copy(source, entry.offset..entry.data.end, &mut out)?,
        }
        if (entry.data.end - entry.offset) % 2 == 1 {
            out.write_all(b"\n")?;
        }
    }
    copy(source, walk.offset..source.len(), &mut out)?;
    Ok(out)
}

fn copy(source: &Source, range: Range<u64>, out: &mut impl Write) -> io::Result<()> {
    source
        .pieces(range)
        .try_for_each(|piece| out.write_all(&piece?))
}

fn fill(field: &mut [u8], text: &str) -> Result<()> {
    ensure!(text.len() <= field.len(), "its paths are too long in all");
    field.fill(b' ');
    field[..text.len()].copy_from_slice(text.as_bytes());
    Ok(())
}

/// An index starts with a count and that many offsets of headers. They are big-endian, except in
/// the second index that Microsoft's dialect has, which is `turned`. `left` carries the count from
/// one piece to the next.
fn shift(
    piece: &mut [u8],
    width: usize,
    turned: bool,
    left: &mut Option<u64>,
    moved: &HashMap<u64, u64>,
) -> Result<()> {
    let turn = |number: &mut [u8]| {
        if turned {
            number.reverse();
        }
    };
    for number in piece.chunks_exact_mut(width) {
        if *left == Some(0) {
            break;
        }
        turn(number);
        let value = big(number, 0, width).unwrap_or(0);
        if let Some(new) = left.and(moved.get(&value)) {
            ensure!(
                width == 8 || *new >> 32 == 0,
                "it outgrows its symbol index"
            );
            number.copy_from_slice(&new.to_be_bytes()[8 - width..]);
        }
        turn(number);
        *left = Some(left.map_or(value, |left| left - 1));
    }
    Ok(())
}
