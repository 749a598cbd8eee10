//! How two static libraries differ.

use std::io;
use std::path::Path;

use super::pairing::{self, Item};
use super::{Changed, Changes, order};
use crate::formats::{Source, library};
use crate::text::Text;

/// How much of a member is in memory at once.
const CHUNK: u64 = 1 << 20;

struct Member {
    name: Text,
    size: u64,
    hash: blake3::Hash,
}

pub fn compare(a: &Path, b: &Path) -> io::Result<Changes<Changed>> {
    let (a, b) = (read(a)?, read(b)?);
    let partners = pairing::pair(&items(&a), &items(&b));
    let mut changes = Changes::unpaired(&a, &b, &partners, |member| member.name.clone());
    for (ours, partner) in a.iter().zip(&partners) {
        let theirs = partner.map(|partner| &b[partner]);
        if let Some(theirs) = theirs.filter(|theirs| theirs.hash != ours.hash) {
            let names = [ours.name.clone(), theirs.name.clone()];
            (changes.changed).push(Changed::new(names, [ours.size, theirs.size]));
        }
    }
    let moved = order::moved(&partners).into_iter();
    changes.moved = moved.map(|index| a[index].name.clone()).collect();
    Ok(changes)
}

fn items(members: &[Member]) -> Vec<Item<'_>> {
    let items = members.iter().map(|member| Item {
        path: &member.name,
        hash: member.hash.as_bytes(),
        option: None,
    });
    items.collect()
}

fn read(path: &Path) -> io::Result<Vec<Member>> {
    let source = Source::open(path)?;
    let members = library::members(&source).into_iter().map(|member| {
        let mut hasher = blake3::Hasher::new();
        // A thin archive has only names. Its members are inputs, and are compared as such.
        if member.data.is_empty() {
            hasher.update(&pairing::steady_name(&member.name));
        }
        for start in member.data.clone().step_by(CHUNK as usize) {
            hasher.update(&source.read(start..member.data.end.min(start + CHUNK))?);
        }
        Ok(Member {
            name: member.name.into(),
            size: member.data.end - member.data.start,
            hash: hasher.finalize(),
        })
    });
    members.collect()
}
