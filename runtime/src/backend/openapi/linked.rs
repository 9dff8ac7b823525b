//! Puts the query of a server's link to the next page over the caller's.

use std::collections::HashSet;

use toolwire_spec::page_plan::words::{holds, is_size, plain, role};

use super::reserved::Reserved;

/// The server's pairs replace the caller's position, and never the caller's filters or what the app has set.
pub(super) fn merge(
    own: &[String],
    linked: &[String],
    path: &str,
    reserved: &Reserved,
) -> Vec<String> {
    let own: Vec<&str> = own.iter().flat_map(|pairs| pairs.split('&')).collect();
    let mut filters: HashSet<String> = own.iter().map(|pair| name_of(pair)).collect();
    filters.retain(|name| !may_move(&plain(name)));
    let mut taken = Vec::new();
    for pair in linked {
        let name = name_of(pair);
        if !reserved.holds(&name) && !filters.contains(&name) {
            // Some servers read a `;` as the start of another pair.
            taken.push(pair.replace(';', "%3B"));
        }
    }
    let replaced: HashSet<String> = taken.iter().map(|pair| name_of(pair)).collect();
    // Shopify's cursor holds the filters, and it refuses them beside it.
    let is_shopify =
        replaced.contains("page_info") && path.contains("/admin/") && path.ends_with(".json");

    let mut query = Vec::new();
    for pair in own {
        let name = name_of(pair);
        if reserved.holds(&name) || !(is_shopify || replaced.contains(&name)) {
            query.push(pair.to_owned());
        }
    }
    query.extend(taken);
    query
}

/// Whether an input of this name can be where a page starts or ends.
fn may_move(name: &str) -> bool {
    role(name).is_some()
        || is_size(name)
        || holds(
            name,
            "page offset cursor token before after since until start end time date",
        )
}

fn name_of(pair: &str) -> String {
    let first = url::form_urlencoded::parse(pair.as_bytes()).next();
    first.map(|(name, _)| name.into_owned()).unwrap_or_default()
}
