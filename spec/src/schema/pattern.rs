//! JSON Schema's patterns are JavaScript's regular expressions, which the `regex` crate reads a little differently.

use std::borrow::Cow;

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{self, Ast, ClassSetItem, ClassUnicode};
use regex_syntax::hir::translate::Translator;

const SPACE: &str =
    r"\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";

/// The pattern without the slashes and flags of a JavaScript literal such as `/[a-z]+/i`. If the slashes were meant
/// literally, the result still matches all that the original does.
pub fn without_slashes(pattern: &str) -> Cow<'_, str> {
    let Some((bare, flags)) = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.rsplit_once('/'))
    else {
        return pattern.into();
    };
    let are_flags = flags.chars().all(|flag| "gimsu".contains(flag));
    if bare.is_empty() || bare.starts_with('^') || !are_flags {
        pattern.into()
    } else if flags.contains('i') {
        format!("(?i){bare}").into()
    } else {
        bare.into()
    }
}

/// Whether every text that the pattern matches has a slash.
pub fn demands_slash(pattern: &str) -> bool {
    fn demands(node: &Ast) -> bool {
        use ast::RepetitionKind::{OneOrMore, Range};
        use ast::RepetitionRange::{AtLeast, Bounded, Exactly};
        match node {
            Ast::Literal(literal) => literal.c == '/',
            Ast::Group(group) => demands(&group.ast),
            Ast::Concat(parts) => parts.asts.iter().any(demands),
            Ast::Alternation(branches) => branches.asts.iter().all(demands),
            Ast::Repetition(repeated) => {
                matches!(
                    repeated.op.kind,
                    OneOrMore | Range(AtLeast(1..) | Exactly(1..) | Bounded(1.., _))
                ) && demands(&repeated.ast)
            }
            _ => false,
        }
    }
    // The parser bounds the depth.
    pattern.contains('/')
        && translate(pattern).is_ok_and(|translated| {
            Parser::new()
                .parse(&translated)
                .is_ok_and(|parsed| demands(&parsed))
        })
}

/// The pattern in the `regex` crate's syntax, or why it has none.
pub fn translate(pattern: &str) -> Result<String, String> {
    if pattern.starts_with("/^") {
        return Err("it is written between slashes, and so matches nothing".to_owned());
    }
    let mut out = String::new();
    let mut letters = pattern.chars().peekable();
    let mut in_class = false;
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            // Within a class JavaScript has no operators. Java's `&&[..]` and POSIX's `[:alpha:]` keep their meaning.
            let is_literal = match letter {
                '[' => letters.peek() != Some(&':') && !out.ends_with("&&"),
                '&' => !pattern.contains("&&["),
                other => other == '~',
            };
            if in_class && is_literal {
                out.push('\\');
            }
            in_class = letter == '[' || (in_class && letter != ']');
            out.push(letter);
            continue;
        }
        let escaped = letters.next().ok_or("it ends in a backslash")?;
        let class = match escaped.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "A-Za-z0-9_",
            's' => SPACE,
            'a' if escaped == 'a' => return Err(r"`\a` has no agreed meaning".to_owned()),
            'b' if !in_class => {
                out += &format!("(?-u:\\{escaped})");
                continue;
            }
            // With the backslash these would be the edges of a word.
            '<' | '>' => {
                out.push(escaped);
                continue;
            }
            _ => {
                out.extend(['\\', escaped]);
                continue;
            }
        };
        // Beside a class, as in `[\w-.]`, a hyphen is only a hyphen.
        if in_class && out.ends_with('-') && !out.ends_with(r"\-") {
            out.insert(out.len() - 1, '\\');
        }
        out.extend([if escaped.is_uppercase() { "[^" } else { "[" }, class, "]"]);
        if in_class && letters.next_if_eq(&'-').is_some() {
            out.push_str(r"\-");
        }
    }
    let parsed = Parser::new()
        .parse(&out)
        .map_err(|error| error.kind().to_string())?;
    ast::visit(&parsed, UnicodeClasses(&out))?;
    Ok(out)
}

/// Checks what can still be unknown in a pattern that parses. Each class is looked up alone, since joining them and
/// folding their case is slow, and is needed only when a value is matched.
struct UnicodeClasses<'a>(&'a str);

impl UnicodeClasses<'_> {
    fn check(&self, class: &ClassUnicode) -> Result<(), String> {
        match Translator::new().translate(self.0, &Ast::class_unicode(class.clone())) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.kind().to_string()),
        }
    }
}

impl ast::Visitor for UnicodeClasses<'_> {
    type Output = ();
    type Err = String;

    fn finish(self) -> Result<(), String> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), String> {
        if let Ast::ClassUnicode(class) = node {
            self.check(class)
        } else {
            Ok(())
        }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), String> {
        if let ClassSetItem::Unicode(class) = item {
            self.check(class)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slashes_of_a_literal_are_no_part_of_its_pattern() {
        for (written, bare) in [
            ("/[A-Z]+/", "[A-Z]+"),
            ("/a$/gi", "(?i)a$"),
            ("/a/b", "/a/b"),
            ("//", "//"),
            ("a/", "a/"),
        ] {
            assert_eq!(without_slashes(written), bare);
        }
    }

    #[test]
    fn a_slash_is_demanded_only_if_no_match_lacks_one() {
        for (pattern, demands) in [
            ("^shelves/[^/]+$", true),
            (r"^(a\/b|c/d)+$", true),
            ("^[^/]+$", false),
            ("^a(/b)?$", false),
            ("^(a/){0,3}b$", false),
            ("a/b|c", false),
        ] {
            assert_eq!(demands_slash(pattern), demands, "{pattern}");
        }
    }

    #[test]
    fn a_pattern_means_what_it_does_in_javascript() {
        for (written, translated) in [
            (r"^\d+\W$", Some(r"^[0-9]+[^A-Za-z0-9_]$")),
            (r"[\w-.]", Some(r"[[A-Za-z0-9_]\-.]")),
            (r"\<a\>", Some("<a>")),
            (r"[\p{L}]\P{Greek}", Some(r"[\p{L}]\P{Greek}")),
            (r"\p{Nothing}", None),
            (r"a|[b[\p{Nothing}]]", None),
            (r"(?=a)", None),
            (r"(a)\1", None),
            ("/^a$/", None),
            ("a\\", None),
        ] {
            assert_eq!(translate(written).ok().as_deref(), translated, "{written}");
        }
    }
}
