//! An overlay's YAML. As a tree it takes thirty times its size, so the items of a large one's lists
//! stay text until they are visited.

use anyhow::{Context, Result, bail, ensure};
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

/// Two levels of YAML make one folder.
const DEEPEST: usize = 256;
const LARGEST_TREE: usize = 256 << 10;

/// The items of the lists that were cut out of a mapping, which has `[N]` in place of each.
#[derive(Default)]
pub struct Lists<'a>(Vec<Vec<&'a str>>);

pub fn load(text: &str) -> Result<(Yaml, Lists<'_>)> {
    match (text.len() > LARGEST_TREE).then(|| split(text)).flatten() {
        Some((rest, lists)) => Ok((tree(&rest)?, lists)),
        None => Ok((tree(text)?, Lists::default())),
    }
}

impl Lists<'_> {
    /// Visits the items of a list in the mapping that these came with.
    pub fn visit(
        &self,
        list: &[Yaml],
        each: &mut dyn FnMut(&Yaml, &Lists) -> Result<()>,
    ) -> Result<()> {
        let number = list.first().and_then(Yaml::as_i64);
        match number.and_then(|number| self.0.get(number as usize)) {
            None => list.iter().try_for_each(|item| each(item, self)),
            Some(items) => items.iter().try_for_each(|item| {
                let (item, lists) = load(item)?;
                each(&item, &lists)
            }),
        }
    }
}

/// None unless the text is one mapping in braces, as LLVM and build systems write it.
fn split(text: &str) -> Option<(String, Lists<'_>)> {
    let bytes = text.as_bytes();
    let (mut rest, mut lists) = (String::new(), Vec::<Vec<&str>>::new());
    let (mut at, mut copied, mut depth) = (0, 0, 0);
    // The last byte that is no space or comment, and where the open list's current item starts.
    let (mut last, mut is_in_list, mut item) = (b',', false, None);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'#' && bytes[..start].last().is_none_or(u8::is_ascii_whitespace) {
            at += memchr::memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
            continue;
        } else if byte.is_ascii_whitespace() {
            continue;
        } else if (depth == 0 && byte != b'{') || depth > DEEPEST {
            return None;
        }
        if is_in_list && depth == 2 {
            match byte {
                b',' | b']' => lists
                    .last_mut()?
                    .extend(item.take().map(|from| &text[from..start])),
                _ => item = item.or(Some(start)),
            }
        }
        match byte {
            b'\'' | b'"' if b"{[,:".contains(&last) => at = end_of_quoted(bytes, start)?,
            b'[' if depth == 1 => {
                rest += &format!("{}{}", &text[copied..at], lists.len());
                lists.push(Vec::new());
                (is_in_list, depth) = (true, 2);
            }
            b']' if is_in_list && depth == 2 => (is_in_list, depth, copied) = (false, 1, start),
            b'}' if is_in_list && depth == 2 => return None,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        last = byte;
    }
    (depth == 0).then(|| (rest + &text[copied..], Lists(lists)))
}

fn end_of_quoted(bytes: &[u8], start: usize) -> Option<usize> {
    let (quote, mut at) = (bytes[start], start + 1);
    loop {
        at += match (quote, bytes.get(at..)?) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
            (_, [byte, ..]) if *byte == quote => return Some(at + 1),
            _ => 1,
        };
    }
}

fn tree(text: &str) -> Result<Yaml> {
    // The loader recurses, and copies what an alias names. LLVM takes no aliases either.
    let (mut events, mut depth) = (Parser::new_from_str(text), 0);
    loop {
        match events.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => bail!("it uses a YAML alias"),
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
        ensure!(
            depth <= DEEPEST as isize,
            "it nests more than {DEEPEST} levels deep"
        );
    }
    YamlLoader::load_from_str(text)?
        .into_iter()
        .next()
        .context("it is empty")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brace_does_not_close_a_list() {
        assert_eq!(split("{a: [1], b: [2]}").unwrap().0, "{a: [0], b: [1]}");
        assert!(split("{[}[}}").is_none());
    }
}
