//! A script's tokens: words, quoted strings and single other bytes.

use bstr::ByteSlice;

use super::{Name, Usage};

#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// With any quotes, so that a quoted name never equals a keyword.
    pub text: &'a [u8],
    pub start: usize,
}

impl Token<'_> {
    pub fn is_quoted(self) -> bool {
        self.text.starts_with(b"\"")
    }

    /// None for punctuation.
    pub fn name(self, usage: Usage) -> Option<Name> {
        let text = match self.text {
            [b'"', inner @ .., b'"'] => inner,
            word @ [first, ..] if is_word_byte(*first) => word,
            _ => return None,
        };
        let span = self.start..self.start + self.text.len();
        Some(Name {
            usage,
            text: text.into(),
            span,
        })
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$/\\~=+[]*?-!^:".contains(&byte)
}

/// A comma between two of a word's bytes is a part of it, as it is of a file's name to GNU ld and
/// gold. lld takes no comma in a list of files at all.
fn word_size(text: &[u8]) -> usize {
    let goes_on = |at: &usize| match &text[*at..] {
        [b',', b'/', b'*', ..] => false,
        [b',', next, ..] => *at > 0 && is_word_byte(*next),
        rest => is_word_byte(rest[0]),
    };
    (0..text.len()).take_while(goes_on).count()
}

/// Whether `text` is one token without quotes.
pub fn is_word(text: &[u8]) -> bool {
    !text.is_empty() && !text.starts_with(b"/*") && text.iter().copied().all(is_word_byte)
}

/// Ends at a comment or a string that is not closed.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let (start, rest) = (self.at, &self.text[self.at..]);
            self.at = self.text.len();
            let (size, is_token) = match rest {
                [] => return None,
                [b'/', b'*', comment @ ..] => (comment.find("*/")? + 4, false),
                [b'#', ..] => (rest.find_byte(b'\n')?, false),
                [b' ' | b'\t'..=b'\r', ..] => (1, false),
                [b'"', string @ ..] => (string.find_byte(b'"')? + 2, true),
                _ => (word_size(rest).max(1), true),
            };
            self.at = start + size;
            if is_token {
                return Some(Token {
                    text: &rest[..size],
                    start,
                });
            }
        }
    }
}
