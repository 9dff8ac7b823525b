//! Works out which tools supply the ids that another needs, from `links`, paths, names and what they return.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::nouns::{Noun, Segment, segments};
use super::words;
use crate::definition::{AutoFilled, BODY, Location};
use crate::fields::is_id_word;
use crate::inputs::InputPath;
use crate::json::Members;
use crate::lower::{Lowered, Tool};
use crate::schema::{Definitions, FILE, choices, target};

const MOST_NEEDS: usize = 3;
const MOST_INPUTS: usize = 60;
/// More are kept than are shown, as a filter may hide some.
const MOST_SUPPLIERS: usize = 4;
/// Bounds the work for each need.
const MOST_CANDIDATES: usize = 48;

// What speaks for a supplier.
const LINKED: i32 = 30;
const LISTS_THE_PARENT: i32 = 16;
const LISTS_BY_NAME: i32 = 8;
const LISTS_BY_SCHEMA: i32 = 7;
const GIVES_ONE: i32 = 6;
const SAME_WHOLE_NAME: i32 = 2;
const SEARCHES: i32 = 3;
// What speaks against it.
const NEEDS_ANOTHER_ID: i32 = 4;
const LIES_ELSEWHERE: i32 = 2;
const LEAST: i32 = 3;

/// An id that a tool needs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Need {
    /// Where it goes.
    pub input: InputPath,
    /// The tools that give such ids, best first.
    pub suppliers: Vec<usize>,
}

/// An input that may be an id.
struct Wanted {
    input: InputPath,
    /// What it may be the id of.
    nouns: Vec<Noun>,
    /// For a part of the path, what stands before it, with `*` for each value.
    parent: Option<String>,
    is_required: bool,
}

struct Facts<'a> {
    wanted: Vec<Wanted>,
    literals: Vec<&'a str>,
    reads: bool,
    searches: bool,
    /// Whether it gives events or a number, and not the things that it is about.
    is_watch: bool,
}

/// The tools that may supply something, by what they supply, each with what speaks for it.
#[derive(Default)]
struct Offers<'a> {
    by_head: HashMap<String, Vec<(usize, i32, String)>>,
    by_path: HashMap<String, usize>,
    by_link: HashMap<(&'a str, &'a str), Vec<usize>>,
}

/// The needs of each tool.
pub(crate) fn needs(lowered: &Lowered) -> Vec<Vec<Need>> {
    let tools = &lowered.tools;
    let facts: Vec<Facts> = tools
        .iter()
        .map(|tool| Facts::of(tool, &lowered.input_schemas))
        .collect();
    let offers = Offers::of(tools, &facts);
    let mut uses: HashMap<&InputPath, usize> = HashMap::new();
    facts
        .iter()
        .flat_map(|facts| &facts.wanted)
        .for_each(|wanted| *uses.entry(&wanted.input).or_default() += 1);
    // A name that much of an API takes, such as an owner's, comes from the user and not from a list.
    let is_given = |wanted: &Wanted| {
        let has_list = wanted
            .parent
            .as_ref()
            .is_some_and(|parent| offers.by_path.contains_key(parent));
        uses[&wanted.input] > 20.max(tools.len() / 6)
            && !has_list
            && !ends_in_id(&wanted.input.join("_"))
    };
    let of_tool = |(index, own): (usize, &Facts)| {
        let need = |wanted: &Wanted| {
            let suppliers = offers.best(tools, &facts, index, wanted);
            (!suppliers.is_empty()).then(|| Need {
                input: wanted.input.clone(),
                suppliers,
            })
        };
        let of_kind = |is_required: bool| -> Vec<Need> {
            own.wanted
                .iter()
                .filter(|wanted| wanted.is_required == is_required && !is_given(wanted))
                .filter_map(need)
                .take(MOST_NEEDS)
                .collect()
        };
        // Some documents mark no input as required.
        let marks_none = !own.reads && own.wanted.iter().all(|wanted| !wanted.is_required);
        of_kind(!marks_none)
    };
    facts.iter().enumerate().map(of_tool).collect()
}

