//! Which tools a connection keeps, and what it calls them.

use std::collections::HashMap;

use crate::definition::Effect;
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
    /// Patterns for the tools that the author states to read.
    pub reads: Vec<String>,
    /// Patterns for the tools that the author states to be destructive.
    pub destructive: Vec<String>,
    /// The provided arguments that a tool has to take, or else be out of a model's reach.
    pub confining: Vec<String>,
    /// Patterns for the tools that a model may call without those.
    pub unconfined: Vec<String>,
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
        let filtered = match &self.filter {
            Filter::Allow(patterns) | Filter::Block(patterns) => patterns.as_slice(),
            Filter::All => &[],
        };
        for patterns in [
            filtered,
            &self.unchecked,
            &self.reads,
            &self.destructive,
            &self.unconfined,
        ] {
            for pattern in patterns {
                if !all.iter().any(|spellings| self.matches(pattern, spellings)) {
                    faults.push(unmatched(pattern));
                }
            }
        }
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

    /// Fails if a `block` or `destructive` entry matches nothing, and is a near miss of a tool that it then leaves open.
    /// Any other idle entry is let pass, as a server may show some of its tools only to some users.
    pub fn check_guards(&self, heads: &[Head]) -> Result<(), String> {
        let blocked = match &self.filter {
            Filter::Block(patterns) => patterns.as_slice(),
            _ => &[],
        };
        for (key, patterns) in [("block", blocked), ("destructive", &self.destructive)] {
            for pattern in patterns {
                if heads.iter().any(|head| self.is_among(head, &[pattern])) {
                    continue;
                }
                for head in heads.iter().filter(|head| !self.is_among(head, patterns)) {
                    let [id, _, _, name] = self.spellings(head);
                    if [&id, &name, &self.qualify(&name)]
                        .iter()
                        .any(|text| is_near_miss(pattern, text))
                    {
                        return Err(format!(
                            "the `{key}` entry `{pattern}` matches no tool; did you mean `{name}`?"
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// The effect that the author states for the tool. The stricter statement wins.
    pub fn stated_effect(&self, head: &Head) -> Option<Effect> {
        if self.is_among(head, &self.destructive) {
            Some(Effect::Destructive)
        } else {
            self.is_among(head, &self.reads).then_some(Effect::Read)
        }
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

/// Whether the pattern would match the text but for its case, its `-` and `_`, and a slip or two.
pub fn is_near_miss(pattern: &str, text: &str) -> bool {
    let letters = |text: &str| -> Vec<u8> {
        let kept = text
            .bytes()
            .filter(|byte| byte.is_ascii_alphanumeric() || *byte == b'*');
        kept.take(2 * LONGEST_NAME)
            .map(|byte| byte.to_ascii_lowercase())
            .collect()
    };
    // A connection's name is long and the same for all its tools, so it earns no slips.
    let own = pattern.rsplit(SEPARATOR).next().unwrap_or(pattern);
    let most_slips = match letters(own)
        .iter()
        .filter(|letter| **letter != b'*')
        .count()
    {
        0..4 => 0,
        4..12 => 1,
        _ => 2,
    };
    let pattern = letters(pattern);
    let text = letters(text);
    // `slips[p][t]` is for the first `p` letters of the pattern and the first `t` of the text.
    let mut slips = vec![(0..=text.len()).collect::<Vec<usize>>()];
    for (p, letter) in pattern.iter().enumerate() {
        let above = &slips[p];
        let mut row = vec![above[0] + usize::from(*letter != b'*')];
        for (t, other) in text.iter().enumerate() {
            let mut least = if *letter == b'*' {
                above[t + 1].min(row[t])
            } else {
                (above[t] + usize::from(letter != other))
                    .min(above[t + 1] + 1)
                    .min(row[t] + 1)
            };
            if p > 0 && t > 0 && *letter == text[t - 1] && pattern[p - 1] == *other {
                least = least.min(slips[p - 1][t - 1] + 1);
            }
            row.push(least);
        }
        slips.push(row);
    }
    slips[pattern.len()][text.len()] <= most_slips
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
            ..Selection::default()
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
