//! Compares names as a server does that ignores case.

/// The same text for all names that Unicode's case folding, or Java's, .NET's or Go's comparison, takes as equal.
pub(crate) fn fold_case(name: &str) -> String {
    let upper = name.to_lowercase().to_uppercase();
    let folded: String = upper.chars().flat_map(char::to_lowercase).collect();
    // The Turkish `İ` becomes `i` and a combining dot, which Java drops.
    folded.replace("i\u{307}", "i")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_some_server_takes_as_equal_are_equal() {
        let pairs = [
            ("teamId", "TEAMID"),
            ("user", "uſer"),
            ("key", "\u{212a}ey"),
            ("class", "claẞ"),
            ("id", "İd"),
            ("id", "ıd"),
        ];
        for (name, twin) in pairs {
            assert_eq!(fold_case(name), fold_case(twin));
        }
        assert_ne!(fold_case("user"), fold_case("usér"));
    }
}
