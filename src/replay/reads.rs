//! What the linker's own rules say about the files of a replay.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::BString;

use crate::command::{self, Invocation, Kind};
use crate::discover::{self, Before};
use crate::linker::Job;
use crate::text::{self, Text};

pub struct Reads {
    pub outside: Vec<Text>,
    pub missing: Vec<BString>,
    pub output: PathBuf,
    /// A loop or too deep a nest, on which linkers crash or never end.
    pub endless: Option<String>,
}

impl Reads {
    /// Runs `beside` meanwhile.
    pub fn of<T>(
        job: &Job,
        kind: Kind,
        root: &Path,
        beside: impl FnOnce() -> T,
    ) -> Result<(Self, T)> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(16 << 20);
            let reads = thread.spawn_scoped(scope, || Self::find(job, kind, root));
            let (reads, done) = (reads.context("cannot start a thread")?, beside());
            Ok((
                reads
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                done,
            ))
        })
    }

    fn find(job: &Job, kind: Kind, root: &Path) -> Self {
        let invocation = Invocation {
            program: job.program.clone(),
            args: job.args.clone(),
            cwd: job.cwd.clone(),
            env: job.env.clone(),
        };
        let inputs = discover::discover(
            &command::parse(kind, &invocation),
            &job.env,
            &Before::default(),
        );
        let files = inputs.files.iter().map(|file| &file.real);
        Self {
            outside: files
                .filter(|real| !real.starts_with(root))
                .map(Text::of)
                .collect(),
            missing: inputs.missing,
            output: job.cwd.join(text::path(&inputs.output)),
            endless: inputs.endless,
        }
    }
}