impl<'a> Facts<'a> {
    fn of(tool: &'a Tool, definitions: &dyn Definitions) -> Self {
        let (path, plan, mut wanted) = (segments(tool), tool.definition.plan(), Vec::new());
        let parameter = |input: &str| {
            plan.and_then(|plan| plan.parameters.iter().find(|each| each.input == input))
        };
        for (at, segment) in path.iter().enumerate().rev() {
            let Segment::Value(name) = segment else {
                continue;
            };
            let input = plan.and_then(|plan| {
                plan.parameters
                    .iter()
                    .find(|each| each.location == Location::Path && each.name == *name)
            });
            let Some(input) = input
                .map(|each| &each.input)
                .filter(|input| choices(&tool.definition.schema["properties"][input]).is_none())
            else {
                continue;
            };
            let before = path[..at].last().and_then(|before| {
                if let Segment::Literal(text) = before {
                    Noun::of(text)
                } else {
                    None
                }
            });
            let nouns = Noun::of(name).into_iter().chain(before).collect();
            wanted.push(Wanted {
                input: vec![input.clone()],
                nouns,
                parent: Some(pattern(&path[..at])),
                is_required: true,
            });
        }
        let (schema, body) = (
            &tool.definition.schema,
            &tool.definition.schema["properties"][BODY],
        );
        let body = target(body)
            .and_then(|name| definitions.definition(name))
            .unwrap_or(body);
        for (holder, place) in [(schema, None), (body, Some(BODY))] {
            let required: Vec<&Value> = holder.list("required").iter().take(MOST_INPUTS).collect();
            let members = holder["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .take(MOST_INPUTS);
            let mut members: Vec<_> = members
                .filter(|(_, child)| may_be_an_id(child))
                .map(|(name, _)| name)
                .collect();
            members.sort();
            for name in members.into_iter().filter(|name| {
                place.is_some() || parameter(name).is_none_or(|it| it.location == Location::Query)
            }) {
                let input: InputPath = place
                    .into_iter()
                    .chain([name.as_str()])
                    .map(str::to_owned)
                    .collect();
                let is_spared = plan.is_some_and(|plan| {
                    plan.auto_filled
                        .iter()
                        .any(|(known, why)| *known == input && *why != AutoFilled::Rare)
                });
                let noun = Noun::of(name)
                    .or_else(|| ends_in_id(name).then(|| Noun::subject(tool)).flatten());
                if let Some(noun) =
                    noun.filter(|noun| !is_spared && (ends_in_id(name) || noun.head == noun.whole))
                {
                    wanted.push(Wanted {
                        input,
                        nouns: vec![noun],
                        parent: None,
                        is_required: required.iter().any(|each| *each == name),
                    });
                }
            }
        }
        // The id of what is being made is the caller's to choose.
        if let Some(made) = thing_made(tool) {
            wanted.retain(|wanted| !names_a_new_thing(wanted, &made, &path));
        }
        let literals: Vec<&str> = path
            .iter()
            .filter_map(|segment| {
                if let Segment::Literal(text) = segment {
                    Some(*text)
                } else {
                    None
                }
            })
            .flat_map(|text| text.split('.'))
            .take(MOST_INPUTS)
            .collect();
        let own = words::split(&format!(
            "{} {}",
            tool.head.stem,
            literals.last().unwrap_or(&"")
        ));
        let has = |known: &[&str]| own.iter().any(|word| known.contains(&word.as_str()));
        let searches = has(&["search", "find", "lookup", "query"]) || literals.contains(&"search");
        let is_watch = literals.contains(&"watch") || has(&["watch", "stream", "count"]);
        let is_unannotated =
            plan.is_none() && tool.definition.annotations.flag("readOnlyHint").is_none();
        let reads = tool.definition.may_be_a_read()
            || plan.is_some_and(|plan| plan.paging.is_some())
            || (is_unannotated && (searches || has(&["list", "get"])));
        Self {
            wanted,
            literals,
            reads,
            is_watch,
            searches,
        }
    }

    fn required_ids(&self) -> impl Iterator<Item = &Wanted> {
        self.wanted.iter().filter(|wanted| {
            wanted.is_required && (wanted.parent.is_some() || ends_in_id(&wanted.input.join("_")))
        })
    }
}

impl<'a> Offers<'a> {
    fn of(tools: &'a [Tool], facts: &[Facts]) -> Self {
        let mut offers = Self::default();
        for (index, (tool, facts)) in tools
            .iter()
            .zip(facts)
            .enumerate()
            .filter(|(_, (tool, _))| !tool.deprecated)
        {
            for link in &tool.links {
                offers
                    .by_link
                    .entry((&link.operation, &link.input))
                    .or_default()
                    .push(index);
            }
            if !facts.reads || facts.is_watch {
                continue;
            }
            let (path, things) = (
                segments(tool),
                tool.reply.as_ref().map_or(&[][..], |reply| &reply.things),
            );
            let is_plain_object = tool
                .reply
                .as_ref()
                .is_some_and(|reply| reply.short.starts_with('{') && !reply.short.contains("[]"));
            let is_one = matches!(path.last(), Some(Segment::Value(_)))
                || (is_plain_object && !tool.definition.is_shown_to_page());
            let mut given: Vec<(Option<Noun>, i32)> = Vec::new();
            if !is_one {
                let listed = path.len()
                    - usize::from(matches!(
                        path.last(),
                        Some(Segment::Literal("search" | "list" | "query"))
                    ));
                offers
                    .by_path
                    .entry(pattern(&path[..listed]) + if listed < path.len() { "?" } else { "" })
                    .or_insert(index);
                given.push((Noun::subject(tool), LISTS_BY_NAME));
            }
            // One thing is worth naming only if it takes no id to get it, as with the current user.
            let things = things
                .iter()
                .filter(|thing| thing.is_listed || facts.required_ids().next().is_none());
            given.extend(things.map(|thing| {
                (
                    Noun::of(&thing.name),
                    if thing.is_listed {
                        LISTS_BY_SCHEMA
                    } else {
                        GIVES_ONE
                    },
                )
            }));
            for (Noun { head, whole }, score) in given
                .into_iter()
                .filter_map(|(noun, score)| Some((noun?, score)))
            {
                offers
                    .by_head
                    .entry(head)
                    .or_default()
                    .push((index, score, whole));
            }
        }
        for candidates in offers.by_head.values_mut() {
            candidates.sort_by_key(|(index, score, _)| (facts[*index].literals.len(), -score));
            candidates.truncate(MOST_CANDIDATES);
        }
        offers
    }

