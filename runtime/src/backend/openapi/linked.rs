//! Puts the query of a server's link to the next page over the caller's.

use std::collections::HashSet;

use super::reserved::Reserved;

/// The server's pairs replace the caller's of the same name, and never those that the app has set.
pub(super) fn merge(
    own: &[String],
    linked: &[String],
    path: &str,
    reserved: &Reserved,
) -> Vec<String> {
    let mut taken = Vec::new();
    for pair in linked {
        if !reserved.holds(&name_of(pair)) {
            // Some servers read a `;` as the start of another pair.
            taken.push(pair.replace(';', "%3B"));
        }
    }
    let replaced: HashSet<String> = taken.iter().map(|pair| name_of(pair)).collect();
    // Shopify's cursor holds the filters, and it refuses them beside it.
    let is_shopify =
        replaced.contains("page_info") && path.contains("/admin/") && path.ends_with(".json");

    let mut query = Vec::new();
    for pair in own.iter().flat_map(|pairs| pairs.split('&')) {
        let name = name_of(pair);
        if reserved.holds(&name) || !(is_shopify || replaced.contains(&name)) {
            query.push(pair.to_owned());
        }
    }
    query.extend(taken);
    query
}

fn name_of(pair: &str) -> String {
    let first = url::form_urlencoded::parse(pair.as_bytes()).next();
    first.map(|(name, _)| name.into_owned()).unwrap_or_default()
}
