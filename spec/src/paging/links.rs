//! Next pages that are given as a URL. Only its query is ever used, so no reply can lead a request elsewhere.

use percent_encoding::percent_decode_str;
use url::Url;

use super::Position;
use super::facts::Facts;
use crate::page_plan::Role;
use crate::page_plan::words::{is_size, plain, role};

/// The target of the link with this relation, in the value of a `Link` header.
pub(super) fn in_header<'a>(header: &'a str, relation: &str) -> Option<&'a str> {
    header.split('<').skip(1).find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let value = |name: &str| {
            let mut pairs = parameters
                .split(';')
                .filter_map(|parameter| parameter.split_once('='));
            pairs
                .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
                .map(|(_, value)| value.trim_matches([' ', ',', '"', '\'']))
        };
        let has_it = value("rel")?
            .split(' ')
            .any(|each| each.eq_ignore_ascii_case(relation));
        // Sentry links to a next page always, and says whether it has anything.
        (has_it && value("results") != Some("false")).then_some(target)
    })
}

/// The URL of the next page, among the reply's members.
pub(super) fn in_body<'a>(facts: &'a Facts<'_>) -> Option<&'a str> {
    facts
        .0
        .iter()
        .filter(|fact| fact.is_of_next())
        .find_map(|fact| {
            let text = fact.value.as_str()?;
            let is_named_so = ["url", "uri", "link", "href", "path"]
                .iter()
                .any(|end| fact.name.ends_with(end));
            (is_url(text) || (is_named_so && text.starts_with('/'))).then_some(text)
        })
}

pub(super) fn is_url(text: &str) -> bool {
    let has_query = text
        .split_once('?')
        .is_some_and(|(_, query)| query.contains('='));
    has_query || text.starts_with("http://") || text.starts_with("https://")
}

/// The position that the URL stands for, unless it is of another origin or operation than `own`.
pub(super) fn position(target: &str, own: &Url) -> Option<Position> {
    let next = own
        .join(target)
        .ok()
        .filter(|next| next.origin() == own.origin())?;
    let path = |text: &str| {
        percent_decode_str(text.trim_end_matches('/'))
            .decode_utf8_lossy()
            .to_lowercase()
    };
    let (own_path, written) = (
        path(own.path()),
        path(target.split('?').next().unwrap_or_default()),
    );
    let pairs = next
        .query()?
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(str::to_owned);
    // Many servers write a path from their base URL on.
    let is_own = path(next.path()) == own_path
        || own_path.ends_with(&format!("/{}", written.trim_start_matches('/')));
    let pairs: Vec<String> = match is_own {
        true => pairs.collect(),
        // GitHub links to the same list under the repository's id. Its position holds for the path that was asked.
        false if path(next.path()).rsplit('/').next() == own_path.rsplit('/').next() => {
            let pairs: Vec<String> = pairs
                .filter(|pair| moves(pair) || is_size(&name_of(pair)))
                .collect();
            Some(pairs).filter(|pairs| pairs.iter().any(|pair| moves(pair)))?
        }
        false => return None,
    };
    (!pairs.is_empty()).then_some(Position::Query(pairs))
}

fn name_of(pair: &str) -> String {
    plain(&percent_decode_str(pair.split('=').next().unwrap_or_default()).decode_utf8_lossy())
}

fn moves(pair: &str) -> bool {
    role(&name_of(pair)).is_some_and(|role| role != Role::Bound)
}
