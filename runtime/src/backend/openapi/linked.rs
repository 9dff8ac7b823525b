//! Puts the query of a server's link to the next page over the caller's.

use std::collections::HashSet;

use super::reserved::Reserved;

/// The server's pairs replace the caller's of the same name, and never those that the app has set.
pub(super) fn merge(own: &[String], linked: &[String], reserved: &Reserved) -> Vec<String> {
    let name = |pair: &str| {
        url::form_urlencoded::parse(pair.as_bytes())
            .next()
            .map(|(name, _)| name.into_owned())
            .unwrap_or_default()
    };
    // Some servers read a `;` as the start of another pair.
    let linked: Vec<String> = linked
        .iter()
        .filter(|pair| !reserved.holds(&name(pair)))
        .map(|pair| pair.replace(';', "%3B"))
        .collect();
    let replaced: HashSet<String> = linked.iter().map(|pair| name(pair)).collect();
    // Shopify's cursor holds the filters, and it refuses them beside it.
    let keeps_filters = !replaced.contains("page_info");
    let stays = |pair: &&str| {
        (keeps_filters && !replaced.contains(&name(pair))) || reserved.holds(&name(pair))
    };
    own.iter()
        .flat_map(|pairs| pairs.split('&'))
        .filter(stays)
        .map(str::to_owned)
        .chain(linked)
        .collect()
}
