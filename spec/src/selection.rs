//! Which tools a connection keeps, and what it calls them.

use std::collections::HashMap;

use crate::names::{self, Head, LONGEST_NAME, SEPARATOR};

/// The tools to keep. A pattern matches an original id or a tool name, and `*` matches any run of characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// Every tool.
    #[default]
    All,
    /// Only the tools that match.
    Allow(Vec<String>),
    /// All but the tools that match.
    Block(Vec<String>),
}

/// A connection's view of a list of tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    /// The connection's name.
    pub connection: String,
    /// The tools to keep.
    pub filter: Filter,
    /// Pairs of an id or name, and the name to use instead.
    pub renames: Vec<(String, String)>,
    /// Patterns for the operations whose bodies are not validated.
    pub unchecked: Vec<String>,
}

/// A filter entry or a rename that cannot stand.
#[derive(Debug)]
pub struct Fault {
    /// The entry, as the author wrote it.
    pub entry: String,
    /// What is wrong and what to do.
    pub message: String,
}

impl Selection {
    /// For each head, its name within the connection, or `None` if the filter drops it.
    pub fn names(&self, heads: &[Head]) -> Vec<Option<String>> {
        let name = |head: &Head| {
            let spellings = self.spellings(head);
            let listed = |patterns: &[String]| {
                patterns
                    .iter()
                    .any(|pattern| self.matches(pattern, &spellings))
            };
            let kept = match &self.filter {
                Filter::All => true,
                Filter::Allow(patterns) => listed(patterns),
                Filter::Block(patterns) => !listed(patterns),
            };
            let [.., name] = spellings;
            kept.then_some(name)
        };
        heads.iter().map(name).collect()
    }

    /// Entries that match nothing, and renames that are invalid or collide.
    pub fn faults(&self, heads: &[Head]) -> Vec<Fault> {
        let all: Vec<[String; 4]> = heads.iter().map(|head| self.spellings(head)).collect();
        let unmatched = |entry: &String| {
            let hint = names::suggestion(entry, all.iter().flatten().map(String::as_str));
            Fault {
                entry: entry.clone(),
                message: format!("`{entry}` matches no tool of `{}`{hint}", self.connection),
            }
        };
        let mut faults = Vec::new();
        if let Filter::Allow(patterns) | Filter::Block(patterns) = &self.filter {
            let idle = patterns
                .iter()
                .filter(|pattern| !all.iter().any(|spellings| self.matches(pattern, spellings)));
            faults.extend(idle.map(unmatched));
        }
        let idle = self
            .unchecked
            .iter()
            .filter(|pattern| !all.iter().any(|spellings| self.matches(pattern, spellings)));
        faults.extend(idle.map(unmatched));
        let mut owners: HashMap<&str, Vec<&str>> = HashMap::new();
        for [id, _, plain, name] in &all {
            owners
                .entry(name)
                .or_default()
                .push(if id.is_empty() { plain } else { id });
        }
        for (from, to) in &self.renames {
            let message = match (
                names::check_tool(to),
                owners.get(to.as_str()).map(Vec::as_slice),
            ) {
                (Err(message), _) => message,
                (_, _) if !all.iter().any(|spellings| spellings[..3].contains(from)) => {
                    faults.push(unmatched(from));
                    continue;
                }
                (_, Some([first, second, ..])) => {
                    format!("`{to}` would name both `{first}` and `{second}`")
                }
                _ if self.qualify(to).len() > LONGEST_NAME => {
                    format!(
                        "`{}` is too long: a tool name has at most {LONGEST_NAME} characters",
                        self.qualify(to)
                    )
                }
                _ => continue,
            };
            faults.push(Fault {
                entry: to.clone(),
                message,
            });
        }
        faults
    }

    /// Whether one of the patterns matches the tool.
    pub fn is_among(&self, head: &Head, patterns: &[impl AsRef<str>]) -> bool {
        patterns
            .iter()
            .any(|pattern| self.matches(pattern.as_ref(), &self.spellings(head)))
    }

    /// Fails if the pattern matches no tool.
    pub fn check_matches(&self, pattern: &str, heads: &[Head]) -> Result<(), String> {
        if heads.iter().any(|head| self.is_among(head, &[pattern])) {
            return Ok(());
        }
        let all: Vec<String> = heads.iter().flat_map(|head| self.spellings(head)).collect();
        Err(format!(
            "`{pattern}` matches no tool{}",
            names::suggestion(pattern, all.iter().map(String::as_str))
        ))
    }

