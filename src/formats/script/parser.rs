//! Finding the names among a script's tokens, without recursion and without stopping at errors.

use std::collections::HashSet;
use std::iter::Peekable;

use super::lexer::{Lexer, Token};
use super::{Name, Usage};

/// What the statements between two braces are.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    /// Commands, or the output sections of a fragment.
    Top,
    /// Output sections.
    Sections,
    /// The inside of an output section.
    Contents,
    /// Memory regions, program headers or symbol versions.
    Other,
}

/// What stands between a keyword's parentheses.
#[derive(Clone, Copy)]
enum Arguments {
    Names(Usage),
    /// More of the statement, as in `KEEP(a.o(.text))`.
    Statement,
    Other,
}

fn arguments(keyword: &[u8]) -> Option<Arguments> {
    Some(match keyword {
        b"INPUT" | b"GROUP" | b"STARTUP" | b"LIB" => Arguments::Names(Usage::Input),
        b"SEARCH_DIR" => Arguments::Names(Usage::SearchDir),
        b"TARGET" => Arguments::Names(Usage::Target),
        b"OUTPUT" => Arguments::Names(Usage::Output),
        b"EXCLUDE_FILE" => Arguments::Names(Usage::FilePattern),
        b"KEEP"
        | b"REVERSE"
        | b"SORT"
        | b"SORT_BY_NAME"
        | b"SORT_NONE"
        | b"SORT_BY_ALIGNMENT"
        | b"SORT_BY_INIT_PRIORITY" => Arguments::Statement,
        _ if OTHER_CALLS
            .split(' ')
            .any(|word| word.as_bytes() == keyword) =>
        {
            Arguments::Other
        }
        _ => return None,
    })
}

const OTHER_CALLS: &str = "ASSERT BYTE CLASS ENTRY EXTERN FILL HIDDEN HLL INPUT_SECTION_FLAGS \
    LD_FEATURE LONG MAP NOCROSSREFS NOCROSSREFS_TO OUTPUT_ARCH OUTPUT_FORMAT PROVIDE \
    PROVIDE_HIDDEN QUAD REGION_ALIAS SHORT SQUAD SYSLIB";

/// The names in a script, in order. It may be a fragment that `INCLUDE` puts inside `SECTIONS`,
/// `MEMORY` or an output section.
pub fn parse(text: &[u8]) -> Vec<Name> {
    let mut names = Vec::new();
    each_name(text, true, &mut |name| names.push(name));
    names
}

/// As [`parse`], but each file pattern only once: a script may repeat one for every function.
pub fn parse_distinct(text: &[u8], may_be_fragment: bool) -> Vec<Name> {
    let (mut names, mut patterns) = (Vec::new(), HashSet::new());
    each_name(text, may_be_fragment, &mut |name| {
        if name.usage != Usage::FilePattern || patterns.insert(&text[name.span.clone()]) {
            names.push(name);
        }
    });
    names
}

pub(super) fn each_name(text: &[u8], may_be_fragment: bool, each: &mut dyn FnMut(Name)) {
    let mut parser = Parser {
        tokens: Lexer::new(text).peekable(),
        each,
    };
    // The contents of an output section have no braces and no memory regions.
    let may_be_contents =
        may_be_fragment && !Lexer::new(text).any(|t| matches!(t.text, b"{" | b"ORIGIN" | b"org"));
    let (mut open, mut opening) = (Vec::new(), None);
    while let Some(token) = parser.tokens.next() {
        let block = open.last().copied().unwrap_or(Block::Top);
        match (token.text, block) {
            (b"{", Block::Sections) => open.push(opening.take().unwrap_or(Block::Contents)),
            (b"{", _) => open.push(opening.take().unwrap_or(Block::Other)),
            (b"}", _) => drop(open.pop()),
            (b"INCLUDE", _) => parser.include(),
            (_, Block::Other) => {}
            (b"SECTIONS" | b"OVERWRITE_SECTIONS" | b"OVERLAY", Block::Top | Block::Sections) => {
                opening = Some(Block::Sections);
            }
            (b"MEMORY" | b"PHDRS" | b"VERSION", Block::Top) => opening = Some(Block::Other),
            (b"INSERT", Block::Top) => drop(parser.tokens.nth(1)),
            (b";", _) => opening = None,
            (_, Block::Sections) => {}
            _ if parser.call(token) => {}
            (_, Block::Contents) => parser.content(token, true),
            _ if !may_be_fragment => {}
            _ if may_be_contents => parser.content(token, false),
            // The colon of an output section in a fragment.
            (word, _) if word.contains(&b':') => opening = opening.or(Some(Block::Contents)),
            _ => {}
        }
    }
}

