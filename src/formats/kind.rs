//! Telling files apart by their first bytes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    ElfObject,
    SharedLibrary,
    /// An ELF executable or a PE image.
    Executable,
    CoffObject,
    Bitcode,
    Archive,
    ThinArchive,
    Resource,
    Pdb,
    /// Known by its use, not by its content.
    Script,
    /// Known by its use, not by its content.
    SampleProfile,
    #[serde(other)]
    Other,
}
