//! One run of a linker under the user's settings.

use std::io;
use std::path::PathBuf;

use super::session::Session;
use super::{Record, Settings, Skip, Started, probe};
use crate::capture::{self, Destination, When};
use crate::command::{self, Link, Program};
use crate::linker::{Ending, Job, Streams};
use crate::text::{Text, path};

/// Fails only if the linker cannot be started.
pub fn link(
    started: &Started,
    settings: &Settings,
    session: Option<&Session>,
) -> io::Result<Record> {
    let invocation = &started.invocation;
    let mut record = Record::default();
    match started.identify() {
        _ if settings.caps.is_none() => {}
        Program::Linker(kind) => {
            let link = command::parse(kind, invocation);
            record.output = link.output().into();
            record.skipped = skip(&link, &record.output, settings);
        }
        // Such as `lld-link /lib`.
        Program::Other => record.skipped = Some(Skip::Query),
        Program::UnknownLinker => {}
    }
    let wanted = |record: &Record| settings.options.when == When::Always || record.failed();
    let mut options = settings.options.clone();
    let may_displace = options.when == When::Always && session.is_some();
    let is_crowded = may_displace && record.skipped == Some(Skip::Full);
    if is_crowded {
        (options.when, record.skipped) = (When::Failure, None);
    }
    if let Some(skip) = record.skipped {
        let mut job = Job::new(invocation, Streams::Inherit);
        (job.arg0, job.timeout) = (started.arg0.clone(), settings.options.timeout);
        crate::linker::catch_interrupts();
        record.ending = Some(job.run()?.ending);
        record.skipped = (skip != Skip::Full || wanted(&record)).then_some(skip);
        return Ok(record);
    }

    let captured = capture::capture(invocation, started.arg0.clone(), &options)?;
    (record.ending, record.needs_trust) = (captured.ending, captured.needs_trust);
    record.skipped = (is_crowded && !record.failed()).then_some(Skip::Full);
    let session = session.filter(|_| may_displace && record.failed());
    let spare = session.map(successes).unwrap_or_default();
    record.failure = captured
        .failure
        .filter(|_| settings.caps.is_none() || wanted(&record));
    match (
        captured.archive,
        settings.caps,
        &settings.options.destination,
    ) {
        (Some(archive), Some(caps), Destination::Folder(folder))
            if !caps.admit(folder, &archive, &spare) =>
        {
            record.skipped = Some(Skip::Full);
        }
        (archive, ..) => {
            (record.archive, record.warnings) = (archive.map(Text::of), captured.warnings)
        }
    }
    Ok(record)
}

/// The archives that give way to a failed link's.
fn successes(session: &Session) -> Vec<PathBuf> {
    let records = session.records().into_iter();
    let archives = records
        .filter(|record| !record.failed())
        .filter_map(|record| record.archive);
    archives.map(|name| path(&name).into_owned()).collect()
}

/// Does the link as part of a session.
pub fn report(started: &Started, session: &Session, settings: &Settings) -> io::Result<Ending> {
    let is_kept = |record: &Record| record.failed() && record.archive.is_some();
    let has_one_name = matches!(settings.options.destination, Destination::File(_));
    if has_one_name && session.records().iter().any(is_kept) {
        // The first failure is worth more than what follows it.
        return started.run();
    }
    let record = link(started, settings, Some(session))?;
    session.add(&record);
    Ok(record.status())
}

/// None unless it is a linker that we know, with something to link.
#[cfg(target_os = "linux")]
pub fn real_output(started: &Started) -> Option<bstr::BString> {
    let Program::Linker(kind) = started.identify() else {
        return None;
    };
    let link = command::parse(kind, &started.invocation);
    (!probe::only_identifies(&link)).then(|| link.output())
}

/// Whether a script's arguments are a linker's, and not those of a build that is named like one.
#[cfg(target_os = "linux")]
pub fn is_given_a_link(started: &Started) -> bool {
    use crate::command::Role;

    const OBJECTS: [&str; 8] = ["o", "obj", "a", "lib", "so", "rlib", "bc", "res"];
    let Program::Linker(kind) = started.identify() else {
        return false;
    };
    let link = command::parse(kind, &started.invocation);
    let inputs = || {
        link.values(Role::Input)
            .map(|name| link.cwd.join(path(name)))
    };
    let is_object = |file: PathBuf| {
        let end = file.extension().unwrap_or_default();
        OBJECTS.iter().any(|known| end.eq_ignore_ascii_case(known))
    };
    let reads =
        link.has(Role::Library) || link.has(Role::Script) || inputs().any(|file| file.is_file());
    inputs().any(is_object) || (reads && link.has(Role::Output))
}

fn skip(link: &Link, output: &[u8], settings: &Settings) -> Option<Skip> {
    let is_full = || match (&settings.options.destination, settings.caps) {
        (Destination::Folder(folder), Some(caps)) => {
            !settings.options.no_run && !caps.have_room(folder)
        }
        _ => false,
    };
    if probe::only_identifies(link) {
        Some(Skip::Query)
    } else if probe::is_probe(&link.cwd.join(path(output))) {
        Some(Skip::Probe)
    } else if !settings.selects(&path(output), &link.cwd) {
        Some(Skip::Unselected)
    } else {
        is_full().then_some(Skip::Full)
    }
}
