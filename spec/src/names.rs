//! The rules for the names of connections and tools.

use std::collections::{HashMap, HashSet};

use crate::json::digest;

/// The tool that finds other tools.
pub const SEARCH_TOOL: &str = "connection_search";
/// The tool that calls other tools.
pub const CALL_TOOL: &str = "connection_call";
/// The tool that runs a program. Its name is reserved only where the app turns it on.
pub const RUN_TOOL: &str = "connection_run";
/// Stands between a connection's name and a tool's.
pub const SEPARATOR: &str = "__";
/// The longest tool name that every model provider takes.
pub const LONGEST_NAME: usize = 64;

const LONGEST_CONNECTION: usize = 32;
const HASH_LENGTH: usize = 8;

/// Says what is wrong with a connection's name, if anything.
pub fn check_connection(name: &str) -> Result<(), String> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.split(['-', '_']).all(is_word) {
        return Err(format!(
            "`{name}` is not a connection name: use lower-case words of letters and digits, joined by one `-` or `_`, \
             and start with a letter"
        ));
    }
    if name.len() > LONGEST_CONNECTION {
        return Err(format!(
            "the connection name `{name}` is too long: use at most {LONGEST_CONNECTION} characters"
        ));
    }
    check_not_reserved(name)
}

/// Says what is wrong with a name that the author gave to a tool, if anything.
pub fn check_tool(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_name_char) {
        return Err(format!(
            "`{name}` is not a tool name: use 1 to {LONGEST_NAME} letters, digits, `_` and `-`"
        ));
    }
    check_not_reserved(name)
}

fn check_not_reserved(name: &str) -> Result<(), String> {
    if [SEARCH_TOOL, CALL_TOOL].contains(&name) {
        return Err(format!(
            "`{name}` is reserved for the built-in tool of that name: choose another"
        ));
    }
    Ok(())
}

/// Whether `name` is the connection's own or lies in `<connection>__*`. `-` and `_` count as one, as they do in Rust.
pub fn in_namespace(connection: &str, name: &str) -> bool {
    let connection = connection.replace('-', "_");
    let name = name.replace('-', "_");
    name.strip_prefix(&connection)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATOR))
}

/// The name without its hash, if it ends in one like those that [`Head::name`] adds.
pub fn before_hash(name: &str) -> Option<&str> {
    let (start, hash) = name.rsplit_once('_')?;
    (hash.len() == HASH_LENGTH && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then_some(start)
}

/// Whether two qualified names may be the same tool on two connections. A longer connection name leaves less room, so
/// one of the two may have been cut.
pub fn may_be_one_tool(first: &str, second: &str) -> bool {
    let first = first.split_once(SEPARATOR).map_or(first, |(_, tool)| tool);
    let second = second
        .split_once(SEPARATOR)
        .map_or(second, |(_, tool)| tool);
    let is_cut_from =
        |short: &str, long: &str| before_hash(short).is_some_and(|start| long.starts_with(start));
    first == second || is_cut_from(first, second) || is_cut_from(second, first)
}

/// What a tool is known by, before a connection's name is put in front.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// The operation id or the remote name, exactly as given. Empty when the document has none.
    pub id: String,
    /// The id, made safe.
    pub stem: String,
    /// Tells the tool from every other one, wherever it stands in the document.
    pub hash: String,
    /// Whether another tool has the same stem.
    pub shared: bool,
}

impl Head {
    /// The head of an OpenAPI operation.
    pub fn operation(id: &str, method: &str, path: &str) -> Self {
        let mut stem = replace_runs(id, is_name_char);
        if stem.is_empty() {
            let words = format!(
                "{}_{}",
                method.to_ascii_lowercase(),
                path.replace(['{', '}'], "")
            );
            stem = replace_runs(&words, |c| c.is_ascii_alphanumeric());
        }
        Self {
            id: id.to_owned(),
            stem,
            hash: short_hash(&[method, path]),
            shared: false,
        }
    }

    /// The head of an MCP server's tool.
    pub fn remote(name: &str) -> Self {
        let stem = replace_runs(name, is_name_char);
        Self {
            id: name.to_owned(),
            shared: stem.is_empty(),
            stem,
            hash: short_hash(&[name]),
        }
    }

    /// The tool's name within `connection`, short enough for the qualified name to fit.
    pub fn name(&self, connection: &str) -> String {
        let room = LONGEST_NAME.saturating_sub(connection.len() + SEPARATOR.len());
        if !self.shared && self.stem.len() <= room {
            return self.stem.clone();
        }
        let kept = self
            .stem
            .get(..room.saturating_sub(HASH_LENGTH + 1))
            .unwrap_or(&self.stem);
        match kept.trim_end_matches(['_', '-']) {
            "" => self.hash.clone(),
            kept => format!("{kept}_{}", self.hash),
        }
    }
}

