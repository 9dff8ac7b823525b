//! Where an operation wants its token.

use serde_json::Value;

use super::{Operation, Reader};
use crate::budget::{STEP, text_weight};
use crate::definition::{Location, Placement};
use crate::json::Members;
use crate::references::address;

/// How many places for a token are kept. A later one is used only if the app sets the header of each before it.
const MOST_PLACEMENTS: usize = 32;

impl<'a> Reader<'a> {
    /// Bearer if it is offered or nothing is said, else an API key, else basic.
    pub(super) fn credentials(&mut self, operation: &Operation<'a>) -> Vec<Placement> {
        // An operation that needs no token may still be sent one, so it takes the place that the whole API uses.
        let level = if operation.raw.list("security").is_empty() {
            self.scope.root
        } else {
            operation.raw
        };
        if !self.credentials.contains_key(&address(level)) {
            self.credentials
                .insert(address(level), self.placements(level.list("security")));
        }
        let offered = &self.credentials[&address(level)];
        self.scope
            .budgets
            .work
            .spend(offered.iter().map(weight).sum());
        offered.clone()
    }

    fn placements(&self, requirements: &[Value]) -> Vec<Placement> {
        let root = self.scope.root;
        let schemes = root
            .get("securityDefinitions")
            .unwrap_or(&root["components"]["securitySchemes"]);
        let mut offered = Vec::new();
        for (name, requirement) in requirements.iter().filter_map(Value::as_object).flatten() {
            let Some(scheme) = schemes
                .get(name)
                .and_then(|scheme| self.scope.follow(scheme).ok())
            else {
                self.flaws.note(
                    requirement,
                    format!("the security scheme `{name}` is ignored: it is not defined"),
                );
                continue;
            };
            let Some(placement) = placement(scheme) else {
                continue;
            };
            if !self.scope.budgets.work.spend(weight(&placement)) {
                break;
            }
            if is_called_bearer(&placement, scheme) {
                offered.push(Placement::Bearer);
            }
            offered.push(placement);
        }
        offered.sort_by_key(rank);
        offered.dedup();
        offered.truncate(MOST_PLACEMENTS);
        offered
    }
}

/// Swagger has no bearer scheme, so its documents declare a key and explain it. A token that has the word already still
/// goes as that key.
fn is_called_bearer(placement: &Placement, scheme: &Value) -> bool {
    let Placement::Key(Location::Header, name) = placement else {
        return false;
    };
    let description =
        crate::json::excerpt(scheme.text("description").unwrap_or_default(), 500).to_lowercase();
    let denies = |sentence: &str| {
        let is_about_it = sentence.contains("bearer") || sentence.contains("prefix");
        is_about_it
            && ["not ", "no ", "without", "n't "]
                .iter()
                .any(|word| sentence.contains(word))
    };
    let is_denied = description.split(". ").any(denies);
    name.eq_ignore_ascii_case("authorization") && description.contains("bearer") && !is_denied
}

fn weight(placement: &Placement) -> usize {
    match placement {
        Placement::Key(_, name) => text_weight(name),
        Placement::Bearer | Placement::Basic => STEP,
    }
}

/// The lowest is the best.
fn rank(placement: &Placement) -> u8 {
    match placement {
        Placement::Bearer => 0,
        Placement::Key(Location::Header, _) => 1,
        Placement::Key(Location::Cookie, _) => 2,
        // A URL ends up in logs.
        Placement::Key(..) => 3,
        Placement::Basic => 4,
    }
}

fn placement(scheme: &Value) -> Option<Placement> {
    let lower = |key| {
        scheme
            .text(key)
            .filter(|word| word.len() <= 16)
            .unwrap_or_default()
            .to_ascii_lowercase()
    };
    let key = |location| Some(Placement::Key(location, scheme.text("name")?.to_owned()));
    match (
        lower("type").as_str(),
        lower("scheme").as_str(),
        lower("in").as_str(),
    ) {
        ("oauth2" | "openidconnect", ..) | ("http", "bearer", _) => Some(Placement::Bearer),
        ("basic", ..) | ("http", "basic", _) => Some(Placement::Basic),
        ("apikey", _, "header") => key(Location::Header),
        ("apikey", _, "query") => key(Location::Query),
        ("apikey", _, "cookie") => key(Location::Cookie),
        _ => None,
    }
}
