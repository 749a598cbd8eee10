//! How the ELF linkers differ in finding files.

use crate::command::Kind;

/// Where a relative name is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Try {
    Beside,
    WorkingFolder,
    LibraryFolders,
}

/// What makes a script count as inside the sysroot, so that its absolute names are too.
#[derive(Clone, Copy)]
pub enum InSysroot {
    /// One of the folders in its path, as spelled, is the sysroot.
    Spelling,
    RealPath,
    /// A library search found it there.
    Library,
}

/// How to learn the folders that are searched last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    None,
    /// They are in the default script.
    Script,
    /// They show in a failed search.
    Attempts,
}

pub struct Rules {
    /// For `INPUT` in a script among the inputs.
    pub script_input: &'static [Try],
    /// For `INPUT` in a `-T` script.
    pub main_script_input: &'static [Try],
    /// Whether "beside" an included script means beside the one that includes it.
    pub beside_outer_script: bool,
    /// Whether a script's input that a search finds goes into the output by its file name alone.
    pub searched_input_is_library: bool,
    pub in_sysroot: InSysroot,
    /// What stands for the sysroot at the start of a folder or of a script's input.
    pub sysroot_marks: &'static [&'static str],
    /// Whether the marks count in the command line's inputs too.
    pub marks_in_inputs: bool,
    pub built_in: BuiltIn,
    pub skips_other_machines: bool,
    /// Whether `SEARCH_DIR` also serves the libraries that were named before it.
    pub searches_late: bool,
    pub dependent_libraries: bool,
    /// Whether it opens what shared libraries need.
    pub opens_needed: bool,
    /// Whether a file that `SECTIONS` names without wildcards is loaded.
    pub loads_patterns: bool,
    pub loads_plugins: bool,
    /// Whether it refuses an output that leads to an input on its command line.
    pub refuses_input_as_output: bool,
    /// Whether `--chroot` applies to a thin archive's members.
    pub chroot_moves_members: bool,
}

use Try::{Beside, LibraryFolders, WorkingFolder};

/// Where every linker looks for a script that an option or `INCLUDE` names.
pub const SEARCHED: &[Try] = &[WorkingFolder, LibraryFolders];

const LLD: Rules = Rules {
    script_input: &[Beside, WorkingFolder, LibraryFolders],
    main_script_input: &[Beside, WorkingFolder, LibraryFolders],
    beside_outer_script: false,
    searched_input_is_library: true,
    in_sysroot: InSysroot::Spelling,
    sysroot_marks: &["="],
    marks_in_inputs: false,
    built_in: BuiltIn::None,
    skips_other_machines: false,
    searches_late: false,
    dependent_libraries: true,
    opens_needed: false,
    loads_patterns: false,
    loads_plugins: false,
    refuses_input_as_output: false,
    chroot_moves_members: false,
};

const MOLD: Rules = Rules {
    // Only newer versions look beside the script.
    script_input: &[WorkingFolder, LibraryFolders, Beside],
    main_script_input: &[WorkingFolder, LibraryFolders, Beside],
    searched_input_is_library: false,
    in_sysroot: InSysroot::RealPath,
    sysroot_marks: &["=", "$SYSROOT"],
    skips_other_machines: true,
    searches_late: true,
    dependent_libraries: false,
    loads_plugins: true,
    chroot_moves_members: true,
    ..LLD
};

const GOLD: Rules = Rules {
    script_input: &[Beside, LibraryFolders],
    main_script_input: &[Beside, LibraryFolders],
    searched_input_is_library: true,
    in_sysroot: InSysroot::Library,
    built_in: BuiltIn::Attempts,
    ..MOLD
};

const BFD: Rules = Rules {
    script_input: &[Beside, WorkingFolder, LibraryFolders],
    main_script_input: &[WorkingFolder, LibraryFolders],
    beside_outer_script: true,
    marks_in_inputs: true,
    built_in: BuiltIn::Script,
    opens_needed: true,
    loads_patterns: true,
    refuses_input_as_output: true,
    ..MOLD
};

pub fn of(kind: Kind) -> &'static Rules {
    match kind {
        Kind::Bfd => &BFD,
        Kind::Gold => &GOLD,
        Kind::Mold => &MOLD,
        _ => &LLD,
    }
}
