//! What only Windows can tell about text.

/// Text in the system's ANSI code page as UTF-8. There is no such page here.
pub fn from_ansi(text: &[u8]) -> Option<Vec<u8>> {
    str::from_utf8(text).ok().map(Vec::from)
}
