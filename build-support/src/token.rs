//! Says where a connection's token will go, as far as its attribute shows that.

use std::collections::BTreeMap;

use syn::{Expr, ExprLit, Lit};
use toolwire_spec::definition::{Location, Placement};
use toolwire_spec::lower::Lowered;
use toolwire_spec::rules::token::TokenRule;

use crate::project::ConnectionFile;

/// One line, if the connection has `auth`. `lowered` holds its tools, if they are known.
pub(crate) fn note(file: &ConnectionFile, lowered: Option<&Lowered>) -> Option<String> {
    let (mut rule, auth) = (TokenRule::default(), file.connection.setting("auth")?);
    let is_known = read(auth, &mut rule);
    let headers: Vec<String> = file
        .connection
        .headers
        .iter()
        .map(|pair| pair.name.value())
        .collect();
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for plan in lowered
        .iter()
        .flat_map(|lowered| &lowered.tools)
        .filter_map(|tool| tool.definition.plan())
    {
        *counts
            .entry(rule.describe(rule.place(Some(plan), &headers, false)))
            .or_default() += 1;
    }
    let places: Vec<String> = match counts.len() {
        0 if file.connection.protocol.has_document() => return None,
        0 => vec![rule.describe(rule.place(None, &[], false))],
        1 => counts.into_keys().collect(),
        _ => counts
            .into_iter()
            .map(|(place, count)| format!("{place} for {count} of the tools"))
            .collect(),
    };
    let unless = if is_known {
        ""
    } else {
        ", unless the code of its `auth` says otherwise"
    };
    Some(format!(
        "{}: the token goes in {}{unless}",
        file.name,
        places.join(", and in ")
    ))
}

/// Reads a chain such as `Auth::env("T").prefix("token ")`, and says whether all of it could be read.
fn read(expression: &Expr, rule: &mut TokenRule) -> bool {
    match expression {
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else {
                return false;
            };
            let names: Vec<String> = function
                .path
                .segments
                .iter()
                .rev()
                .map(|segment| segment.ident.to_string())
                .collect();
            rule.is_oauth = names.first().is_some_and(|name| name == "oauth");
            names.get(1).is_some_and(|owner| owner == "Auth")
        }
        Expr::MethodCall(call) => {
            let is_known = read(&call.receiver, rule);
            let text = match call.args.first() {
                Some(Expr::Lit(ExprLit {
                    lit: Lit::Str(text),
                    ..
                })) => Some(text.value()),
                _ => None,
            };
            match (call.method.to_string().as_str(), text) {
                ("bearer", _) => rule.placement = Some(Placement::Bearer),
                ("basic", _) => rule.placement = Some(Placement::Basic),
                ("in_header", Some(name)) => {
                    rule.placement = Some(Placement::Key(Location::Header, name))
                }
                ("in_query", Some(name)) => {
                    rule.placement = Some(Placement::Key(Location::Query, name))
                }
                ("in_cookie", Some(name)) => {
                    rule.placement = Some(Placement::Key(Location::Cookie, name))
                }
                ("prefix", Some(prefix)) => rule.prefix = Some(prefix),
                ("in_header" | "in_query" | "in_cookie" | "prefix", None) => return false,
                _ => {}
            }
            is_known
        }
        _ => false,
    }
}
