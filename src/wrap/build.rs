//! A whole build, with every link in it watched.

use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use super::session::Session;
use super::{Environment, Record, Settings, Skip, Started, preload, variables};
use crate::capture::Destination;
use crate::linker::Ending;
use crate::text::{Text, path};

pub struct Built {
    pub ending: Ending,
    /// Without the runs that only identified a linker.
    pub links: Vec<Record>,
    /// Whether links were reached by preloading, and not just through variables.
    pub preloaded: bool,
    /// About the hooks, not about any one link.
    pub warnings: Vec<String>,
}

/// Fails only if the build cannot be started.
pub fn build(mut started: Started, settings: &Settings) -> io::Result<Built> {
    let mut warnings = Vec::new();
    if let Destination::Folder(folder) = &settings.options.destination
        && let Err(error) = fs::create_dir_all(folder)
    {
        warnings.push(format!("cannot create {}: {error}", folder.display()));
    }
    let env = &mut started.invocation.env;
    let (session, preloaded) = match hook(env, &started.invocation.cwd, settings, &mut warnings) {
        Ok((session, preloaded)) => (Some(session), preloaded),
        Err(error) => {
            warnings.push(format!("no link was watched: {error:#}"));
            (None, false)
        }
    };
    let ending = started.run()?;
    let mut links: Vec<_> = session.iter().flat_map(Session::records).collect();
    links.retain(Record::is_link);
    for link in links.iter_mut().filter(|link| !link.failed()) {
        // It has given way to a failure.
        if link.archive.take_if(|name| !path(name).exists()).is_some() {
            link.skipped = Some(Skip::Full);
            link.warnings.clear();
        }
    }
    for archive in links.iter_mut().filter_map(|link| link.archive.as_mut()) {
        *archive = Text::of(settings.shorten(&path(archive)));
    }
    Ok(Built {
        ending: Record::blame(&links, ending),
        links,
        preloaded,
        warnings,
    })
}

fn hook(
    env: &mut Environment,
    cwd: &Path,
    settings: &Settings,
    warnings: &mut Vec<String>,
) -> Result<(Session, bool)> {
    let session = Session::open(settings)?;
    let preloaded = preload::attach(env, &session).unwrap_or_else(|error| {
        warnings.push(format!("{error:#}"));
        false
    });
    if !preloaded {
        variables::attach(env, cwd, &session)?;
    }
    Ok((session, preloaded))
}