struct Parser<'a> {
    tokens: Peekable<Lexer<'a>>,
    each: &'a mut dyn FnMut(Name),
}

impl Parser<'_> {
    fn eat(&mut self, text: &[u8]) -> bool {
        self.tokens.next_if(|token| token.text == text).is_some()
    }

    fn push(&mut self, token: Token, usage: Usage) {
        if usage != Usage::FilePattern || token.text != b"*" {
            token.name(usage).into_iter().for_each(&mut *self.each);
        }
    }

    fn include(&mut self) {
        if let Some(file) = self.tokens.next() {
            self.push(file, Usage::Include);
        }
    }

    /// Reads a keyword's arguments, if this is one.
    fn call(&mut self, keyword: Token) -> bool {
        match arguments(keyword.text).filter(|_| self.eat(b"(")) {
            Some(Arguments::Names(usage)) => self.list(Some(usage)),
            Some(Arguments::Other) => self.list(None),
            Some(Arguments::Statement) => {}
            None => return false,
        }
        true
    }

    /// Reads up to the parenthesis that closes one just read.
    fn list(&mut self, usage: Option<Usage>) {
        // The depth of an `EXCLUDE_FILE` among section patterns.
        let (mut depth, mut excluding) = (1_usize, None);
        while depth > 0
            && let Some(token) = self.tokens.next()
        {
            match token.text {
                b"(" => depth += 1,
                b")" => {
                    excluding = excluding.filter(|at| *at < depth);
                    depth -= 1;
                }
                b"AS_NEEDED" if self.eat(b"(") => depth += 1,
                b"EXCLUDE_FILE" if self.eat(b"(") => {
                    depth += 1;
                    excluding = Some(depth);
                }
                _ => {
                    if let Some(usage) = excluding.map(|_| Usage::FilePattern).or(usage) {
                        self.push(token, usage);
                    }
                }
            }
        }
    }

    /// Reads an assignment, or a file pattern, or the section patterns that follow one. Unless it
    /// `is_certain` that this is an output section, a bare word must look like a file to be one.
    fn content(&mut self, token: Token, is_certain: bool) {
        let next = self.tokens.peek().map_or(&b""[..], |next| next.text);
        let assigns = matches!(
            next,
            [b'=' | b'<' | b'>' | b'|' | b'&', ..] | [b'+' | b'-' | b'*' | b'/' | b'^', b'=', ..]
        ) || !token.is_quoted() && token.text.contains(&b'=');
        match token.text {
            b"(" => self.list(None),
            b"CONSTRUCTORS" | b"CREATE_OBJECT_SYMBOLS" | b"LINKER_VERSION" => {}
            b"ASCIZ" => drop(self.tokens.next()),
            _ if assigns => {
                while let Some(token) = self
                    .tokens
                    .next_if(|t| !matches!(t.text, b";" | b"," | b"}"))
                {
                    if token.text == b"(" {
                        self.list(None);
                    }
                }
            }
            word if is_certain || next == b"(" || word.ends_with(b".o") || word.contains(&b'/') => {
                self.push(token, Usage::FilePattern);
            }
            _ => {}
        }
    }
}
