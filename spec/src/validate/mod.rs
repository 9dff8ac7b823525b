//! Checks inputs against lowered schemas, at a cost of at most the schema's size times the input's.
//!
//! A validator that tries a union's branches in turn reads the same part of the input again for each branch, which
//! multiplies at every level of a recursive union. This one visits each value once, with all the schemas that apply
//! to it.

mod alphabet;
mod diagnosis;
mod graph;
mod keywords;
mod node;
mod open;
mod order;
mod pattern;
mod places;
mod repair;
mod types;
mod verdict;
mod walk;
mod wording;

use serde_json::Value;

use crate::schema::Definitions;
use diagnosis::Diagnosis;
use graph::{Graph, Nodes};
pub use repair::{IsText, Repaired, Spellings, number_in};
use verdict::{Passed, Verdict};

/// A schema that is ready to check inputs. Definitions and patterns are prepared when an input first reaches them.
///
/// Give every call the same definitions, and an input whose keys are sorted, as [`Value::sort_all_objects`] leaves them.
pub struct Validator(Graph);

impl Validator {
    /// Prepares the schema itself, and nothing that it refers to.
    pub fn new(schema: &Value) -> Self {
        Self(Graph::new(schema))
    }

    /// Whether the input is valid.
    pub fn accepts(&self, input: &Value, definitions: &dyn Definitions) -> bool {
        walk::judge::<Passed>(self.nodes(definitions), input)
            .0
            .passes()
    }

    /// A few lines that say what is wrong with the input, or none if it is valid.
    pub fn problems(&self, input: &Value, definitions: &dyn Definitions) -> Vec<String> {
        let nodes = self.nodes(definitions);
        wording::describe(
            &walk::judge::<Diagnosis>(nodes, input).0.problems,
            input,
            nodes,
        )
    }

    /// Mends the slips that have only one meaning. The input may still be invalid, and its keys need sorting again.
    pub fn repair(
        &self,
        input: &mut Value,
        definitions: &dyn Definitions,
        is_text: IsText,
    ) -> Repaired {
        repair::repair(self.nodes(definitions), input, is_text)
    }

    /// The input without the nulls that delete members, where this top-level input is a merge patch.
    pub fn without_deletions(
        &self,
        input: &Value,
        name: &str,
        definitions: &dyn Definitions,
    ) -> Value {
        let mut rest = input.clone();
        repair::drop_deleting_nulls(self.nodes(definitions), &mut rest, name);
        rest.sort_all_objects();
        rest
    }

    /// The steps that it takes to check, explain and repair the input, for tests of the bound.
    pub fn steps(&self, input: &Value, definitions: &dyn Definitions) -> usize {
        let nodes = self.nodes(definitions);
        walk::judge::<Passed>(nodes, input).1
            + walk::judge::<Diagnosis>(nodes, input).1
            + repair::repair(nodes, &mut input.clone(), &|_| false).steps
    }

    fn nodes<'a>(&'a self, definitions: &'a dyn Definitions) -> Nodes<'a> {
        Nodes {
            graph: &self.0,
            definitions,
        }
    }
}
