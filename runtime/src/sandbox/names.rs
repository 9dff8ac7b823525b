//! Finds the tools that a program names literally.

use toolwire_spec::names::SEPARATOR;

use super::tokens::Token::{Sign, Text, Word};
use super::tokens::tokens;

/// Each name in `tools.name` or `tools["name"]`, with its line.
pub(crate) fn literal_tools(code: &str) -> Vec<(&str, usize)> {
    let (tokens, places) = tokens(code);
    let mut found = Vec::new();
    let mut may_be_shadowed = false;
    for (at, token) in tokens.iter().enumerate() {
        let before = &tokens[..at];
        let is_a_member = before.ends_with(&[Sign(b'.')]) && !before.ends_with(&[Sign(b'.'); 3]);
        if *token != Word("tools") || is_a_member {
            continue;
        }
        match tokens[at + 1..] {
            [Sign(b'.'), Word(name), ..] | [Sign(b'?'), Sign(b'.'), Word(name), ..] => {
                found.push((name, places[at].line));
            }
            [Sign(b'['), Text(name), Sign(b']'), ..]
                if !name.is_empty() && !name.contains('\\') =>
            {
                found.push((name, places[at].line));
            }
            [Sign(b'['), ..] => {}
            _ => may_be_shadowed = true,
        }
    }
    // The program may have a `tools` of its own, of which `length` is no mistake.
    if may_be_shadowed {
        found.retain(|(name, _)| name.contains(SEPARATOR));
    }
    found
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