    fn best(&self, tools: &[Tool], facts: &[Facts], index: usize, wanted: &Wanted) -> Vec<usize> {
        let mut scores: BTreeMap<usize, i32> = BTreeMap::new();
        let mut offer = |supplier: usize, score: i32| {
            _ = scores
                .entry(supplier)
                .and_modify(|best| *best = score.max(*best))
                .or_insert(score)
        };
        for noun in &wanted.nouns {
            for (supplier, score, whole) in self.by_head.get(&noun.head).into_iter().flatten() {
                offer(
                    *supplier,
                    score
                        + if *whole == noun.whole {
                            SAME_WHOLE_NAME
                        } else {
                            0
                        },
                );
            }
        }
        let parents = wanted
            .parent
            .iter()
            .flat_map(|parent| [parent.clone(), format!("{parent}?")]);
        parents
            .filter_map(|parent| self.by_path.get(&parent))
            .for_each(|supplier| offer(*supplier, LISTS_THE_PARENT));
        let (tool, input) = (
            &tools[index],
            wanted.input.last().map_or("", String::as_str),
        );
        let route = tool
            .definition
            .plan()
            .map(|plan| format!("{} {}", plan.method, plan.path))
            .unwrap_or_default();
        let links = [&tool.head.id, &route]
            .into_iter()
            .filter_map(|operation| self.by_link.get(&(operation.as_str(), input)));
        links
            .flatten()
            .take(MOST_CANDIDATES)
            .for_each(|supplier| offer(*supplier, LINKED));

        let judged = scores
            .into_iter()
            .filter(|(supplier, _)| *supplier != index);
        let mut judged: Vec<(i32, usize)> = judged
            .filter_map(|(supplier, score)| {
                Some((
                    score + fit(&facts[supplier], &facts[index], wanted)?,
                    supplier,
                ))
            })
            .collect();
        judged.sort_by_key(|(score, supplier)| (-score, facts[*supplier].literals.len()));
        let least = judged.first().map_or(LEAST, |(best, _)| {
            LEAST.max(best.min(&LISTS_THE_PARENT) / 2)
        });
        judged
            .into_iter()
            .filter(|(score, _)| *score >= least)
            .take(MOST_SUPPLIERS)
            .map(|(_, supplier)| supplier)
            .collect()
    }
}

/// How much it speaks for a supplier that it lies near the tool, and against it that it needs ids of its own. `None`
/// if it needs the very id that it would supply.
fn fit(supplier: &Facts, tool: &Facts, wanted: &Wanted) -> Option<i32> {
    let is_same = |one: &Wanted, other: &Wanted| match (one.nouns.first(), other.nouns.first()) {
        (Some(one), Some(other)) => one.head == other.head,
        _ => one.input == other.input && one.parent == other.parent,
    };
    let mut score = if supplier.searches { SEARCHES } else { 0 };
    for own in supplier.required_ids() {
        if is_same(own, wanted) {
            return None;
        }
        score -= if tool.required_ids().any(|known| is_same(own, known)) {
            0
        } else {
            NEEDS_ANOTHER_ID
        };
    }
    // Some documents mark no input as required.
    score -= if supplier.wanted.iter().any(|own| is_same(own, wanted)) {
        NEEDS_ANOTHER_ID
    } else {
        0
    };
    let is_near = |literal: &&&str| {
        tool.literals.contains(literal) || ["search", "me", "my", "user"].contains(literal)
    };
    // The last one names what is listed.
    Some(
        score
            - LIES_ELSEWHERE
                * supplier
                    .literals
                    .iter()
                    .rev()
                    .skip(1)
                    .filter(|literal| !is_near(literal))
                    .count() as i32,
    )
}

/// The words of what the tool makes, if its name says that it makes something.
fn thing_made(tool: &Tool) -> Option<Vec<String>> {
    let mut name = words::split(&tool.head.stem);
    let verb = name
        .iter()
        .position(|word| ["create", "register", "start"].contains(&word.as_str()))?;
    Some(name.split_off(verb + 1))
}

/// Whether the input names the very thing that is made, and not something that it belongs to.
fn names_a_new_thing(wanted: &Wanted, made: &[String], path: &[Segment]) -> bool {
    let is_last_of_path = wanted.parent.as_deref()
        == path
            .split_last()
            .map(|(_, before)| pattern(before))
            .as_deref();
    let Some(noun) = wanted.nouns.first() else {
        return false;
    };
    match wanted.parent {
        Some(_) => is_last_of_path && made.contains(&noun.head),
        None => noun.whole == made.concat(),
    }
}

fn pattern(path: &[Segment]) -> String {
    path.iter()
        .flat_map(|segment| {
            [
                "/",
                if let Segment::Literal(text) = segment {
                    text
                } else {
                    "*"
                },
            ]
        })
        .collect()
}

fn ends_in_id(name: &str) -> bool {
    words::split(name)
        .last()
        .is_some_and(|word| is_id_word(word))
}

fn may_be_an_id(schema: &Value) -> bool {
    let one = schema.get("items").unwrap_or(schema);
    choices(one).is_none()
        && !matches!(one.text("type"), Some("boolean" | "object"))
        && one.get("properties").is_none()
        && target(one) != Some(FILE)
}
