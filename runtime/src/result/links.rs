//! Which links of a result a model can do without. It reaches the API through tools alone, so a link back into the API
//! is worth only what it tells.

use serde_json::{Map, Value};
use toolwire_spec::fields::{Role, words};
use toolwire_spec::page_plan::words::{plain, role};
use url::Url;

/// A link under one of these words is meant to be followed, or a person has set it.
const MEANT: [&str; 14] = [
    "html",
    "web",
    "permalink",
    "browser",
    "share",
    "download",
    "external",
    "redirect",
    "homepage",
    "website",
    "target",
    "callback",
    "webhook",
    "endpoint",
];
const OWN_LINKS: [&str; 6] = ["url", "self", "href", "uri", "selfLink", "self_url"];
const LINK_WORDS: [&str; 4] = ["url", "uri", "link", "href"];

pub(super) enum Worth {
    /// It says nothing that the rest does not.
    Nothing,
    /// It is kept like any other value.
    Some,
    /// It is its object's only id, or leads to a further page.
    Needed,
}

/// The object that holds a link.
pub(super) struct Holder<'a> {
    members: &'a Map<String, Value>,
    has_id: bool,
    /// Its own link, or else that of the thing around it.
    pub own_link: Option<&'a str>,
    outer_link: Option<&'a str>,
}

impl<'a> Holder<'a> {
    pub fn new(members: &'a Map<String, Value>, outer_link: Option<&'a str>) -> Self {
        let is_id = |(key, member): (&String, &Value)| {
            let is_plain = member.is_number()
                || member
                    .as_str()
                    .is_some_and(|text| !text.is_empty() && !is_link(text));
            is_plain && words(key).len() == 1 && Role::of(key) == Role::Id
        };
        let own_link = OWN_LINKS
            .iter()
            .find_map(|key| members.get(*key)?.as_str().filter(|text| is_link(text)));
        Self {
            members,
            has_id: members.iter().any(is_id),
            own_link: own_link.or(outer_link),
            outer_link,
        }
    }

    /// Whether another member names the relation, as `user` or `user_id` does beside `user_url`.
    fn names_relation(&self, relation: &str) -> bool {
        let names = [
            relation.to_owned(),
            format!("{relation}_id"),
            format!("{relation}Id"),
        ];
        names
            .iter()
            .filter_map(|name| self.members.get(name))
            .any(|member| member.is_object() || member.is_string() || member.is_number())
    }
}

/// The URLs of the API.
pub(super) struct Links(Vec<Url>);

impl Links {
    pub fn new(servers: &[String]) -> Self {
        Self(
            servers
                .iter()
                .filter_map(|server| Url::parse(server).ok())
                .collect(),
        )
    }

    pub fn judge(&self, key: &str, link: &str, holder: &Holder) -> Worth {
        let Some(url) = self.within_the_api(link) else {
            return Worth::Some;
        };
        let relation = holder
            .members
            .get("rel")
            .or(holder.members.get("relation"))
            .and_then(Value::as_str);
        let has_position = url
            .query_pairs()
            .any(|(name, _)| role(&plain(&name)).is_some());
        if leads_on(key) || relation.is_some_and(leads_on) || has_position {
            return Worth::Needed;
        }
        let mut name = words(key);
        if Role::of(key) != Role::Other || name.iter().any(|word| MEANT.contains(&word.as_str())) {
            return Worth::Some;
        }
        let is_template = link
            .split_once('{')
            .is_some_and(|(_, rest)| rest.contains('}'));
        if OWN_LINKS.contains(&key) {
            let is_known = holder.has_id || is_template || is_part_of(link, holder.outer_link);
            return if is_known {
                Worth::Nothing
            } else {
                Worth::Needed
            };
        }
        name.pop_if(|last| LINK_WORDS.contains(&last.as_str()));
        // Under a plain name such as `parent`, the link is the relation's value.
        let is_only_a_link = name.len() < words(key).len() || !holder.has_id;
        let is_known = holder.names_relation(&name.join("_")) && name.len() < words(key).len();
        if is_template || is_known || (is_only_a_link && is_part_of(link, holder.own_link)) {
            Worth::Nothing
        } else {
            Worth::Some
        }
    }

    fn within_the_api(&self, link: &str) -> Option<Url> {
        let url = Url::parse(link).ok()?;
        let is_below = |server: &Url| {
            server.origin() == url.origin()
                && url.path().starts_with(server.path().trim_end_matches('/'))
        };
        self.0.iter().any(is_below).then_some(url)
    }
}

/// Whether the link is the other, or only adds words to it. One that adds a number names another thing.
fn is_part_of(link: &str, whole: Option<&str>) -> bool {
    let Some(rest) = whole.and_then(|whole| link.strip_prefix(whole)) else {
        return false;
    };
    rest.is_empty() || (rest.starts_with('/') && !rest.contains(|c: char| c.is_ascii_digit()))
}

/// Whether a member of this name leads to a further page.
pub(super) fn leads_on(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let starts = [
        "next",
        "previous",
        "prev_",
        "continu",
        "more",
        "pagination",
        "paging",
    ];
    key == "prev"
        || starts.iter().any(|start| key.starts_with(start))
        || key.ends_with("nextlink")
        || key.ends_with("deltalink")
}

pub(super) fn is_link(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://"))
        && !text.contains(char::is_whitespace)
}
