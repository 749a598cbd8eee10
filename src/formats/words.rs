//! Windows' quoting, which an object's directives share with response files.

/// The bytes that part words.
pub const SPACE: &[u8] = b" \t\r\n\0";

/// Takes the rest of a word from the start of `text`, and adds what it means to `word`. Returns
/// whether the text ended inside quotes.
pub fn finish(text: &mut &[u8], word: &mut Vec<u8>) -> bool {
    let mut quoted = false;
    loop {
        let (taken, meant) = match *text {
            [] => return quoted,
            [byte, ..] if !quoted && SPACE.contains(byte) => return false,
            rest @ [b'\\', ..] => {
                let run = rest.iter().take_while(|byte| **byte == b'\\').count();
                match rest.get(run) {
                    Some(b'"') => (run + run % 2, &rest[run - run / 2..run + run % 2]),
                    _ => (run, &rest[..run]),
                }
            }
            rest @ [b'"', b'"', ..] if quoted => (2, &rest[..1]),
            rest @ [b'"', ..] => {
                quoted = !quoted;
                (1, &rest[..0])
            }
            rest => (1, &rest[..1]),
        };
        word.extend_from_slice(meant);
        *text = &text[taken..];
    }
}
