//! Whether a link needs its LTO plugin. Drivers pass one whatever the inputs are.

use bstr::ByteSlice;

use super::Reader;
use crate::archive::manifest::{Plugin, PluginKind};
use crate::command::Role;
use crate::paths::HOST;
use crate::text::Text;

const PLUGINS: [(&str, PluginKind); 2] = [
    ("lto_plugin", PluginKind::Gcc),
    ("LLVMgold", PluginKind::Llvm),
];
const GCC_VARIABLES: [&str; 2] = ["COLLECT_GCC", "COLLECT_GCC_OPTIONS"];

impl Reader<'_, '_> {
    /// Marks a plugin that no input needs as spent, with its options.
    pub(super) fn choose_plugin(&mut self) {
        let mut spent = false;
        for (index, arg) in self.link.args.iter().enumerate() {
            if arg.role == Role::Plugin {
                spent = !self.rules.loads_plugins || !self.keeps_plugin(&arg.value);
            }
            // lld ignores the plugin, and takes its options for its own.
            let belongs = arg.role == Role::Plugin || (arg.for_plugin && self.rules.loads_plugins);
            if spent && belongs {
                self.names.spent.push(index);
            }
        }
    }

    fn keeps_plugin(&mut self, path: &[u8]) -> bool {
        let name = HOST.split(path).1;
        let Some(&(_, kind)) = PLUGINS.iter().find(|(part, _)| name.contains_str(part)) else {
            self.finder
                .differs(path, "is a plugin, and plugins are never packed");
            return true;
        };
        let (needed, variables): (_, &[_]) = match kind {
            PluginKind::Gcc => (self.facts.gcc_lto, &GCC_VARIABLES),
            PluginKind::Llvm => (self.facts.bitcode, &[]),
        };
        if needed {
            let set = |name: &&str| {
                Some((
                    name.to_string(),
                    Text::of(self.env.get(std::ffi::OsStr::new(name))?),
                ))
            };
            self.names.plugin = Some(Plugin {
                kind,
                original: path.into(),
                environment: variables.iter().filter_map(set).collect(),
            });
        }
        needed
    }
}
