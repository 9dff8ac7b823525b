//! Where a connection's token goes, and in which form.

use std::borrow::Cow;

use crate::definition::{Location, Placement, Plan};

/// What the author has said of it.
#[derive(Clone, Debug, Default)]
pub struct TokenRule {
    /// The place that they chose.
    pub placement: Option<Placement>,
    /// The text before the token.
    pub prefix: Option<String>,
    /// Whether the token is from OAuth, which documents often leave out or call an API key.
    pub is_oauth: bool,
}

impl TokenRule {
    /// Where the token goes for this operation, or for an MCP server. `headers` are the connection's own.
    /// `has_scheme` says that the token starts with a word of its own, as `Bot abc` does.
    pub fn place<'a>(
        &'a self,
        plan: Option<&'a Plan>,
        headers: &[String],
        has_scheme: bool,
    ) -> &'a Placement {
        let is_authorization = |place: &&Placement| matches!(place, Placement::Key(Location::Header, name) if name.eq_ignore_ascii_case("authorization"));
        match (&self.placement, plan) {
            (Some(chosen), _) => chosen,
            (None, Some(plan)) if !self.is_oauth => {
                match plan.credentials.iter().find(is_authorization) {
                    Some(whole_header) if has_scheme || self.prefix.is_some() => whole_header,
                    _ => plan.credential(headers),
                }
            }
            _ => &Placement::Bearer,
        }
    }

    /// The text before the token in this place.
    pub fn start(&self, place: &Placement) -> &str {
        self.prefix.as_deref().unwrap_or(match place {
            Placement::Bearer => "Bearer ",
            Placement::Basic => "Basic ",
            Placement::Key(..) => "",
        })
    }

    /// The token in this place, in words.
    pub fn describe(&self, place: &Placement) -> String {
        let form: Cow<str> = match place {
            Placement::Bearer | Placement::Basic => "the header `Authorization: ".into(),
            Placement::Key(Location::Header, name) => format!("the header `{name}: ").into(),
            Placement::Key(Location::Cookie, name) => format!("the cookie `{name}=").into(),
            Placement::Key(_, name) => format!("the query parameter `{name}=").into(),
        };
        format!("{form}{}<token>`", self.start(place)).replace(char::is_control, " ")
    }
}
