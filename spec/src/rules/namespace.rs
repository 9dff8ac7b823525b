//! Names that two parts of an agent cannot both have.

use std::fmt;

use crate::names::{CALL_TOOL, SEARCH_TOOL, in_namespace};

/// Two claims on one name.
#[derive(Debug)]
pub struct Conflict {
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub remedy: &'static str,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.message, self.remedy)
    }
}

/// Two connections need names that differ in more than `-` and `_`.
pub fn between_connections(first: &str, second: &str) -> Option<Conflict> {
    in_namespace(first, second).then(|| {
        either(format!(
            "the connections `{first}` and `{second}` have one name"
        ))
    })
}

/// Two local tools need different names.
pub fn between_tools(first: &str, second: &str) -> Option<Conflict> {
    (first == second).then(|| either(format!("two tools are named `{first}`")))
}

/// Nothing else may have a name in a connection's namespace. `owner` is how the message calls what has the name.
pub fn inside_connection(
    connection: &str,
    name: &str,
    owner: impl fmt::Display,
) -> Option<Conflict> {
    in_namespace(connection, name).then(|| {
        either(format!(
            "{owner} is inside the namespace of the connection `{connection}`"
        ))
    })
}

/// A local tool may not have a name in a built-in tool's namespace.
pub fn inside_built_in(tool: &str) -> Option<Conflict> {
    [CALL_TOOL, SEARCH_TOOL]
        .iter()
        .any(|built_in| in_namespace(built_in, tool))
        .then(|| Conflict {
            message: format!("the tool `{tool}` is inside the namespace of a built-in tool"),
            remedy: "rename it",
        })
}

fn either(message: String) -> Conflict {
    Conflict {
        message,
        remedy: "rename either",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_holds_its_own_name_and_what_follows_two_underscores() {
        for (name, conflicts) in [
            ("my-api", true),
            ("my_api", true),
            ("my_api__list", true),
            ("my_api_list", false),
            ("my", false),
        ] {
            assert_eq!(
                inside_connection("my-api", name, "it").is_some(),
                conflicts,
                "{name}"
            );
        }
        for (name, conflicts) in [
            ("connection-call", true),
            ("connection_search__a", true),
            ("connection", false),
        ] {
            assert_eq!(inside_built_in(name).is_some(), conflicts, "{name}");
        }
    }

    #[test]
    fn a_hyphen_sets_tools_apart_but_not_connections() {
        assert!(
            between_connections("a-b", "a_b").is_some()
                && between_connections("a", "a_b").is_none()
        );
        assert!(between_tools("a-b", "a_b").is_none() && between_tools("a", "a").is_some());
    }
}
