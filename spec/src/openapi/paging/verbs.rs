//! Whether a POST only reads, by its name and its statuses. One that is in doubt is never sent twice.

use crate::json::Members;
use crate::openapi::Operation;

const READS: &str =
    "list search query get find fetch describe scan filter lookup retrieve browse read select";
const WRITES: &str = "create make add update delete remove set send put patch start stop run execute submit import export \
                      cancel purge clear consume receive claim ack acknowledge pop pull move save upload mark apply \
                      merge refresh generate trigger register insert replace edit modify upsert approve reject archive \
                      assign charge pay refund publish process migrate reindex copy append attach detach enable disable \
                      invite subscribe unsubscribe restore reset revoke destroy rename close lease dequeue drain";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verb {
    Reads,
    /// It reads if the document also shows a cursor, as `ListImportJobs` and `transactionsSync` do.
    Unclear,
    Unknown,
    Writes,
}

impl Verb {
    pub fn of(operation: &Operation<'_>) -> Self {
        let declares = |status| operation.raw["responses"].get(status).is_some();
        if (declares("201") || declares("202")) && !declares("200") {
            return Self::Writes;
        }
        let last = operation
            .path
            .rsplit('/')
            .find(|segment| !segment.is_empty())
            .filter(|last| !last.ends_with('}'));
        let first_word = operation
            .raw
            .text("summary")
            .and_then(|summary| summary.split_whitespace().next());
        let verbs = [operation.raw.text("operationId"), last, first_word]
            .map(|text| Self::in_name(text.unwrap_or_default()));
        [Self::Writes, Self::Unclear, Self::Reads]
            .into_iter()
            .find(|verb| verbs.contains(verb))
            .unwrap_or(Self::Unknown)
    }

    fn in_name(name: &str) -> Self {
        let words = words(&name[..name.floor_char_boundary(300)]);
        let first_of = |verbs: &str| {
            words
                .iter()
                .position(|word| verbs.split(' ').any(|verb| verb == word))
        };
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        let is_joined = has("and") || has("or");
        match (first_of(READS), first_of(WRITES)) {
            (Some(reads), Some(writes))
                if reads < writes && writes + 1 < words.len() && !is_joined =>
            {
                Self::Unclear
            }
            (_, Some(_)) => Self::Writes,
            (Some(_), None) => Self::Reads,
            (None, None) if has("sync") => Self::Unclear,
            (None, None) => Self::Unknown,
        }
    }
}

fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_only_if_nothing_in_it_may_write() {
        for (verb, names) in [
            (
                Verb::Reads,
                &[
                    "ListSecrets",
                    "post-database-query",
                    "searchUsingPOST",
                    "accounts.get",
                ][..],
            ),
            (Verb::Unclear, &["ListImportJobs", "transactionsSync"]),
            (Verb::Unknown, &["postOrders", "listing", ""]),
            (
                Verb::Writes,
                &[
                    "createList",
                    "search_delete",
                    "findAndDeleteItems",
                    "getOrCreateUser",
                    "ReceiveMessage",
                ],
            ),
        ] {
            names
                .iter()
                .for_each(|name| assert_eq!(Verb::in_name(name), verb, "{name}"));
        }
    }
}
