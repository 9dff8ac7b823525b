//! Finds the tools that a program names literally. It reads only as much of the language as tells code from text.

use toolwire_spec::names::SEPARATOR;

/// After these words a slash starts a regular expression.
const BEFORE_A_VALUE: [&str; 9] = [
    "await", "case", "do", "else", "in", "of", "return", "typeof", "yield",
];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    /// What stands between the quotes. It is empty for a regular expression, and for a template that holds code.
    Text(&'a str),
    Sign(u8),
}

/// Each name in `tools.name` or `tools["name"]`, with its line.
pub(crate) fn literal_tools(code: &str) -> Vec<(&str, usize)> {
    use Token::{Sign, Text, Word};
    let (tokens, lines) = tokens(code);
    let (mut found, mut is_shadowed) = (Vec::new(), false);
    for at in (0..tokens.len()).filter(|at| tokens[*at] == Word("tools")) {
        if tokens[..at].ends_with(&[Sign(b'.')]) && !tokens[..at].ends_with(&[Sign(b'.'); 3]) {
            continue;
        }
        match tokens[at + 1..] {
            [Sign(b'.'), Word(name), ..] | [Sign(b'?'), Sign(b'.'), Word(name), ..] => {
                found.push((name, lines[at]))
            }
            [Sign(b'['), Text(name), Sign(b']'), ..]
                if !name.is_empty() && !name.contains('\\') =>
            {
                found.push((name, lines[at]))
            }
            [Sign(b'['), ..] => {}
            _ => is_shadowed = true,
        }
    }
    // The program may have a `tools` of its own, of which `length` is no mistake.
    found.retain(|(name, _)| !is_shadowed || name.contains(SEPARATOR));
    found
}

/// The tokens, and the line of each.
fn tokens(code: &str) -> (Vec<Token<'_>>, Vec<usize>) {
    let (bytes, mut tokens, mut lines) = (code.as_bytes(), Vec::new(), Vec::new());
    // For each open brace, whether it is that of a template's `${`.
    let (mut at, mut line, mut braces) = (0, 1, Vec::new());
    let is_letter =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    while let Some(&byte) = bytes.get(at) {
        let rest = &code[at..];
        let (token, length) = match byte {
            _ if byte.is_ascii_whitespace() => (None, 1),
            _ if is_letter(&byte) => {
                let length = rest.bytes().take_while(is_letter).count();
                (Some(Token::Word(&rest[..length])), length)
            }
            _ if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if rest.starts_with("/*") => {
                (None, rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
            }
            b'/' if starts_a_value(tokens.last()) => (Some(Token::Text("")), closed(rest, b'/')),
            b'"' | b'\'' => {
                let length = closed(rest, byte);
                (
                    Some(Token::Text(rest.get(1..length - 1).unwrap_or_default())),
                    length,
                )
            }
            _ if byte == b'`' || (byte == b'}' && braces.pop() == Some(true)) => {
                let length = closed(rest, b'`');
                match rest[..length].ends_with("${") {
                    true => {
                        braces.push(true);
                        (Some(Token::Sign(b'(')), length)
                    }
                    false => (
                        Some(Token::Text(
                            rest.get(1..length - 1)
                                .filter(|_| byte == b'`')
                                .unwrap_or_default(),
                        )),
                        length,
                    ),
                }
            }
            _ => {
                braces.extend((byte == b'{').then_some(false));
                (Some(Token::Sign(byte)), 1)
            }
        };
        lines.extend(token.map(|_| line));
        tokens.extend(token);
        (at, line) = (at + length, line + rest[..length].matches('\n').count());
    }
    (tokens, lines)
}

fn starts_a_value(before: Option<&Token>) -> bool {
    match before {
        Some(Token::Word(word)) => BEFORE_A_VALUE.contains(word),
        Some(Token::Text(_) | Token::Sign(b')' | b']')) => false,
        _ => true,
    }
}

/// The length of the text that starts here: through its `end`, or for a template through a `${`. Any other ends with its line.
fn closed(text: &str, end: u8) -> usize {
    let (bytes, mut at, mut is_in_class) = (text.as_bytes(), 1, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'$' if end == b'`' && bytes.get(at + 1) == Some(&b'{') => return at + 2,
            b'[' | b']' if end == b'/' => is_in_class = byte == b'[',
            _ if (byte == end && !is_in_class) || (byte == b'\n' && end != b'`') => return at + 1,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_names_a_tool() {
        for (code, names) in [
            (
                "tools.a(); tools ['b-c'].all();\ntools?.d([...tools.e()])",
                "a:1 b-c:1 d:2 e:2",
            ),
            (
                "// tools.a\n/* tools.b\n */ 'tools.c\\'tools.d'; tools.e",
                "e:3",
            ),
            (
                "`tools.a ${ {k: tools.b}.k } tools.c ${tools[`d`]}`; x.tools.e; tools[`f${g}`]; tools['h' + i]",
                "b:1 d:1",
            ),
            (
                "x = /[/']tools.a/; y = 1 / tools.b / 2; return /tools.c/",
                "b:1",
            ),
            ("const tools = []; tools.length; tools.a__b", "a__b:1"),
            ("'é\\é", ""),
            ("}}`${", ""),
        ] {
            let found: Vec<String> = literal_tools(code)
                .iter()
                .map(|(name, line)| format!("{name}:{line}"))
                .collect();
            assert_eq!(found.join(" "), names, "{code}");
        }
    }
}
