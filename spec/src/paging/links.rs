//! Next pages that are given as a URL. Only its query is ever used, so no reply can lead a request elsewhere.

use percent_encoding::{AsciiSet, percent_decode_str, percent_encode};
use url::Url;

use super::{Position, Response};
use crate::page_plan::Role;
use crate::page_plan::words::{is_size, plain, role};

/// The `Link` headers of a response.
pub(super) struct Links(String);

impl Links {
    pub fn of(response: &Response<'_>) -> Self {
        let mut text = String::new();
        for (_, bytes) in response.headers.iter().filter(|(name, _)| *name == "link") {
            // Bytes past ASCII go back to the server as they came, whatever their encoding.
            text.extend(percent_encode(bytes, &AsciiSet::EMPTY));
            text.push(',');
        }
        Self(text)
    }

    /// The target of the link with this relation.
    pub fn target(&self, relation: &str) -> Option<&str> {
        for link in self.0.split('<').skip(1) {
            if let Some((target, parameters)) = link.split_once('>')
                && let Some(relations) = parameter(parameters, "rel")
                && relations.split(' ').any(|each| each.eq_ignore_ascii_case(relation))
                // Sentry links to a next page always, and says whether it has anything.
                && parameter(parameters, "results") != Some("false")
            {
                return Some(target.trim());
            }
        }
        None
    }

    /// Whether the server links to its pages, so that a reply with no next link is the last.
    pub fn are_about_pages(&self) -> bool {
        ["first", "prev", "previous", "last"]
            .into_iter()
            .any(|relation| self.target(relation).is_some())
            || self.0.contains("results=\"false\"")
    }

    /// Whether the link to the last page has a higher page number than the page at `own`.
    pub fn end_after(&self, own: &Url) -> bool {
        let page_of = |url: &Url| {
            let (_, number) = url
                .query_pairs()
                .find(|(name, _)| role(&plain(name)) == Some(Role::Page))?;
            number.parse::<u64>().ok()
        };
        let last = self.target("last").and_then(|target| own.join(target).ok());
        last.and_then(|last| page_of(&last)) > page_of(own).or(Some(1))
    }

    /// Whether they speak of a next page, in a form that can be read or not.
    pub fn mention_next(&self) -> bool {
        let text = self.0.to_ascii_lowercase().replace(['"', '\'', ' '], "");
        text.contains("rel=next") && !text.contains("rel=next;results=false")
    }
}

fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    for parameter in parameters.split(';') {
        if let Some((key, value)) = parameter.split_once('=')
            && key.trim().eq_ignore_ascii_case(name)
        {
            return Some(value.trim_matches([' ', ',', '"', '\'']));
        }
    }
    None
}

pub(super) fn is_url(text: &str) -> bool {
    let has_query = text
        .split_once('?')
        .is_some_and(|(_, query)| query.contains('='));
    has_query || text.starts_with("http://") || text.starts_with("https://")
}

/// The position that the URL stands for, unless it is of another origin or operation than `own`.
pub(super) fn position(target: &str, own: &Url) -> Option<Position> {
    let next = own.join(target).ok()?;
    if next.origin() != own.origin() {
        return None;
    }
    let own_path = comparable(own.path());
    let next_path = comparable(next.path());
    // Many servers write a path from their base URL on.
    let written = comparable(target.split('?').next().unwrap_or_default());
    let is_own = next_path == own_path
        || own_path.ends_with(&format!("/{}", written.trim_start_matches('/')));

    let mut pairs: Vec<String> = next
        .query()?
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(str::to_owned)
        .collect();
    if !is_own {
        // GitHub links to the same list under the repository's id. Its position holds for the path that was asked.
        let is_same_list = next_path.rsplit('/').next() == own_path.rsplit('/').next();
        if !is_same_list || !pairs.iter().any(|pair| chooses_a_page(pair)) {
            return None;
        }
        pairs.retain(|pair| chooses_a_page(pair) || is_size(&name_of(pair)));
    }
    (!pairs.is_empty()).then_some(Position::Query(pairs))
}

fn comparable(path: &str) -> String {
    percent_decode_str(path.trim_end_matches('/'))
        .decode_utf8_lossy()
        .to_lowercase()
}

fn name_of(pair: &str) -> String {
    plain(&percent_decode_str(pair.split('=').next().unwrap_or_default()).decode_utf8_lossy())
}

fn chooses_a_page(pair: &str) -> bool {
    role(&name_of(pair)).is_some_and(|role| role != Role::Bound)
}
