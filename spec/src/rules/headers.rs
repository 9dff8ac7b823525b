//! Which headers a connection may set.

/// Refuses a header that the connection's credential would compete with.
pub fn check_beside_auth(name: &str, has_auth: bool) -> Result<(), &'static str> {
    match has_auth && name.eq_ignore_ascii_case("authorization") {
        true => Err("`headers` cannot set `Authorization` beside `auth`: remove one of them"),
        false => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_authorization_beside_auth_is_refused() {
        for (name, has_auth, is_allowed) in [
            ("Authorization", true, false),
            ("AUTHORIZATION", true, false),
            ("Authorization", false, true),
            ("Proxy-Authorization", true, true),
        ] {
            assert_eq!(
                check_beside_auth(name, has_auth).is_ok(),
                is_allowed,
                "{name}"
            );
        }
    }
}
