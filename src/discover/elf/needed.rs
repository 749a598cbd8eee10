//! The libraries that shared libraries need, which GNU ld opens too.

use std::fs;

use bstr::{BString, ByteSlice};
use foldhash::HashSet;

use super::{Reader, Site, Usage, Via};
use crate::command::Role;
use crate::discover::disk::{self, Node};
use crate::discover::finder::named_in;
use crate::formats::{self, Source, script};
use crate::paths::HOST;
use crate::text::{bytes, path};

const DEEPEST_INCLUDE: usize = 8;

impl Reader<'_, '_> {
    pub(super) fn needed_libraries(&mut self) {
        let link = self.link;
        if !self.rules.opens_needed || link.has(Role::Relocatable) {
            return;
        }
        let mut known: HashSet<BString> = HashSet::default();
        for (at, dynamic) in &self.facts.shared {
            let spelled = &self.names.mentions[*at].route.spelled;
            known.insert(
                dynamic
                    .soname
                    .clone()
                    .unwrap_or_else(|| HOST.split(spelled).1.into()),
            );
            known.insert(spelled.clone());
        }
        let mut next = 0;
        while let Some((at, dynamic)) = self.facts.shared.get(next) {
            next += 1;
            let (at, needed, run_paths) = (*at, dynamic.needed.clone(), dynamic.run_paths.clone());
            for name in needed.iter().filter(|&name| known.insert(name.clone())) {
                self.needed(at, name, &run_paths);
            }
        }
    }

    fn needed(&mut self, by: usize, name: &BString, run_paths: &[BString]) {
        let Some(holder) = self.names.mentions[by].file else {
            return;
        };
        if HOST.is_absolute(name) {
            let cause = "is needed by its absolute path, where GNU ld will look for it again";
            return self.finder.differs(name, cause);
        }
        let folders = self.needed_folders(by, run_paths);
        let found = self.first_fit(folders, name).or_else(|| {
            let folders = [self.folders.scripts.clone(), self.built_in_folders()].concat();
            let spelled = |&at: &usize| self.names.mentions[at].route.spelled.clone();
            self.first_fit(folders.iter().map(spelled).collect(), name)
        });
        let why = || named_in(holder, "DT_NEEDED ", name);
        let site = Site::Needed(name.clone());
        if let Some(at) =
            found.and_then(|path| self.open(site, Via::Detour, Usage::Read, &path, &why))
            && let Some(file) = self.names.mentions[at].file
        {
            self.shared_library(at, file);
        }
    }

    /// The first shared library of that name that is for the link's machine.
    fn first_fit(&mut self, folders: Vec<BString>, name: &[u8]) -> Option<BString> {
        let mut paths = folders.into_iter().map(|folder| HOST.join(&folder, name));
        paths.find(|path| {
            let Node::File { real, metadata } = self.finder.probe(path).node else {
                return false;
            };
            let source = fs::File::open(real).map(|file| Source::file(file, metadata.len()));
            let dynamic = source.ok().and_then(|source| formats::dynamic(&source));
            dynamic.is_some_and(|dynamic| {
                self.machine
                    .is_none_or(|machine| machine == dynamic.machine)
            })
        })
    }

    fn needed_folders(&mut self, by: usize, run_paths: &[BString]) -> Vec<BString> {
        let (link, sysroot) = (self.link, self.sysroot());
        let variable = |name| {
            link.env
                .get(name)
                .map(|list| list.as_bstr())
                .filter(|list| !list.is_empty())
        };
        let split = |list: &bstr::BStr| list.split_str(":").map(BString::from).collect::<Vec<_>>();
        let rooted = |folder: BString| match HOST.is_absolute(&folder) {
            true => HOST.join(&sysroot, &folder),
            false => folder,
        };
        let own = link
            .values(Role::RunPath)
            .chain(link.values(Role::SymbolsOrRunPath));
        let mut folders: Vec<_> = link.values(Role::RunPathLink).flat_map(split).collect();
        folders.extend(own.flat_map(split).map(rooted));
        if folders.is_empty() {
            folders.extend(variable("LD_RUN_PATH").into_iter().flat_map(split));
        }
        folders.extend(variable("LD_LIBRARY_PATH").into_iter().flat_map(split));
        folders.extend(run_paths.iter().cloned().map(rooted));
        let mut configured = Vec::new();
        for file in ["/usr/etc/ld.so.conf", "/etc/ld.so.conf"] {
            if configured.is_empty() {
                let file = HOST.resolve(bytes(&link.cwd), &rooted(file.into()));
                read_configuration(&file, 0, &mut configured);
            }
        }
        folders.extend(configured.into_iter().map(rooted));

        let origin = HOST.join(HOST.split(&self.names.mentions[by].route.spelled).0, b".");
        let expand = |folder: &BString| {
            folder
                .replace("${ORIGIN}", &origin)
                .replace("$ORIGIN", &origin)
                .into()
        };
        folders.iter().map(expand).collect()
    }
}

/// Adds the folders that an `ld.so.conf` lists.
fn read_configuration(file: &[u8], depth: usize, folders: &mut Vec<BString>) {
    if depth > DEEPEST_INCLUDE || !path(file).is_file() {
        return;
    }
    for line in fs::read(path(file)).unwrap_or_default().lines() {
        let line = line.split_str("#").next().unwrap_or_default().trim_ascii();
        let Some(patterns) = line.strip_prefix(b"include ") else {
            folders.extend(Some(line.into()).filter(|_| !line.is_empty()));
            continue;
        };
        for pattern in patterns.split(u8::is_ascii_whitespace) {
            let pattern = HOST.resolve(HOST.split(file).0, pattern);
            let (folder, pattern) = HOST.split(&pattern);
            for name in disk::list(&path(folder)) {
                if script::matches(pattern, &name) {
                    read_configuration(&HOST.join(folder, &name), depth + 1, folders);
                }
            }
        }
    }
}
