//! LEB128 numbers: seven bits a byte, lowest first.

/// The most bytes that a number is read from.
pub const LONGEST: usize = 10;

/// The low 64 bits of the number that `bytes` start with, and its size. None if it does not end.
#[inline]
pub fn unsigned(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(LONGEST).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return Some((value, index + 1));
        }
    }
    None
}

/// As [`unsigned`], with the sign extended.
pub fn signed(bytes: &[u8]) -> Option<(u64, usize)> {
    let (value, size) = unsigned(bytes)?;
    let spare = 64_usize.saturating_sub(7 * size);
    Some((
        ((value << spare).cast_signed() >> spare).cast_unsigned(),
        size,
    ))
}

/// Appends an unsigned number.
#[inline]
pub fn write(bytes: &mut Vec<u8>, value: impl Into<u64>) {
    let mut value = value.into();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}
