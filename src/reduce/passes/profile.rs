//! Removing functions from the sample profile.

use anyhow::Result;

use super::Named;
use crate::formats::FileKind;
use crate::profile::Profile;
use crate::reduce::reducer::Reducer;

pub fn functions(reducer: &mut Reducer) -> Result<()> {
    for (name, file) in reducer.best.files_of(&[FileKind::SampleProfile]) {
        // A profile that cannot be read may be the fault itself. As text, it loses lines instead.
        let Ok(profile) = Profile::read(&file.read()?) else {
            continue;
        };
        let (base, named, options) = (
            reducer.best.clone(),
            Named::by(reducer),
            profile.write_options(),
        );
        let wanted: Vec<_> = profile
            .functions()
            .map(|function| named.has(function.name().as_bytes()))
            .collect();
        reducer.halve(&wanted, |taken| {
            let (mut smaller, mut taken, mut bytes) = (profile.clone(), taken.iter(), Vec::new());
            smaller.retain(|_| taken.next() == Some(&false));
            Ok(match smaller.write(&mut bytes, &options) {
                Ok(_) => base.with_file(&name, file.with(&bytes)?),
                Err(_) => base.as_ref().clone(),
            })
        })?;
    }
    Ok(())
}
