//! What a search says of one tool.

use std::collections::BTreeMap;

use toolwire_spec::definition::Definition;
use toolwire_spec::json::excerpt;

use super::SearchResult;
use super::matches::{Match, Tier};
use crate::Result;
use crate::catalog::signature::{
    Focus, part_signature, required_inputs, short_return, signature, whole_signature,
};

const SHORT_SIGNATURE: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// Only the required inputs.
    Line,
    Short,
    Whole,
}

impl Match<'_> {
    pub(super) async fn describe(&self, detail: Detail, query: &str) -> Result<SearchResult> {
        let connection = &self.owner.connection;
        let name = self.name;
        let Some((listing, index)) = self.tool else {
            let description = format!(
                "{} Its tools need a sign-in: call this to start it.",
                connection.settings.description
            );
            return Ok(self.result(description, format!("{name}(input: {{}})")));
        };
        let (entry, view) = connection.view(listing, index, &self.owner.context).await?;
        let tool = &entry.definition;
        let table = &listing.catalog.table;
        let notes = notes(tool);
        let start = |length| {
            excerpt(
                &tool.description.replace("\n\n", ". ").replace(".. ", ". "),
                length,
            )
        };
        Ok(match detail {
            Detail::Line => self.result(start(60), required_inputs(&view.schema, table) + &notes),
            Detail::Short => {
                let inputs = signature(
                    &view.schema,
                    table,
                    SHORT_SIGNATURE,
                    &Focus::new(query, tool),
                );
                self.result(
                    start(140),
                    format!("{name}{inputs}{notes}{}", short_return(table, index, tool)),
                )
            }
            Detail::Whole => {
                let whole = whole_signature(&view.schema, table, index, tool, &notes);
                self.result(excerpt(&tool.description, 4_000), format!("{name}{whole}"))
            }
        })
    }

    /// One of the tool's types or places, if it has one of that name.
    pub(super) async fn describe_part(&self, part: &str) -> Result<Option<SearchResult>> {
        let Some((listing, index)) = self.tool else {
            return Ok(None);
        };
        let (_, view) = self
            .owner
            .connection
            .view(listing, index, &self.owner.context)
            .await?;
        let signature = part_signature(&view.schema, &listing.catalog.table, part);
        Ok(signature.map(|signature| self.result("A part of this tool.".to_owned(), signature)))
    }

    fn result(&self, description: String, signature: String) -> SearchResult {
        SearchResult {
            tool: self.name.to_owned(),
            description,
            signature,
            needs: BTreeMap::new(),
        }
    }

    /// The tools that supply each of its ids. They are also added to `named`.
    pub(super) async fn needs(
        &self,
        detail: Detail,
        named: &mut Vec<Self>,
    ) -> Result<BTreeMap<String, Vec<String>>> {
        let mut needs = BTreeMap::new();
        let Some((listing, index)) = self.tool else {
            return Ok(needs);
        };
        let context = &self.owner.context;
        let (entry, view) = self.owner.connection.view(listing, index, context).await?;
        let most = if detail == Detail::Line { 1 } else { 2 };
        for need in entry
            .needs
            .get_or_init(|| listing.catalog.table.needs(index))
        {
            if view.hides(&need.input) {
                continue;
            }
            let mut names = Vec::new();
            for &supplier in &need.suppliers {
                let is_offered = listing.is_offered(supplier, context.offered())
                    && !listing.is_withheld(supplier);
                if let Some(name) = listing.name(supplier)
                    && is_offered
                    && names.len() < most
                {
                    names.push(name.to_owned());
                    named.push(Self {
                        tier: Tier::Keywords,
                        name,
                        tool: Some((listing, supplier)),
                        ..*self
                    });
                }
            }
            if !names.is_empty() {
                needs.insert(need.input.join("."), names);
            }
        }
        Ok(needs)
    }
}

fn notes(tool: &Definition) -> String {
    let mut notes = String::new();
    if tool.is_shown_to_page() {
        notes += " /* pages */";
    }
    if tool.plan().is_some_and(|plan| plan.is_merge_patch()) {
        notes += " /* merge patch: a list is replaced whole */";
    }
    notes
}