/// Marks every head whose plain name another tool could claim, so that no name depends on order.
pub fn mark_shared(heads: &mut [Head]) {
    let hashes: HashSet<String> = heads.iter().map(|head| head.hash.clone()).collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for head in heads.iter() {
        *uses.entry(head.stem.clone()).or_default() += 1;
    }
    for head in heads {
        let imitates_hash = head
            .stem
            .rsplit('_')
            .next()
            .is_some_and(|last| hashes.contains(last));
        head.shared |= imitates_hash || uses[&head.stem] > 1;
    }
}

/// A few hex digits that stand for `parts`.
pub fn short_hash(parts: &[&str]) -> String {
    digest(parts)[..HASH_LENGTH].to_owned()
}

/// Replaces each run of characters that `keep` refuses with `_`, and trims `_` and `-` from the ends.
pub fn replace_runs(text: &str, keep: impl Fn(char) -> bool) -> String {
    let words: Vec<&str> = text
        .split(|c| !keep(c))
        .filter(|word| !word.is_empty())
        .collect();
    words.join("_").trim_matches(['_', '-']).to_owned()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Up to `most` candidates that `wanted` could be a slip for, closest first.
pub fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    most: usize,
) -> Vec<&'a str> {
    // Edit distance is quadratic, and `wanted` may come from a model.
    let wanted: String = wanted
        .to_lowercase()
        .chars()
        .take(2 * LONGEST_NAME)
        .collect();
    let length = wanted.chars().count();
    let furthest = (wanted.len() / 3).max(1);
    let mut close: Vec<(usize, &str)> = Vec::new();
    for candidate in candidates {
        let lower = candidate.to_lowercase();
        // The edit distance is at least this, and exactly this if one name contains the other.
        let length_difference = length.abs_diff(lower.chars().count());
        if wanted.len().min(lower.len()) > 2 && (lower.contains(&wanted) || wanted.contains(&lower))
        {
            close.push((length_difference, candidate));
        } else if length_difference <= furthest {
            let distance = strsim::osa_distance(&wanted, &lower);
            if distance <= furthest {
                close.push((distance, candidate));
            }
        }
    }
    close.sort_unstable();
    close.dedup();
    close
        .into_iter()
        .take(most)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// "; did you mean `x`?", or nothing when no candidate is close.
pub fn suggestion<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wanted, candidates, 1)
        .first()
        .map(|name| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_an_author_may_give() {
        // The name, whether a connection may have it, and whether a tool may.
        for (name, connection, tool) in [
            ("git-hub_2", true, true),
            ("GitHub", false, true),
            ("2fa", false, true),
            ("a__b", false, true),
            ("a-", false, true),
            (&"a".repeat(32), true, true),
            (&"a".repeat(33), false, true),
            (&"a".repeat(65), false, false),
            ("a.b", false, false),
            ("é", false, false),
            ("", false, false),
            (SEARCH_TOOL, false, false),
            (CALL_TOOL, false, false),
        ] {
            assert_eq!(
                (check_connection(name).is_ok(), check_tool(name).is_ok()),
                (connection, tool),
                "{name}"
            );
        }
    }

    #[test]
    fn a_namespace_ends_at_the_separator() {
        for (name, inside) in [
            ("my-api", true),
            ("my_api__get", true),
            ("my-api_get", false),
            ("my-apis__get", false),
        ] {
            assert_eq!(in_namespace("my-api", name), inside, "{name}");
        }
    }

    #[test]
    fn an_operation_is_named_by_its_id_or_else_its_route() {
        for (id, name) in [
            ("getPet", "getPet"),
            ("pets/get-one", "pets_get-one"),
            ("_a . b-", "a_b"),
            ("", "get_pets_id_json"),
            ("日本", "get_pets_id_json"),
        ] {
            assert_eq!(
                Head::operation(id, "GET", "/pets/{id}.json").name("api"),
                name
            );
        }
    }

    #[test]
    fn a_name_gets_its_hash_when_it_is_long_or_contested() {
        let imitation = format!("x_{}", short_hash(&["a.b"]));
        let mut heads = [
            "alone",
            "a.b",
            "a/b",
            &imitation,
            "?",
            &"n".repeat(59),
            &"n".repeat(60),
        ]
        .map(Head::remote);
        mark_shared(&mut heads);
        let hashed = heads
            .each_ref()
            .map(|head| head.name("api").ends_with(&head.hash));
        assert_eq!(hashed, [false, true, true, true, true, false, true]);
        assert_eq!(heads[6].name("api").len(), LONGEST_NAME - "api__".len());
    }

    #[test]
    fn the_nearest_names_are_slips_or_parts() {
        let known = ["list_pets", "list_pet", "getPet", "id"];
        for (wanted, expected) in [
            ("lsit_pets", &["list_pets", "list_pet"][..]),
            ("GETPET", &["getPet"]),
            ("api__getPet_by_name", &["getPet"]),
            ("list", &["list_pet", "list_pets"]),
            ("i", &["id"]),
            ("remove", &[]),
        ] {
            assert_eq!(nearest(wanted, known, 2), expected, "{wanted}");
        }
    }
}
