//! linkrepro in a linker's place, where the library has put it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::detach;
use super::protocol::{HOOK, IN_SCRIPT, LINKER, SESSION, names_a_linker};
use crate::capture::Destination;
use crate::files::{Readers, write_whole};
use crate::linker::Ending;
use crate::text::{Text, bytes, path};
use crate::wrap::session::Session;
use crate::wrap::settings::Settings;
use crate::wrap::{Environment, Started, link, shim};

/// Beside the file that [`IN_SCRIPT`] names, once the script's link has been captured.
const SEEN: &str = "seen";

/// Does the link, if this process was started as a session's hook. It prints nothing.
pub fn enter(us: &Path) -> Option<io::Result<Ending>> {
    let folder = us.parent().filter(|_| us.ends_with(HOOK))?;
    let mut file = PathBuf::from(std::env::var_os(LINKER)?);
    let mut started = Started::here();
    let is_script = !started.arg0.iter().any(|name| names_a_linker(bytes(name)));
    if is_script {
        // The kernel has put the interpreter first, and will again.
        let args = &mut started.invocation.args;
        let script = args.iter().position(|word| word == file.as_os_str());
        args.drain(..script.map_or(0, |at| at + 1));
        started.arg0 = None;
    }
    if file.parent() == Some(Path::new("")) {
        file = Path::new(".").join(file);
    }
    started.invocation.program = file.into();
    let hooked = started.invocation.env.clone();
    detach(&mut started.invocation.env);
    shim::bypass(&mut started);

    let Some((session, mut settings)) = Session::join(folder) else {
        return Some(started.run());
    };
    if is_script {
        return Some(script(started, hooked, &session, &settings));
    }
    if let Some(awaited) = hooked
        .get(OsStr::new(IN_SCRIPT))
        .filter(|file| !file.is_empty())
    {
        // The script may also put questions to its linker, and so may the capture around it.
        let Some(output) = link::real_output(&started) else {
            return Some(started.run());
        };
        if !matches!(settings.options.destination, Destination::AsAsked) {
            // The script's clock is running, and would end us while we pack.
            settings.options.timeout = None;
        }
        let ending = link::report(&started, &session, &settings);
        let failed = ending.as_ref().is_ok_and(|ending| !ending.succeeded());
        if failed || fs::read(awaited).is_ok_and(|awaited| awaited == output) {
            let _ = fs::write(Path::new(awaited).with_file_name(SEEN), "");
        }
        return Some(ending);
    }
    Some(link::report(&started, &session, &settings))
}

/// A script named like a linker usually runs one, often with more arguments, and then that link is
/// the one to keep. The script's own archive is kept only if no such link was seen.
fn script(
    mut started: Started,
    mut hooked: Environment,
    session: &Session,
    settings: &Settings,
) -> io::Result<Ending> {
    hooked.remove(OsStr::new(LINKER));
    hooked.insert(SESSION.into(), session.folder().into());
    if !link::is_given_a_link(&started) {
        // Such as `./build-lld`. The variable keeps it from coming here again.
        hooked.insert(IN_SCRIPT.into(), "".into());
        started.invocation.env = hooked;
        return started.run();
    }
    let Ok(scratch) = tempfile::tempdir_in(session.folder()) else {
        return started.run();
    };
    let awaited = scratch.path().join("output");
    if link::real_output(&started).is_none_or(|output| fs::write(&awaited, output).is_err()) {
        return started.run();
    }
    hooked.insert(IN_SCRIPT.into(), awaited.into());
    started.invocation.env = hooked;

    // An archive with a given name must not replace the inner link's.
    let mut outer = settings.clone();
    let wanted = match &settings.options.destination {
        _ if settings.options.no_run => return started.run(),
        Destination::AsAsked => return started.run(),
        Destination::Folder(_) => None,
        Destination::File(file) => {
            let name = file.file_name().unwrap_or_default();
            outer.options.destination = Destination::File(scratch.path().join("outer").join(name));
            Some(file)
        }
    };

    let mut record = link::link(&started, &outer, Some(session))?;
    let archive = record.archive.as_ref().map(|name| path(name).into_owned());
    if scratch.path().join(SEEN).exists() {
        archive.map(fs::remove_file);
        return Ok(record.status());
    }
    if let (Some(archive), Some(wanted)) = (archive, wanted) {
        match deliver(&archive, wanted) {
            Ok(()) => record.archive = Some(Text::of(wanted)),
            Err(error) => {
                record.archive = None;
                record.failure = Some(format!("cannot write {}: {error}", wanted.display()));
            }
        }
    }
    session.add(&record);
    Ok(record.status())
}

fn deliver(from: &Path, to: &Path) -> anyhow::Result<()> {
    if fs::metadata(to).is_ok_and(|found| !found.is_file()) {
        anyhow::bail!("it is not a regular file");
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    write_whole(to, Readers::Usual, |mut file| {
        Ok(io::copy(&mut fs::File::open(from)?, &mut file).map(drop)?)
    })
}
