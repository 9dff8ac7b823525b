//! Guesses from its name whether a POST only reads. A guess may allow paging, and never lifts an approval.

use super::Operation;
use crate::json::Members;
use crate::page_plan::words::is_among;
use crate::words::split;

const READS: &str = "list search query get find fetch describe scan filter lookup retrieve browse read select \
    paginate count";
const WRITES: &str = "create make add update delete remove set send put patch start stop run execute submit import \
    export cancel purge clear consume receive claim ack acknowledge pop pull move save upload mark apply merge refresh \
    generate trigger register insert replace edit modify upsert approve reject archive assign charge pay refund publish \
    process migrate reindex copy append attach detach enable disable invite subscribe unsubscribe restore reset revoke \
    destroy rename close lease dequeue drain email mail notify share print forward";
const LONGEST_NAME: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verb {
    Reads,
    /// It reads if the document also shows a cursor, as `transactionsSync` does.
    Syncs,
    Unknown,
    Writes,
}

impl Verb {
    pub fn of(operation: &Operation<'_>) -> Self {
        let declares = |status| operation.raw["responses"].get(status).is_some();
        if (declares("201") || declares("202")) && !declares("200") {
            return Self::Writes;
        }
        let id = words(operation.raw.text("operationId").unwrap_or_default());
        let summary = words(operation.raw.text("summary").unwrap_or_default());
        let path = operation.path.split(['?', '#']).next().unwrap_or_default();
        let last_segment = path
            .rsplit('/')
            .find(|segment| !segment.is_empty())
            .unwrap_or_default();
        let action = words(
            last_segment
                .rsplit(['}', ':', '.'])
                .next()
                .unwrap_or_default(),
        );

        // An id often starts with its resource, as `issues_search` does, which the path or a tag then names too.
        let mut resource = words(&path[..path.rfind(last_segment).unwrap_or(0)]);
        resource.extend(words(
            last_segment
                .rsplit_once([':', '.'])
                .map_or("", |(before, _)| before),
        ));
        for tag in operation.raw.list("tags").iter().take(8) {
            resource.extend(words(tag.as_str().unwrap_or_default()));
        }
        let is_prefix = |word: &&String| {
            let is_a_verb = is_among(word, READS) || is_among(word, WRITES);
            *word == "post" || (!is_a_verb && resource.contains(word))
        };
        let own = &id[id.iter().take_while(is_prefix).count()..];

        let verbs = [
            Self::leading(own),
            Self::leading(&action),
            Self::leading(&summary),
        ];
        if verbs.contains(&Self::Writes) {
            return Self::Writes;
        }
        // The path and the summary speak only for an id that adds no word of its own, or ends in the path's verb.
        if verbs[0] == Self::Unknown {
            let is_of_the_path = own
                .iter()
                .all(|word| resource.contains(word) || action.contains(word));
            let has_a_write = id
                .iter()
                .chain(&resource)
                .any(|word| is_among(word, WRITES));
            if has_a_write || !(is_of_the_path || (!action.is_empty() && id.ends_with(&action))) {
                return Self::Unknown;
            }
        }
        [Self::Syncs, Self::Reads]
            .into_iter()
            .find(|verb| verbs.contains(verb))
            .unwrap_or(Self::Unknown)
    }

    /// What a name does by its first word, and by any that `and` or `or` joins to that.
    fn leading(words: &[String]) -> Self {
        let Some(first) = words.first() else {
            return Self::Unknown;
        };
        let joins_a_write = words
            .windows(2)
            .any(|pair| is_among(&pair[0], "and or then") && is_among(&pair[1], WRITES));
        // What is joined to the verb itself is another verb, whether it is known or not.
        let joins_any = matches!(words, [_, join, other, ..] if is_among(join, "and or then") && !is_among(other, READS));
        // In `listUpdate` the verb comes last.
        let ends_in_a_write = words.len() == 2 && is_among(&words[1], WRITES);
        if is_among(first, WRITES) || joins_a_write || joins_any || ends_in_a_write {
            Self::Writes
        } else if is_among(first, READS) {
            Self::Reads
        } else if first == "sync" {
            Self::Syncs
        } else {
            Self::Unknown
        }
    }
}

fn words(name: &str) -> Vec<String> {
    split(&name[..name.floor_char_boundary(LONGEST_NAME)])
}
