//! Keeps a path value from turning a request into another operation's, as `export` would for `/users/{id}` beside
//! `/users/export`.

use percent_encoding::percent_decode_str;
use toolwire_spec::definition::{Piece, Plan, pieces, split_path_key};
use toolwire_spec::names::Head;
use toolwire_spec::selection::wildcard;

use crate::backend::Call;
use crate::{Error, Result};

/// Stands for a value that matches no literal text.
const NEUTRAL: &str = "\0";

/// Fails if the values make `path` that of another operation, which writes or which the caller may not call.
pub(super) fn check(call: &Call<'_>, plan: &Plan, template: &str, path: &str) -> Result<()> {
    if !template.contains('{') {
        return Ok(());
    }
    let all = || call.listing.catalog.table.paths(&plan.method);
    let near = || {
        all()
            .filter(|other| may_take(other, template))
            .map(str::to_owned)
            .collect()
    };
    let near = call.tool.near_paths.get_or_init(near);
    let spanning = spanning_segment(plan, template);
    // The usual case: no value is empty or can hold a slash, and no other path is like this one.
    if near.is_empty() && spanning.is_none() && is_plain(path) && slashes(path) == slashes(template)
    {
        return Ok(());
    }
    // Many servers decode `%2F` before they route, and ignore case.
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let parts: Vec<&str> = segments(&path).collect();
    let rivals: Vec<&str> = if parts.len() == segments(&filled(template, "*")).count() {
        near.iter().map(String::as_str).collect()
    } else {
        all().collect()
    };
    let is_rival = |other: &&str| {
        takes(other, template, &parts)
            || spanning.is_some_and(|at| takes_spanning(other, template, &parts, at))
    };
    for other in rivals.into_iter().filter(is_rival) {
        let hash = Head::operation("", &plan.method, other).hash;
        let index = call
            .listing
            .catalog
            .table
            .heads()
            .iter()
            .position(|head| head.hash == hash);
        let name = call
            .listing
            .kept()
            .find(|(kept, _)| Some(*kept) == index)
            .map(|(_, name)| name);
        let hint = match name.filter(|name| call.context.is_offered(name)) {
            Some(_) if ["GET", "HEAD", "OPTIONS"].contains(&plan.method.as_str()) => continue,
            Some(name) => format!("; if that is meant, call `{name}`"),
            None => String::new(),
        };
        return Err(Error::invalid(format!(
            "a value in the path would lead to another operation{hint}"
        )));
    }
    Ok(())
}

/// Whether the other operation's path key matches the decoded path, and does so only because of its values.
fn takes(other: &str, template: &str, path: &[&str]) -> bool {
    let other = filled(other, "*");
    // Rails and others read `export.json` as `export` in that format.
    let fits = |at: usize, pattern: &str, segment: &str| {
        let bare = || {
            segment
                .strip_suffix(".json")
                .or(segment.strip_suffix(".xml"))
                .filter(|_| at + 1 == path.len())
        };
        let before_semicolon = segment.split(';').next().unwrap_or(segment);
        wildcard(pattern, segment)
            || before_semicolon == pattern
            || bare().is_some_and(|bare| bare == pattern)
    };
    segments(&other).count() == path.len()
        && segments(&other)
            .zip(path)
            .enumerate()
            .all(|(at, (pattern, segment))| fits(at, pattern, segment))
        && !matches(&other, &filled(template, NEUTRAL))
}

/// The index of the template's first segment whose value may span several.
fn spanning_segment(plan: &Plan, template: &str) -> Option<usize> {
    let spanning = plan.parameters.iter().filter(|parameter| parameter.spans);
    let start = spanning
        .filter_map(|parameter| template.find(&format!("{{{}}}", parameter.name)))
        .min()?;
    Some(segments(&(filled(&template[..start], "*") + "*")).count() - 1)
}

/// As [`takes`], for an operation whose own value at this segment may span several too, as a branch's name does in
/// `/branches/{branch}/protection`.
fn takes_spanning(other: &str, template: &str, path: &[&str], at: usize) -> bool {
    let (theirs, own) = (filled(other, "*"), filled(template, "*"));
    let (count, is_open) = (
        segments(&theirs).count(),
        segments(&theirs)
            .nth(at)
            .is_some_and(|part| part.contains('*')),
    );
    if !is_open || count >= path.len() || count < segments(&own).count() {
        return false;
    }
    let end = at + path.len() - count + 1;
    takes(
        other,
        template,
        &[
            &path[..at],
            &[path[at..end].join("/").as_str()],
            &path[end..],
        ]
        .concat(),
    )
}

/// Whether [`takes`] can hold for a path whose values have no slash.
fn may_take(other: &str, template: &str) -> bool {
    let (other, own) = (filled(other, "*"), filled(template, "*"));
    let overlap = |(theirs, ours): (&str, &str)| {
        wildcard(theirs, ours)
            || wildcard(ours, theirs)
            || (theirs.contains('*') && ours.contains('*'))
    };
    segments(&other).count() == segments(&own).count()
        && segments(&other).zip(segments(&own)).all(overlap)
        && !matches(&other, &filled(template, NEUTRAL))
}

fn filled(key: &str, value: &str) -> String {
    let text = |piece| {
        if let Piece::Literal(text) = piece {
            text
        } else {
            value
        }
    };
    let template: String = pieces(split_path_key(key).0)
        .into_iter()
        .map(text)
        .collect();
    percent_decode_str(&template)
        .decode_utf8_lossy()
        .to_lowercase()
}

fn matches(pattern: &str, path: &str) -> bool {
    segments(pattern).count() == segments(path).count()
        && segments(pattern)
            .zip(segments(path))
            .all(|(pattern, segment)| wildcard(pattern, segment))
}

/// Whether each slash starts a segment, and nothing else does.
fn is_plain(path: &str) -> bool {
    let is_odd = |pair: &[u8]| matches!(pair, [b'/', b'/'] | [_, b'%' | b'\\']);
    path.starts_with('/') && !path.ends_with('/') && !path.as_bytes().windows(2).any(is_odd)
}

fn slashes(path: &str) -> usize {
    memchr::memchr_iter(b'/', path.as_bytes()).count()
}

/// Servers ignore a slash at the end, and many ignore a doubled one.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\'])
        .filter(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_operation_takes_a_path_only_through_a_value() {
        let table = [
            ("/users/export", "/users/{id}", "/users/export", true),
            ("/users/Export?all", "/users/{id}", "/users/export/", true),
            ("/users/{id}/ban", "/users/{id}", "/users/7/ban", true),
            ("/v1/{name}:cancel", "/v1/{name}", "/v1/job:cancel", true),
            ("/a/c/{y}", "/a/{x}/b", "/a/c/b", true),
            ("/users/export", "/users/{id}", "/users/export.json", true),
            ("/users/{id}", "/users/{id}.json", "/users/7.json", false),
            ("/users/export", "/users/{id}", "/users/exports", false),
            ("/users/{name}", "/users/{id}", "/users/export", false),
            ("/{kind}/{id}", "/users/{id}", "/users/7", false),
            ("/v1/{name}", "/v1/{name}:cancel", "/v1/job:cancel", false),
        ];
        for (other, template, path, expected) in table {
            assert_eq!(
                takes(other, template, &segments(path).collect::<Vec<_>>()),
                expected,
                "{other} {path}"
            );
            let has_no_slash = segments(path).count() == segments(template).count();
            assert!(
                may_take(other, template) || !(expected && has_no_slash),
                "{other} {path}"
            );
        }
    }
}
