//! Reads as much of JavaScript as tells code from strings, comments and regular expressions.

/// After these words a slash starts a regular expression.
const BEFORE_A_VALUE: [&str; 9] = [
    "await", "case", "do", "else", "in", "of", "return", "typeof", "yield",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// What stands between the quotes. It is empty for a regular expression.
    Text(&'a str),
    /// The code in a template stands between the signs `(` and `)`, with `,` for the text between two pieces of it.
    Sign(u8),
}

/// Where a token stands in the code.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub line: usize,
    pub start: usize,
    pub end: usize,
}

/// The tokens, and the place of each.
pub(super) fn tokens(code: &str) -> (Vec<Token<'_>>, Vec<Place>) {
    let mut tokens = Vec::new();
    let mut places = Vec::new();
    let mut open_braces = Vec::new();
    let mut start = 0;
    let mut line = 1;
    while start < code.len() {
        let (token, length) = next(&code[start..], tokens.last(), &mut open_braces);
        let end = start + length;
        if let Some(token) = token {
            tokens.push(token);
            places.push(Place { line, start, end });
        }
        line += code[start..end].matches('\n').count();
        start = end;
    }
    (tokens, places)
}

#[derive(PartialEq)]
enum Brace {
    Code,
    /// That of a template's `${`.
    Template,
}

/// The token at the start of `rest`, unless that is a space or a comment, and its length.
fn next<'a>(
    rest: &'a str,
    before: Option<&Token>,
    open_braces: &mut Vec<Brace>,
) -> (Option<Token<'a>>, usize) {
    let first = rest.as_bytes()[0];
    if first.is_ascii_whitespace() {
        return (None, 1);
    }
    if is_letter(first) {
        let length = rest.bytes().take_while(|byte| is_letter(*byte)).count();
        return (Some(Token::Word(&rest[..length])), length);
    }
    if rest.starts_with("//") {
        return (None, rest.find('\n').unwrap_or(rest.len()));
    }
    if let Some(comment) = rest.strip_prefix("/*") {
        return (None, comment.find("*/").map_or(rest.len(), |end| end + 4));
    }
    if first == b'/' && starts_a_value(before) {
        return (Some(Token::Text("")), quoted_length(rest, b'/'));
    }
    if first == b'"' || first == b'\'' {
        let length = quoted_length(rest, first);
        return (Some(between_quotes(&rest[..length])), length);
    }
    if first == b'`' || (first == b'}' && open_braces.pop() == Some(Brace::Template)) {
        let piece = &rest[..quoted_length(rest, b'`')];
        let code_follows = piece.ends_with("${");
        if code_follows {
            open_braces.push(Brace::Template);
        }
        let token = match (first, code_follows) {
            (b'`', false) => between_quotes(piece),
            (b'`', true) => Token::Sign(b'('),
            (_, true) => Token::Sign(b','),
            (_, false) => Token::Sign(b')'),
        };
        return (Some(token), piece.len());
    }
    if first == b'{' {
        open_braces.push(Brace::Code);
    }
    (Some(Token::Sign(first)), 1)
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn between_quotes(quoted: &str) -> Token<'_> {
    Token::Text(quoted.get(1..quoted.len() - 1).unwrap_or_default())
}

fn starts_a_value(before: Option<&Token>) -> bool {
    match before {
        Some(Token::Word(word)) => BEFORE_A_VALUE.contains(word),
        Some(Token::Text(_) | Token::Sign(b')' | b']')) => false,
        _ => true,
    }
}

/// The length of the text that starts here, up to and with its closing `quote`. A template also ends at a `${`, and
/// any other text at the end of its line.
fn quoted_length(text: &str, quote: u8) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    let mut is_in_class = false;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'$' if quote == b'`' && bytes.get(at + 1) == Some(&b'{') => return at + 2,
            b'[' | b']' if quote == b'/' => is_in_class = byte == b'[',
            b'\n' if quote != b'`' => return at + 1,
            _ if byte == quote && !is_in_class => return at + 1,
            _ => {}
        }
        at += 1;
    }
    text.len()
}
