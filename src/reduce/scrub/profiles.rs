//! Writing sample profiles anew.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::formats::FileKind;
use crate::profile::Profile;
use crate::reduce::reducer::Reducer;

/// The names in the symbol list.
pub fn listed(profile: &Profile) -> BTreeSet<Vec<u8>> {
    let names = profile.symbols().filter(|name| !name.is_empty());
    names.map(Vec::from).collect()
}

pub fn written(profile: &Profile) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    profile.write(&mut bytes, &profile.write_options()).ok()?;
    Some(bytes)
}

/// Loses comments, unknown sections, and the symbol list that stands beside MD5 names.
pub fn rewrite(reducer: &mut Reducer) -> Result<()> {
    for (name, file) in reducer.best.files_of(&[FileKind::SampleProfile]) {
        let Ok(mut profile) = Profile::read(&file.read()?) else {
            continue;
        };
        if profile.has_md5_names() {
            let listed = listed(&profile);
            profile.rename(|name| listed.contains(name.as_bytes()).then(Vec::new));
        }
        if let Some(bytes) = written(&profile) {
            reducer.offer(reducer.best.with_file(&name, file.with(&bytes)?))?;
        }
    }
    Ok(())
}
