//! Numbers and strings in bytes that may be cut short.

use std::borrow::Cow;

/// The little-endian number of `size` bytes at `offset`.
pub fn little(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    let mut number = [0; 8];
    number[..size].copy_from_slice(bytes.get(offset..)?.get(..size)?);
    Some(u64::from_le_bytes(number))
}

/// The big-endian number of `size` bytes at `offset`.
pub fn big(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(little(bytes, offset, size)?.swap_bytes() >> (64 - 8 * size))
}

/// The decimal number that `text` starts with.
pub fn decimal(text: &[u8]) -> Option<u64> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&text[..digits]).ok()?.parse().ok()
}

pub fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    rest.get(..usize::try_from(size).ok()?)
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// The NUL-ended string at `offset` in a table.
pub fn string_at(table: &[u8], offset: u64) -> Option<&[u8]> {
    table.get(usize::try_from(offset).ok()?..).map(until_nul)
}

/// Text without its byte order mark, and as UTF-8 if the mark says UTF-16.
pub fn unmarked(text: &[u8]) -> Cow<'_, [u8]> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match text {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.into(),
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return text.into(),
    };
    let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into_bytes().into()
}