    /// `<connection>__<name>`. Local tools have no connection, and keep their name.
    pub fn qualify(&self, name: &str) -> String {
        match self.connection.as_str() {
            "" => name.to_owned(),
            connection => [connection, SEPARATOR, name].concat(),
        }
    }

    /// The id, the stem, the name before a rename, and the name. The stem counts so that a blocked tool stays blocked
    /// when a newcomer gives its name a hash.
    fn spellings(&self, head: &Head) -> [String; 4] {
        let plain = if self.connection.is_empty() {
            head.id.clone()
        } else {
            head.name(&self.connection)
        };
        let renamed = self
            .renames
            .iter()
            .find(|(from, _)| [&head.id, &head.stem, &plain].contains(&from));
        let name = renamed.map_or_else(|| plain.clone(), |(_, to)| to.clone());
        [head.id.clone(), head.stem.clone(), plain, name]
    }

    fn matches(&self, pattern: &str, spellings: &[String]) -> bool {
        let bare = pattern
            .strip_prefix(self.connection.as_str())
            .and_then(|rest| rest.strip_prefix(SEPARATOR));
        spellings
            .iter()
            .any(|text| wildcard(pattern, text) || bare.is_some_and(|bare| wildcard(bare, text)))
    }
}

/// Whether the text matches a pattern in which `*` stands for any run of characters.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text
        .strip_prefix(start)
        .and_then(|text| text.strip_suffix(end));
    inner
        .and_then(|text| {
            middle
                .split('*')
                .try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heads() -> [Head; 3] {
        ["pets/list", "pets/delete", "ping"].map(Head::remote)
    }

    fn selection(filter: Filter, renames: &[(&str, &str)]) -> Selection {
        let renames = renames
            .iter()
            .map(|&(from, to)| (from.to_owned(), to.to_owned()))
            .collect();
        Selection {
            connection: "api".to_owned(),
            filter,
            renames,
            unchecked: Vec::new(),
        }
    }

    fn allow(pattern: &str) -> Filter {
        Filter::Allow(vec![pattern.to_owned()])
    }

    #[test]
    fn a_star_stands_for_any_run() {
        for (pattern, text, matches) in [
            ("a", "a", true),
            ("a", "ab", false),
            ("*", "", true),
            ("a*", "ab", true),
            ("*a", "ab", false),
            ("a*a", "a", false),
            ("a*b*c*d", "a-b-c-d", true),
            ("a*b*c*d", "a-c-b-d", false),
            ("a**b", "ab", true),
        ] {
            assert_eq!(wildcard(pattern, text), matches, "{pattern} on {text}");
        }
    }

    #[test]
    fn a_filter_takes_any_spelling_of_a_tool() {
        for (filter, kept) in [
            (Filter::All, "pets_list pets_delete hello"),
            (allow("pets/list"), "pets_list"),
            (allow("pets_list"), "pets_list"),
            (allow("api__pets_*"), "pets_list pets_delete"),
            (allow("ping"), "hello"),
            (allow("hello"), "hello"),
            (Filter::Allow(Vec::new()), ""),
            (Filter::Block(vec!["*delete".to_owned()]), "pets_list hello"),
        ] {
            let names = selection(filter.clone(), &[("ping", "hello")]).names(&heads());
            assert_eq!(
                names.into_iter().flatten().collect::<Vec<_>>().join(" "),
                kept,
                "{filter:?}"
            );
        }
    }

    #[test]
    fn a_blocked_tool_stays_blocked_when_its_name_gets_a_hash() {
        let mut heads = ["pets/delete", "pets.delete"].map(Head::remote);
        names::mark_shared(&mut heads);
        assert_eq!(
            selection(Filter::Block(vec!["pets_delete".to_owned()]), &[]).names(&heads),
            [None, None]
        );
    }

    #[test]
    fn a_fault_says_what_is_wrong() {
        for (selection, words) in [
            (selection(allow("pong"), &[]), "did you mean `ping`?"),
            (
                selection(Filter::All, &[("absent", "x")]),
                "`absent` matches no tool of `api`",
            ),
            (
                selection(Filter::All, &[("ping", "a b")]),
                "is not a tool name",
            ),
            (
                selection(Filter::All, &[("ping", "pets_list")]),
                "would name both `pets/list` and `ping`",
            ),
            (
                selection(Filter::All, &[("ping", &"n".repeat(60))]),
                "is too long",
            ),
        ] {
            let faults = selection.faults(&heads());
            assert!(
                faults.len() == 1 && faults[0].message.contains(words),
                "{faults:?}"
            );
        }
        assert!(
            selection(allow("p*"), &[("ping", "hello")])
                .faults(&heads())
                .is_empty()
        );
    }
}
