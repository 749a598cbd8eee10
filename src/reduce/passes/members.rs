//! Removing the members of libraries, thin ones too.

use anyhow::Result;

use super::Named;
use crate::formats::FileKind;
use crate::formats::edit::Library;
use crate::paths::leaf;
use crate::reduce::reducer::Reducer;

pub const LIBRARIES: [FileKind; 2] = [FileKind::Archive, FileKind::ThinArchive];

pub fn members(reducer: &mut Reducer) -> Result<()> {
    for (name, file) in reducer.best.files_of(&LIBRARIES) {
        let bytes = file.read()?;
        let Some(library) = Library::parse(&bytes) else {
            continue;
        };
        let (base, named) = (reducer.best.clone(), Named::by(reducer));
        let wanted: Vec<_> = library
            .members
            .iter()
            .map(|member| named.has(leaf(&member.name)))
            .collect();
        reducer.halve(&wanted, |taken| {
            let kept = library
                .members
                .iter()
                .zip(taken)
                .filter(|(_, taken)| !**taken);
            let smaller = library.with(kept.map(|(member, _)| member.borrowed()).collect());
            Ok(base.with_file(&name, file.with(&smaller.write())?))
        })?;
    }
    Ok(())
}
