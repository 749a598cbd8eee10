//! The wildcards of linker scripts.

/// Whether `pattern` matches all of `path`. `*` and `?` match `/` too; `[a-z]`, `[!a]` and `[^a]`
/// are sets, and `\` takes the next byte as it is.
pub fn matches(mut pattern: &[u8], mut path: &[u8]) -> bool {
    // Only the last star ever needs to take more.
    let mut last_star = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            pattern = rest;
            last_star = Some((pattern, path));
            continue;
        }
        let Some((byte, rest)) = path.split_first() else {
            return pattern.is_empty();
        };
        (pattern, path) = match (step(pattern, *byte), last_star) {
            (Some(pattern), _) => (pattern, rest),
            (None, Some((pattern, [_, later @ ..]))) => *last_star.insert((pattern, later)),
            (None, _) => return false,
        };
    }
}

/// The rest of the pattern, if its first element matches `byte`.
fn step(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (hit, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', rest @ ..] => set(rest, byte).unwrap_or((byte == b'[', rest)),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    hit.then_some(rest)
}

/// Whether `byte` is in the set that `pattern` starts inside, and what follows. None if unclosed.
fn set(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let negated = matches!(pattern, [b'!' | b'^', ..]);
    let pattern = &pattern[usize::from(negated)..];
    let end = 1 + memchr::memchr(b']', pattern.get(1..)?)?;
    let (mut members, mut hit) = (&pattern[..end], false);
    while let [low, b'-', high, rest @ ..] | [low @ high, rest @ ..] = members {
        hit |= (*low..=*high).contains(&byte);
        members = rest;
    }
    Some((hit != negated, &pattern[end + 1..]))
}
