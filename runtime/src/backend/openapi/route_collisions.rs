//! Keeps a path value from turning a request into another operation's, as `export` would for `/users/{id}` beside
//! `/users/export`.

use toolwire_spec::definition::Plan;
use toolwire_spec::names::Head;
use toolwire_spec::selection::wildcard;

use crate::backend::Call;
use crate::catalog::routes::{Route, path_segments, template_segments};
use crate::{Effect, Error, Result};

/// Stands for a value that matches no literal text.
const NEUTRAL: &str = "\0";

/// Fails if the values make `path` that of another operation, which writes or which the caller may not call.
pub(super) fn check(call: &Call<'_>, plan: &Plan, template: &str, path: &str) -> Result<()> {
    let requested = RequestedPath::new(template, path, spanning_segment(plan, template));
    let catalog = &call.listing.catalog;
    for route in catalog.routes.of(&catalog.table, &plan.method).iter() {
        if !requested.collides_with(route) {
            continue;
        }
        let hint = match offered_tool(call, &plan.method, route) {
            Some((index, _)) if call.listing.entry(index)?.definition.effect() == Effect::Read => {
                continue;
            }
            Some((_, name)) => format!("; if that is meant, call `{name}`"),
            None => String::new(),
        };
        return Err(Error::invalid(format!(
            "a value in the path would lead to another operation{hint}"
        )));
    }
    Ok(())
}

/// The index and name of the route's tool, if the caller may call it.
fn offered_tool<'a>(call: &Call<'a>, method: &str, route: &Route) -> Option<(usize, &'a str)> {
    let hash = Head::operation("", method, &route.key).hash;
    let heads = call.listing.catalog.table.heads();
    let index = heads.iter().position(|head| head.hash == hash)?;
    call.listing
        .offered(call.context.offered())
        .find(|(offered, _)| *offered == index)
}

/// The index of the template's first segment whose value may span several.
fn spanning_segment(plan: &Plan, template: &str) -> Option<usize> {
    let spanning = plan.parameters.iter().filter(|parameter| parameter.spans);
    let start = spanning
        .filter_map(|parameter| template.find(&format!("{{{}}}", parameter.name)))
        .min()?;
    let up_to_the_value = format!("{}*", &template[..start]);
    template_segments(&up_to_the_value, "*")
        .len()
        .checked_sub(1)
}

/// The path of a request, in segments.
struct RequestedPath {
    segments: Vec<String>,
    /// The segments that it would have with values that match nothing.
    neutral: Vec<String>,
    /// The first segment whose value may span several.
    spanning: Option<usize>,
}

impl RequestedPath {
    fn new(template: &str, path: &str, spanning: Option<usize>) -> Self {
        Self {
            segments: path_segments(path),
            neutral: template_segments(template, NEUTRAL),
            spanning,
        }
    }

    /// Whether the route matches the path, and does so only because of the path's values.
    fn collides_with(&self, route: &Route) -> bool {
        let is_match =
            matches(&route.pattern, &self.segments) || self.matches_spanning(&route.pattern);
        is_match && !matches(&route.pattern, &self.neutral)
    }

    /// Whether the pattern matches if its own value spans several segments too, as a branch's name does in
    /// `/branches/{branch}/protection`.
    fn matches_spanning(&self, pattern: &[String]) -> bool {
        let Some(start) = self.spanning else {
            return false;
        };
        let has_value_there = pattern
            .get(start)
            .is_some_and(|segment| segment.contains('*'));
        if !has_value_there
            || pattern.len() >= self.segments.len()
            || pattern.len() < self.neutral.len()
        {
            return false;
        }
        let end = start + 1 + self.segments.len() - pattern.len();
        let mut joined = self.segments[..start].to_vec();
        joined.push(self.segments[start..end].join("/"));
        joined.extend_from_slice(&self.segments[end..]);
        matches(pattern, &joined)
    }
}

/// Whether some server would route these segments to the pattern.
fn matches(pattern: &[String], segments: &[String]) -> bool {
    pattern.len() == segments.len()
        && (0..pattern.len())
            .all(|at| matches_segment(&pattern[at], &segments[at], at + 1 == pattern.len()))
}

fn matches_segment(pattern: &str, segment: &str, is_last: bool) -> bool {
    // Java's servers drop what follows a `;`.
    if wildcard(pattern, segment) || segment.split(';').next() == Some(pattern) {
        return true;
    }
    // Rails and others read `export.json` as `export` in that format.
    is_last && matches!(segment.strip_prefix(pattern), Some(".json" | ".xml"))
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
            (
                "/users/export",
                "/users/{id}.json",
                "/users/export.json",
                true,
            ),
            ("/users/{id}", "/users/{id}.json", "/users/7.json", false),
            (
                "/users/{id}/keys",
                "/users/{id}/keys.json",
                "/users/7/keys.json",
                false,
            ),
            ("/users", "/users.json", "/users.json", false),
            ("/users/export", "/users/{id}", "/users/exports", false),
            ("/users/{name}", "/users/{id}", "/users/export", false),
            ("/{kind}/{id}", "/users/{id}", "/users/7", false),
            ("/v1/{name}", "/v1/{name}:cancel", "/v1/job:cancel", false),
        ];
        for (other, template, path, expected) in table {
            let requested = RequestedPath::new(template, path, None);
            assert_eq!(
                requested.collides_with(&Route::new(other)),
                expected,
                "{other} {path}"
            );
        }
    }
}
